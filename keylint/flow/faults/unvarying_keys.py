"""Find keys that are the same in every lane, call or iteration because nothing that varies reaches them."""

from collections.abc import Collection, Iterator

from keylint.facts import CapturedKey, Cause, ConstantKey, Fact, Failure, Fault, Repeat, Reuse
from keylint.flow.domain.stack import Region, RegionKind
from keylint.flow.domain.structure import lineage, within
from keylint.flow.domain.trail import Action, ParameterReplaced, Trail, Use
from keylint.flow.domain.values import Record, Repeated, Seed, Split, Value, is_none, underlying
from keylint.flow.faults import derivations
from keylint.flow.faults.blame import locate, nodes_of, own_call, repeater, seen_from
from keylint.flow.faults.meetings import loop_between
from keylint.flow.faults.repeats import Repeats
from keylint.flow.faults.verdicts import is_consequential, judge, judge_lanes
from keylint.knowledge.entry import Effect
from keylint.syntax import ir

Found = Iterator[tuple[Fact, ir.Function | None]]
"""Each fact comes with the jitted function, if any, whose being called just once would excuse it."""


def find_unvarying_keys(trail: Trail, uses: list[Use], stateful: Collection[Value]) -> Found:
    replacements = {each.new for each in trail.of(ParameterReplaced) if _takes_place_of_key(each)}
    at_node: dict[ir.Node, list[Use]] = {}
    for use in uses:
        at_node.setdefault(use.call.node, []).append(use)
    for use in uses:
        if use.action is Action.SPLIT or not (use.iterations or replacements):
            continue
        ancestors = lineage(use.key)
        if any(ancestor in stateful for ancestor in ancestors) or not trail.can_happen(use.guard):
            continue
        root = ancestors[-1]
        constant = root if isinstance(root, Seed) and root.fixed else None
        if constant:
            yield from _constant(trail, use, constant, at_node[use.call.node], constant in replacements)
        for region in (each.region for each in use.iterations if not use.initialises):
            made_inside = constant and any(each.region is region for each in constant.call.iterations)
            if region.kind in (RegionKind.LANES, RegionKind.JIT) and not use.key.taint & region.bit and not made_inside:
                yield from _unvarying(trail, use, region, ancestors)


def _takes_place_of_key(replacement: ParameterReplaced) -> bool:
    """An argument that a key is put over, unread, was meant to be a key, unless it is known to be something else."""
    return not replacement.old.not_key


def _head(use: Use, ancestors: list[Value], region: Region) -> Use:
    """The first use, inside the region, on the way to this one."""
    splits = (ancestor.use for ancestor in reversed(ancestors) if isinstance(ancestor, Split))
    return next((split for split in splits if any(each.region is region for each in split.iterations)), use)


def _jitted(region: Region) -> ir.Function | None:
    is_jit = region.transform is not None and region.transform.entry.effect is Effect.JIT
    closure = underlying(region.transform) if is_jit else None
    return closure.function if closure else None


def _unvarying(trail: Trail, use: Use, region: Region, ancestors: list[Value]) -> Found:
    head = _head(use, ancestors, region)
    evident = (use.is_known or head.is_known) and (use.key.is_key or head.key.is_key)
    call = locate(trail, head, max(region.depth - 1, 0), past_partial=region.kind is RegionKind.JIT)
    if call is None or (region.frame.module is not trail.module and not call.frame.in_root):
        return
    shown, inside = seen_from(head, call), nodes_of(head.call.chain()[region.depth :])
    if region.kind is RegionKind.LANES:
        draw = seen_from(use, call)
        shown = draw if draw.dropout else shown
        reuse = Reuse(
            span=shown.span,
            fault=Fault(Failure.TRANSFORM, frozenset({region.node}), inside),
            repeat=Repeat.LANES,
            use=shown,
            repeater=repeater(region),
            cause=_copying(trail, use, region, ancestors),
            evident=evident and (use.is_known or not _has_named_axis(region)),
            verdict=judge_lanes(trail, use, region),
        )
        yield reuse, None
    elif evident and not any(use.key.taint & i.region.bit for i in use.iterations if i.region.kind is RegionKind.JIT):
        fault = Fault(Failure.CAPTURE, inside, inside)
        yield CapturedKey(span=shown.span, fault=fault, use=shown, repeater=repeater(region)), _jitted(region)


