"""Find streams that hand out the same keys again: made twice from one root, copied, or left behind by a transform."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from keylint import bounds
from keylint.facts import Fact, Failure, Fault, Repeater, Span
from keylint.facts.streams import DroppedStream, EqualStreams, StreamCause
from keylint.flow.domain.stack import Call, Frame, Region, RegionKind
from keylint.flow.domain.streams import (
    Captured,
    CountDropped,
    KeyHanded,
    Stream,
    Unsplit,
    has_streams,
    module_tree,
)
from keylint.flow.domain.structure import lineage
from keylint.flow.domain.trail import Action, Moment, Trail, Use
from keylint.flow.domain.values import Class, Record, Seed, StreamKey, Value
from keylint.flow.faults.blame import is_from_rngs, nodes_of, own_call, repeater
from keylint.flow.faults.meetings import loop_between
from keylint.flow.faults.traced_effects import stateful_key
from keylint.knowledge.flax import STATE
from keylint.knowledge.python import CONSTRUCTORS
from keylint.syntax import ir


class Draw(NamedTuple):
    """A key that a stream handed out, and the first use that it leads to."""

    handed: KeyHanded
    use: Use


def find_stream_faults(trail: Trail, uses: list[Use]) -> Iterator[Fact]:
    for unsplit in trail.of(Unsplit):
        yield from _unsplit(trail, unsplit)
    captures = list(trail.of(Captured))
    if not captures and not has_streams(trail.terms):
        return
    used: dict[Value, Use] = {}
    for use in uses:
        for key in lineage(use.key) if use.action is not Action.SPLIT else ():
            if isinstance(key, StreamKey):
                used.setdefault(key, use)
    for captured in captures:
        if captured.key in used and trail.can_happen(used[captured.key].guard):
            yield from _captured(trail, captured, used[captured.key])
    draws = [Draw(handed, used[handed.key]) for handed in trail.of(KeyHanded) if handed.key in used]
    yield from (fact for fact in _Repeats(trail, draws).facts() if fact.span.module is trail.module)


class _Repeats:
    def __init__(self, trail: Trail, draws: list[Draw]) -> None:
        self._trail, self._draws = trail, draws
        self._drops = {handed: drop for drop in reversed(list(trail.of(CountDropped))) for handed in drop.handed}
        self._building = {draw.handed.start for draw in draws if draw.handed.key.initialises}

    def facts(self) -> Iterator[Fact]:
        equals: dict[Hashable, list[Draw]] = {}
        for draw in self._draws:
            handed = draw.handed
            place = handed.start.root.identity, handed.stream.is_pytree, handed.position
            partners = equals.setdefault((handed.at.scenario, place), [])
            pairs = (self._judge(other, draw) for other in partners[: -bounds.PARTNERS.limit - 1 : -1])
            if fact := next(filter(None, pairs), None) or self._in_lanes(draw):
                yield fact
            partners.append(draw)

    def _judge(self, first: Draw, second: Draw) -> Fact | None:
        one, other = first.handed, second.handed
        if not self._trail.can_happen(first.use.guard, second.use.guard, one.start.at.guard, other.start.at.guard):
            return None
        if one.start is not other.start or one.stream.family != other.stream.family:
            return self._made_twice(first, second)
        if (drop := self._drops.get(one)) and self._drops.get(other) is not drop:
            return self._dropped(drop, first)
        return self._copied(first, second)

    def _in_lanes(self, draw: Draw) -> Fact | None:
        """Lanes that build equal models, which one key shows by itself."""
        handed, use = draw
        for region in (each.region for each in use.iterations if use.initialises and use.action is Action.DRAW):
            if region.name == "vmap" and not _varies(handed, use, region) and self._trail.can_happen(use.guard):
                return self._equal("lanes", repeater(region).span, draw, draw, region)
        return None

    def _dropped(self, drop: CountDropped, draw: Draw) -> Fact | None:
        assert drop.at.call is not None
        inside = draw.use.call.chain()[drop.at.call.depth :]
        body = next((call.frame for call in inside if call.bound_to is None), None)
        transform = Repeater(drop.transform.span, drop.name)
        is_merged = body is not None and _is_merged(body, draw.handed.stream, self._trail)
        span = transform.span
        if drop.is_returned or span.module is not self._trail.module:
            span = drop.at.frame.span(drop.at.node)
        elif body and is_merged and body.returns and body.module is self._trail.module:
            span = body.span(body.returns[-1][2])
        return DroppedStream(
            span=span,
            fault=Fault(
                Failure.TRANSFORM, nodes_of([drop.transform]), nodes_of(draw.use.call.chain()[drop.at.call.depth - 1 :])
            ),
            repeater=transform,
            call=drop.at.frame.span(drop.at.node),
            draw=draw.use.call.span,
            cause="ignored" if drop.is_returned else "not returned" if is_merged else "copied",
            certain=draw.use.action is Action.DRAW,
        )

    def _copied(self, first: Draw, second: Draw) -> Fact | None:
        """One copy beside its original is how a target network is made. Copies from one place are meant to differ."""
        one, other = first.handed.stream.copied, second.handed.stream.copied
        if one and other and one is not other and one.node is other.node and not second.use.initialises:
            return self._equal("copied", other.frame.span(other.node), first, second, loop_between(one, other))
        return None

    def _made_twice(self, first: Draw, second: Draw) -> Fact | None:
        one, other = first.handed.start, second.handed.start
        made = own_call(self._trail, other.at.call)
        if made is None or any(isinstance(each.root, Seed) and each.root.is_fallback for each in (one, other)):
            return None
        are_draws = first.use.action is second.use.action is Action.DRAW
        if other.is_rewind or one.at.call is other.at.call:
            cause: StreamCause = "rewound" if other.is_rewind else "one call"
            return self._equal(cause, made.span, first, second) if are_draws else None
        if one.is_use and other.is_use and not (isinstance(one.root, Seed) and one.root is not other.root):
            return None  # the root key is used twice, which is a fault of its own
        loop = loop_between(one.at, other.at) if one.at.node is other.at.node else None
        if self._building.isdisjoint((one, other)):
            here = other.at.frame
            is_near = loop.frame.function is here.function if loop else one.at.frame is here and bool(here.function)
            is_fault = is_near and not (loop and loop.is_traced and other.root.fixed)
        else:
            is_fault = first.use.initialises and second.use.initialises and self._are_parts(first, second, loop)
        return (
            self._equal("each iteration" if loop else "same seed", made.span, first, second, loop) if is_fault else None
        )

    def _are_parts(self, first: Draw, second: Draw, loop: Region | None) -> bool:
        """Whether equal weights go into one model or one list of models, and not into two runs or a target network."""
        holder = _constructor_of_both(first.handed.start.at, second.handed.start.at)
        if holder and (loop or (holder.owner and _is_network(holder.owner))):
            return True
        if loop is None:
            return False
        bits = first.use.bit, second.use.bit
        lists = (value for value in loop.frame.variables.values() if type(value) is Record and value.kind != "object")
        return (loop.name == "comprehension" and _is_built_by(loop, second)) or any(self._keeps(v, bits) for v in lists)

    def _keeps(self, container: Value, bits: tuple[int, int]) -> bool:
        layers = [
            value for value in module_tree(self._trail.terms, container) if value.type.library.startswith("flax.")
        ]
        return all(any(layer.taint & bit for layer in layers) for bit in bits)

    def _equal(self, cause: StreamCause, span: Span, first: Draw, second: Draw, loop: Region | None = None) -> Fact:
        earlier = own_call(self._trail, first.handed.start.at.call)
        return EqualStreams(
            span=span,
            cause=cause,
            other=earlier.span if earlier else None,
            draws=tuple(dict.fromkeys(draw.use.call.span for draw in (first, second))),
            repeater=repeater(loop) if loop else None,
            weights=second.use.initialises,
            certain=first.use.action is second.use.action is Action.DRAW and not second.use.initialises,
        )


def _varies(handed: KeyHanded, use: Use, region: Region) -> bool:
    is_made_inside = any(each.region is region for each in handed.start.at.iterations)
    return bool((handed.start.root.taint if is_made_inside and use.key is handed.key else use.key.taint) & region.bit)


def _is_built_by(loop: Region, draw: Draw) -> bool:
    """Whether each item of the comprehension is the object that the key initialises, and not a result of a run."""
    calls = draw.use.call.chain()[loop.depth :]
    items = loop.body.results if isinstance(loop.body, ir.Comprehension) else []
    is_item = bool(calls) and any(calls[0].node is item for item in items)
    return is_item and (len(calls) == 1 or isinstance(calls[0].callee, Class) or _returns_object(calls[1].frame))


def _returns_object(frame: Frame) -> bool:
    return any(value.type.cls or value.type.library.startswith("flax.") for _, value, _ in frame.returns)


def _is_network(cls: Class) -> bool:
    return any("__call__" in ancestor.scope.binders for ancestor in cls.mro)


def _constructor_of_both(one: Moment, other: Moment) -> Frame | None:
    """The innermost constructor, of one object, under which both happen."""
    frames = [[call.frame for call in at.call.chain()] if at.call else [] for at in (one, other)]
    shared = (_function_frame(frame) for frame in reversed(frames[1]))
    outer = set(map(_function_frame, frames[0]))
    return next((f for f in shared if f in outer and f.function and f.function.name in CONSTRUCTORS), None)


def _function_frame(frame: Frame) -> Frame:
    """A comprehension has a frame of its own."""
    while frame.parent and frame.function and frame.parent.function is frame.function:
        frame = frame.parent
    return frame


def _is_merged(body: Frame, stream: Stream, trail: Trail) -> bool:
    """Whether the function was given the stream in a state, and not in a module."""
    given = (value for value in module_tree(trail.terms, *body.parameters.values()) if type(value) is Record)
    return any(v.type.library == STATE and stream in module_tree(trail.terms, v) for v in given)


def _captured(trail: Trail, event: Captured, use: Use) -> Iterator[Fact]:
    lanes = repeater(event.region)
    if event.region.kind is not RegionKind.LANES:
        yield from stateful_key(trail, event.region, event.at, from_rngs=is_from_rngs(event.key))
    elif lanes.span.module is trail.module and not use.initialises:
        yield EqualStreams(span=lanes.span, cause="shared", draws=(use.call.span,), repeater=lanes)


def _unsplit(trail: Trail, event: Unsplit) -> Iterator[Fact]:
    transform: Call = event.transform
    draws = [use for use in event.uses if use.action is not Action.SPLIT and trail.can_happen(use.guard)]
    if transform.frame.module is trail.module and (draws or not event.uses) and trail.can_happen(event.at.guard):
        yield EqualStreams(
            span=event.at.frame.span(event.at.node),
            cause="not split",
            name=event.name,
            draws=tuple(use.call.span for use in draws[:1]),
            repeater=Repeater(transform.span, ir.last_name(transform.node)),
            weights=not draws,
        )
