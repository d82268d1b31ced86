"""Find used keys that outlive the call that used them, by a return or a store."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import filterfalse

from keylint import bounds
from keylint.facts import Escape, Failure, Fault
from keylint.flow.domain.guards import NEVER, Guard, TooComplexError
from keylint.flow.domain.stack import Scenario
from keylint.flow.domain.structure import contents, lineage
from keylint.flow.domain.trail import Exit, Trail, Use
from keylint.flow.domain.values import Choice, Member, Parameter, Record, Split, Value, field_name, text_of
from keylint.flow.faults import derivations
from keylint.flow.faults.blame import calls_within, is_handed_state, nodes_of, seen_from
from keylint.knowledge.conventions import BACKWARD_RULES, SEED_KEYWORD
from keylint.knowledge.python import CONSTRUCTORS
from keylint.semantic.index import index_of
from keylint.syntax import ir

Held = dict[Value, Guard]
"""Each value that goes out, with the paths on which it does."""


def find_escapes(
    trail: Trail, uses: list[Use], is_explained: Callable[[Use], bool]
) -> Iterator[tuple[Escape, ir.Function | None]]:
    """Each fact comes with the function that the key leaves."""
    by_scenario: dict[Scenario, list[Use]] = {}
    for use in uses:
        by_scenario.setdefault(use.scenario, []).append(use)
    for departure in trail.of(Exit):
        with suppress(TooComplexError):
            escaping = _escaping(trail, departure, by_scenario.get(departure.at.scenario, []))
            if clearest := min(filterfalse(is_explained, escaping), key=lambda use: not _is_evident(use), default=None):
                yield _fact(departure, clearest), departure.at.frame.function


def _is_evident(use: Use) -> bool:
    return use.is_known and use.key.is_key


def _fact(departure: Exit, use: Use) -> Escape:
    frame, node = departure.at.frame, departure.at.node
    calls = calls_within(use, frame)
    return Escape(
        span=frame.span(node.value or node if isinstance(node, ir.Return) else node),
        fault=Fault(Failure.ESCAPE, nodes_of(calls[:1]), nodes_of(calls)),
        use=seen_from(use, calls[0]),
        stored=departure.stored,
        evident=_is_evident(use),
    )


def _escaping(trail: Trail, departure: Exit, uses: list[Use]) -> Iterator[Use]:
    held: Held = {}
    _gather(trail, departure.value, departure.at.guard, held)
    records = [value for value in held if isinstance(value, Record)]
    copies = {record.base: record for record in records if record.base}
    # An unseen constructor whose result goes out is how the key leaves, unless it also leaves beside that.
    beside = departure.value.items if isinstance(departure.value, Record) else []
    packing = {use for record in records for use in record.held if use.key not in beside}
    uses = [use for use in uses if use not in packing]
    used = {use.key for use in uses}
    for use in uses:
        carrier = _carrier(use.key, held, copies)
        if carrier is not None and trail.can_happen(held[carrier], use.guard):
            calls = calls_within(use, departure.at.frame)
            observed = len(calls) > 1 and is_handed_state(calls[0], use.key)
            if not observed and not _is_only_recorded(trail, departure, use.key, held, used):
                yield use
    yield from _hands_out_own_key(departure, uses)


def _gather(trail: Trail, value: Value, guard: Guard, held: Held, depth: int = bounds.NESTING.limit) -> None:
    if isinstance(value, Choice):
        for narrowed, option in trail.paths.options(value, guard):
            _gather(trail, option, narrowed, held, depth)
        return
    held[value] = trail.paths.either(held.get(value, NEVER), guard)
    # What was appended to a list is a record of the past, not a key for later.
    if depth and isinstance(value, Record) and (value.exact or value.kind in ("dict", "object")):
        # A field called `seed` says what a result was made from, so that it can be made again.
        fields = (inner for step, inner in value.fields.values() if text_of(step) != SEED_KEYWORD)
        for inner in (*value.items, *fields):
            _gather(trail, inner, guard, held, depth - 1)


def _carrier(key: Value, held: Held, copies: dict[Value, Record]) -> Value | None:
    """The escaping value that is the key, or a state that still has it in a field, however deep."""
    while key not in held:
        if not isinstance(key, Member) or not field_name(key):
            return None
        if isinstance(key.parent, Parameter) and key.parent.is_receiver:
            return None
        state = copies.get(key.parent) or key.parent
        if state.epoch or key.step.identity in (state.fields or {}):
            return None
        key = state
    return key


def _hands_out_own_key(departure: Exit, uses: list[Use]) -> Iterator[Use]:
    """`self.key, _ = split(self.key); return self.key` gives away the key that the next call will split."""
    key = departure.value
    parent = derivations.derived_from(key)
    if not departure.stored and isinstance(key.parent, Split) and isinstance(parent, Member):
        _, stored = (parent.parent.fields or {}).get(parent.step.identity, (None, None))
        if stored is key and key.parent.use in uses and key.parent.use.call.frame is departure.at.frame:
            yield key.parent.use


def _is_only_recorded(trail: Trail, departure: Exit, key: Value, held: Held, used: set[Value]) -> bool:
    function, node = departure.at.frame.function, departure.at.node
    assert function is not None
    if departure.stored:
        # Of a record of streams, each field is read on its own.
        fields = (departure.value.fields or {}).values() if departure.value.type.cls else ()
        names = [name for step, inner in fields if inner is key and (name := text_of(step))]
        if names and not _is_read_whole(trail, function, ir.last_name(node), names):
            return True
        return isinstance(node, ir.Attribute) and not _is_read_later(trail, function, node.name)
    for each in index_of(trail.module).occurrences(function.name):
        if each.call and each.call.arguments and each.call.arguments[0].value is each.node:
            if ir.last_name(each.call) in BACKWARD_RULES:
                return True
    # A fresh key goes out beside it, and is what the caller will go on with.
    fresh = [value for value in held if value.is_key and value not in used]
    in_report = any(isinstance(value, Record) and value.kind == "dict" and key in contents(value) for value in held)
    return any(key in lineage(value) or (in_report and value.parent is key.parent) for value in fresh)


def _is_read_whole(trail: Trail, function: ir.Function, name: str, fields: list[str]) -> bool:
    """Whether another function may get at these fields of the attribute, and not only at its others."""
    for each in index_of(trail.module).occurrences(name):
        if each.role != "write" and not each.unit.start <= function.start < each.unit.end:
            nodes = ir.walk(each.unit.statements)
            if not any(type(n) is ir.Attribute and n.value is each.node and n.name not in fields for n in nodes):
                return True
    return function.name not in CONSTRUCTORS


def _is_read_later(trail: Trail, function: ir.Function, name: str) -> bool:
    index = index_of(trail.module)
    by_holder, owner = index.attribute(name), index.class_at(function.start)
    is_constructor = owner is not None and function.name in CONSTRUCTORS
    holders = [None, owner] if owner and is_constructor and owner.name not in index.subclasses else list(by_holder)
    # A constructor runs once, so what it reads itself does not count.
    ran = {unit for entered in trail.entered for unit in index.units_at(entered.start)[-1:]} if is_constructor else ()
    return any(each.role == "read" and each.unit not in ran for holder in holders for each in by_holder.get(holder, ()))