def _copying(trail: Trail, use: Use, lanes: Region, ancestors: list[Value]) -> Cause | None:
    """The call that filled the mapped array with copies of the key."""
    given = (value for call in use.call.chain()[: lanes.depth][-1:] for value in within(*call.arguments.values()))
    calls = (each.call for each in given if isinstance(each, Repeated) and each.parent in ancestors)
    call = next((call for call in calls if call and call.frame.module is trail.module), None)
    return Cause("repeated" if isinstance(call.arguments.get(0), Split) else "copied", call.span) if call else None


def _has_named_axis(lanes: Region) -> bool:
    """Whether unseen code can ask which lane it is in, and so fold that into a key."""
    assert lanes.transform is not None
    name = lanes.transform.options.get(*lanes.transform.entry.at("axis_name"))
    return lanes.transform.entry.effect is Effect.SHARD_MAP or (name is not None and not is_none(name))


def _moves_on(use: Use, loop: Region, alike: list[Use]) -> bool:
    """Whether other iterations bring other keys here, as when the constant was only where a count starts."""
    depth = next(position for position, each in enumerate(use.iterations) if each.region is loop)
    site, here, elsewhere = nodes_of(use.call.chain()), set[int](), set[int]()
    for other in alike:
        is_inside = len(other.iterations) > depth and other.iterations[depth].region is loop
        if is_inside and nodes_of(other.call.chain()) == site:
            (here if other.iterations[depth] == use.iterations[depth] else elsewhere).add(other.key.identity)
    return bool(elsewhere) and elsewhere != here


def _constant(trail: Trail, use: Use, seed: Seed, alike: list[Use], replaces_argument: bool) -> Found:
    """`alike` are all the uses that the same piece of code makes."""
    ancestors = lineage(use.key)
    steps = (derivations.index_of(ancestor) for ancestor in ancestors)
    made, call = own_call(trail, seed.call), locate(trail, use, seed.call.depth - 1)
    if seed.is_fallback or made is None or call is None or any(step is not None and not step.fixed for step in steps):
        return
    shown, was_split = seen_from(use, call), any(isinstance(ancestor, Split) for ancestor in ancestors)
    if replaces_argument:
        yield (
            ConstantKey(span=made.span, use=shown, repeater=None, traced=False, certain=is_consequential(trail, use)),
            None,
        )
    elif not use.initialises and (use.is_known or was_split) and made is seed.call:
        for region in (each.region for each in reversed(seed.call.iterations) if each in use.iterations):
            lexical = region.frame.function is made.frame.function and use.action is Action.DRAW
            repeats = lexical and region.kind is RegionKind.PYTHON_LOOP and not _moves_on(use, region, alike)
            twin = next((each for each in alike if loop_between(use, each) is region), None) if repeats else None
            if twin and judge(trail, Repeats(trail, []), *sorted((use, twin), key=alike.index)).purpose:
                return
            if region.is_traced or repeats:
                fault, traced = Fault(calls=nodes_of(use.call.chain()[region.depth :])), region.is_traced
                # One call of a compiled function may be an evaluation on fixed noise, unless it trains.
                is_step = region.kind is RegionKind.LAX_LOOP or not traced or use.bit & trail.fates.differentiated
                certain = bool(is_step) and not isinstance(region.iterable, Record) and is_consequential(trail, use)
                fact = ConstantKey(
                    span=made.span, fault=fault, use=shown, repeater=repeater(region), traced=traced, certain=certain
                )
                yield fact, _jitted(region)
                return
