"""Find used keys that outlive the call that used them, by a return or a store."""

import re
from collections.abc import Iterator

from keylint.facts import Escape
from keylint.flow import derivations
from keylint.flow.guards import NEVER, Guard
from keylint.flow.places import calls_within, occurrences, site_tokens, use_site
from keylint.flow.state import Run
from keylint.flow.subkeys import Subkeys
from keylint.flow.trail import Exit, Site, Use
from keylint.flow.values import MAX_NESTING, Choice, Member, Record, Split, Value, contents, lineage, text_of
from keylint.knowledge.conventions import CONSTRUCTORS
from keylint.syntax import ir

Held = dict[Value, Guard]
"""Each value that goes out, with the paths on which it does."""


def find_escapes(run: Run, uses: list[Use], subkeys: Subkeys) -> Iterator[tuple[Escape, ir.Function | None]]:
    """Each fact comes with the function that the key leaves."""
    by_world: dict[int, list[Use]] = {}
    for use in uses:
        by_world.setdefault(use.world, []).append(use)
    for departure in run.trail.exits:
        escaping = _escaping(run, departure, by_world.get(departure.world, []))
        if clearest := min(escaping, key=lambda use: not _is_evident(use), default=None):
            yield _fact(departure, clearest, subkeys), departure.frame.function


def _is_evident(use: Use) -> bool:
    return use.is_known and use.key.is_key


def _fact(departure: Exit, use: Use, subkeys: Subkeys) -> Escape:
    frame, node = departure.frame, departure.node
    calls = calls_within(use, frame)
    return Escape(
        span=frame.span(node.value or node if isinstance(node, ir.Return) else node),
        claims=site_tokens(calls[:1]) | {("escaped", calls[0].node)},
        needs=site_tokens(calls[:1]) | {("escaped", call.node) for call in calls},
        use=use_site(use, calls[0]),
        stored=departure.stored,
        depth=len(calls),
        evident=_is_evident(use),
        spare=subkeys.spare(use.key, frame),
    )


def _escaping(run: Run, departure: Exit, uses: list[Use]) -> Iterator[Use]:
    held: Held = {}
    _gather(run, departure.value, departure.guard, held)
    records = [value for value in held if isinstance(value, Record)]
    copies = {record.base: record for record in records if record.base}
    # An unseen constructor whose result goes out is how the key leaves, unless it also leaves beside that.
    beside = departure.value.items if isinstance(departure.value, Record) else []
    packing = {use for record in records for use in record.held if use.key not in beside}
    uses = [use for use in uses if use not in packing]
    used = {use.key for use in uses}
    for use in uses:
        carrier = _carrier(use.key, held, copies)
        if carrier is not None and run.survives(run.guards.both(held[carrier], use.guard)):
            calls = calls_within(use, departure.frame)
            observed = len(calls) > 1 and _is_handed_state(calls[0], use.key)
            if not observed and not _is_only_recorded(run, departure, use.key, held, used):
                yield use
    yield from _hands_out_own_key(run, departure, uses)


def _gather(run: Run, value: Value, guard: Guard, held: Held, depth: int = MAX_NESTING) -> None:
    if isinstance(value, Choice):
        for condition, option in value.options:
            if narrowed := run.guards.both(guard, condition):
                _gather(run, option, narrowed, held, depth)
        return
    held[value] = run.guards.either(held.get(value, NEVER), guard)
    # What was appended to a list is a record of the past, not a key for later.
    if depth and isinstance(value, Record) and (value.exact or value.kind in ("dict", "object")):
        # A field called `seed` says what a result was made from, so that it can be made again.
        fields = (inner for step, inner in (value.fields or {}).values() if text_of(step) != "seed")
        for inner in (*value.items, *fields):
            _gather(run, inner, guard, held, depth - 1)


def _carrier(key: Value, held: Held, copies: dict[Value, Record]) -> Value | None:
    """The escaping value that is the key, or a state that still has it in a field, however deep."""
    while key not in held:
        if not isinstance(key, Member) or not text_of(key.step) or key.parent is None or key.parent.name == "self":
            return None
        state = copies.get(key.parent) or key.parent
        if state.epoch or key.step.identity in (state.fields or {}):
            return None
        key = state
    return key


def _is_handed_state(call: Site, key: Value) -> bool:
    """Whether the callee takes the key out of a whole state, as an observer or a renderer does."""
    pending = call.arguments.values()
    while pending:
        value = pending.pop()
        if value is key or (value.is_key and value in lineage(key)):
            return False
        if isinstance(value, Choice) or (isinstance(value, Record) and value.kind in ("tuple", "dict")):
            pending += (inner for inner in contents(value) if not isinstance(inner, Record) or inner.kind != "dict")
    return bool(occurrences(call, key))


def _hands_out_own_key(run: Run, departure: Exit, uses: list[Use]) -> Iterator[Use]:
    """`self.key, _ = split(self.key); return self.key` gives away the key that the next call will split."""
    key = departure.value
    parent = derivations.derived_from(key)
    if not departure.stored and isinstance(key.parent, Split) and isinstance(parent, Member) and parent.parent:
        _, stored = (parent.parent.fields or {}).get(parent.step.identity, (None, None))
        if stored is key and key.parent.use in uses and key.parent.use.site.frame is departure.frame:
            yield key.parent.use


def _is_only_recorded(run: Run, departure: Exit, key: Value, held: Held, used: set[Value]) -> bool:
    function = departure.frame.function
    assert function is not None
    if departure.stored:
        return isinstance(departure.node, ir.Attribute) and not _is_read_later(run, departure, departure.node.name)
    if re.search(rf"def(?:vjp|_fwd)\(\s*(?:fwd=)?{function.name}\b", run.module.masked):
        return True  # the backward pass is meant to replay it
    # A fresh key goes out beside it, and is what the caller will go on with.
    fresh = [value for value in held if value.is_key and value not in used]
    in_report = any(isinstance(value, Record) and value.kind == "dict" and key in contents(value) for value in held)
    return any(key in lineage(value) or (in_report and value.parent is key.parent) for value in fresh)


def _is_read_later(run: Run, departure: Exit, name: str) -> bool:
    module, function, owner = run.module, departure.frame.function, departure.frame.owner
    attribute = rf"\.{name}\b(?!\()"
    if function is None or owner is None or function.name not in CONSTRUCTORS:
        return len(re.findall(attribute, module.masked)) > 1
    # A constructor runs once, so what it reads itself does not count.
    later = [unit for unit in module.leaves() if not any(unit.start <= ran.start < unit.end for ran in run.entered)]
    has_heirs = re.search(rf"class \w+\(.*\b{owner.name}\b", module.masked) is not None
    own = {unit for unit in later if has_heirs or owner.node.start <= unit.start < owner.node.end}
    return any(re.search(attribute if unit in own else f"(?<!self){attribute}", module.code(unit)) for unit in later)
