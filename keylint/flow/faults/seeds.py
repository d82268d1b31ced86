"""Faults in the numbers that keys are made from."""

from collections.abc import Iterator
from typing import Literal

from keylint.facts import Fact, Mishandled, Span
from keylint.facts.seeds import MixedSeed, OutOfRange
from keylint.flow.domain.stack import Call
from keylint.flow.domain.structure import lineage, terms_of, within
from keylint.flow.domain.trail import Action, Exit, Folded, Seeded, Trail
from keylint.flow.domain.values import (
    Choice,
    Computed,
    Constant,
    Counter,
    Drawn,
    HostValue,
    KeyData,
    Member,
    Parameter,
    Range,
    Record,
    Symbol,
    Value,
    field_name,
)
from keylint.flow.faults.blame import argument_span, own_call
from keylint.flow.faults.traced_effects import frozen_host_call
from keylint.knowledge.conventions import PROCESS_INDEX_PARAMETERS, SEED_KEYWORD, words
from keylint.knowledge.jax import FRACTIONS
from keylint.syntax import ir

_MIXING = frozenset({"+", "-", "^", "|"})
_FAR = 100
"""Runs are seldom given seeds this far apart."""


def find_seed_faults(trail: Trail) -> Iterator[Fact]:
    for event in trail.events:
        if isinstance(event, Seeded | Folded) and (call := own_call(trail, event.key.call)):
            facts = _of_seed(trail, event, call) if isinstance(event, Seeded) else _of_fold(event.key.data, call)
            yield from (fact for fact in facts if trail.can_happen(event.at.guard))


def _entropy(value: Value) -> HostValue | None:
    """The call of the clock or of Python's generator that the value was taken from."""
    return next((a for a in lineage(value) if isinstance(a, HostValue) and a.kind in ("clock", "random")), None)


def _is_process_index(value: Value) -> bool:
    if isinstance(value, Parameter):
        return value.source.name in PROCESS_INDEX_PARAMETERS
    return isinstance(value, HostValue) and value.kind == "process"


def _is_word(value: Value) -> bool:
    """Whether the value is one word of a single raw key."""
    if not isinstance(value, Member) or not isinstance(value.step.number, int) or value.is_key:
        return False
    return (value.parent.is_key and not value.parent.form.rank) or isinstance(value.parent, KeyData)


def _of_seed(trail: Trail, event: Seeded, call: Call) -> Iterator[Fact]:
    for _, seed in trail.paths.options(event.key.seed, event.at.guard):
        terms = list(terms_of(seed))
        for term in terms:
            if (source := _entropy(term)) and source.kind == "clock":
                yield from frozen_host_call(trail, source.call, source.type.library.removesuffix("()"), clock=True)
            if _is_word(term) and call is event.key.call:
                yield Mishandled(span=call.span, problem="word")
                return
        is_own = call is event.key.call or any(
            argument_span(call, term) for term in terms if not term.fixed or _is_wide(term)
        )
        if is_own and event.configuration.x64 is False:
            yield from _too_wide(trail, call, seed, terms)
        yield from _mixing(trail, event, call, seed, terms)


def _too_wide(trail: Trail, call: Call, seed: Value, terms: list[Value]) -> Iterator[Fact]:
    """Dropping a seed's high bits does harm only where they were to tell it from another."""
    if lost := next(filter(_is_shifted_out, terms), None):
        assert isinstance(lost, Computed)
        yield OutOfRange(span=call.span, problem="lost seed", other=Span(lost.module, lost.node.start, lost.node.end))
    elif _is_wide(seed):
        number = seed.number if isinstance(seed.number, int) else 0
        others = (each.key for each in trail.of(Seeded) if number and each.key.fixed)
        twins = (key for key in others if key.seed.number != number and key.seed.number == number % 2**32)
        twin = next((key.call.span for key in twins), None)
        problem: Literal["huge seed", "wide seed"] = "wide seed" if -(2**63) <= number < 2**63 else "huge seed"
        yield OutOfRange(span=call.span, problem=problem, other=twin)


def _is_shifted_out(term: Value) -> bool:
    """Whether it is `n << 32` or the like, of which the low 32 bits are zero whatever `n` is."""
    if not isinstance(term, Computed) or term.fixed or term.operator not in ("<<", "*"):
        return False
    amounts = [part.number for part in term.operands[term.operator == "<<" :] if part.fixed and part.number]
    return any(amount >= 32 if term.operator == "<<" else amount % 2**32 == 0 for amount in amounts)


def _mixing(trail: Trail, event: Seeded, call: Call, seed: Value, terms: list[Value]) -> Iterator[Fact]:
    inner: dict[Value, Value] = {t: t.operands[0] for t in terms if isinstance(t, Computed) and t.operands}
    leaves = [term for term in terms if inner.get(term, term.parent) not in terms]
    process = next(filter(_is_process_index, (event.constructed.get(leaf, leaf) for leaf in leaves)), None)
    mixes = [term for term in terms if isinstance(term, Computed) and _is_written_mix(term)]
    # Where another file makes the key, its own check reports the sums that it spells out.
    is_elsewhere = call is not event.key.call
    mixes = [mix for mix in mixes if mix.module is trail.module or not is_elsewhere]
    bases = [leaf for leaf in leaves if not _is_swept(leaf) and (leaf.name or not leaf.fixed)]
    # A sweep has no base seed to collide on, and neither has a seed from the clock or from entropy.
    nearby = mixes and bases and not seed.fixed and not any(map(_entropy, leaves)) and not _is_strided(seed)
    asked = process.call if isinstance(process, HostValue) else None
    if (process is None and not nearby) or (asked and call in asked.chain() and is_elsewhere and not mixes):
        return
    written = argument_span(call, seed) or call.span
    uses = [use for use in trail.uses if event.key in lineage(use.key)]
    initialises = any(use.initialises for use in uses)
    leaving = (each.value for each in trail.of(Exit))
    is_followed = all(use.is_known for use in uses) and not any(event.key in lineage(v) for v in within(*leaving))
    yield MixedSeed(
        span=call.span,
        inner=None if call is event.key.call else event.key.call.span,
        seed=written,
        arithmetic=Span(trail.module, mixes[0].node.start, mixes[0].node.end) if mixes else None,
        process=(asked.span if asked else written) if process else None,
        parts=_base_and_index(call, seed, process) if call is event.key.call else None,
        is_far=process is None
        and len(bases) == 1
        and all(abs(each.number or 0) >= _FAR and each.fixed for each in leaves if each not in bases),
        is_small=process is not None or any(map(_is_small, leaves)),
        initialises=initialises,
        only_noise=is_followed and not initialises and any(use.action is not Action.SPLIT for use in uses),
        constructor=call.frame.span(call.node.callee if isinstance(call.node, ir.Call) else call.node),
    )


def _is_swept(value: Value) -> bool:
    """Whether it is a loop's counter, or an item of a list of literals."""
    items = value.parent.items if isinstance(value.parent, Record) else ()
    options = value.stands_for if isinstance(value, Symbol) else items
    return isinstance(value, Counter | Range) or (len(options) > 1 and all(option.fixed for option in options))


def _is_small(value: Value) -> bool:
    is_literal = isinstance(value, Constant) and not value.name
    return (is_literal or isinstance(value, Counter)) and 0 <= (value.number or 0) < 2**31


def _is_written_mix(value: Computed) -> bool:
    """Whether the code spells out an addition, as opposed to a `range` that starts somewhere."""
    is_operator = isinstance(value.node, ir.Operation | ir.AugmentedAssign)
    return value.operator in _MIXING and (is_operator or ir.last_name(value.node) in ("add", "subtract"))


def _is_strided(seed: Value) -> bool:
    """`seed * n + c` with constants and `c < n` gives each seed its own keys."""
    if not isinstance(seed, Computed) or seed.operator != "+":
        return False
    for product, offset in (seed.operands, seed.operands[::-1]):
        if isinstance(product, Computed) and product.operator == "*" and offset.fixed:
            return any(factor.fixed and 0 <= (offset.number or 0) < (factor.number or 0) for factor in product.operands)
    return False


def _base_and_index(call: Call, seed: Value, process: Value | None) -> tuple[Span, Span] | None:
    """For `key(a + b)` written out, in which exactly one side is plainly the index, the two sides.

    This only words the help and the fix, so names may settle what the values do not.
    """
    if not isinstance(seed, Computed) or seed.operator != "+" or not isinstance(seed.node, ir.Operation):
        return None
    if not isinstance(call.node, ir.Call) or [argument.value for argument in call.node.arguments] != [seed.node]:
        return None
    named = [side for side in seed.operands if isinstance(side, Symbol | Member) and SEED_KEYWORD in words(side.name)]

    def is_index(value: Value) -> bool:
        literal = isinstance(value, Constant) and not value.name and isinstance(value.number, int) and value.number > 0
        counts = literal or (isinstance(value, Counter) and (value.number or 0) >= 0)
        beside_seed = isinstance(value, Symbol | Member) and len(named) == 1 and value not in named
        return value is process if process else counts or beside_seed

    for base, index in ((0, 1), (1, 0)):
        plain = isinstance(seed.operands[base], Symbol | Member | Constant | Choice)
        if plain and is_index(seed.operands[index]) and not is_index(seed.operands[base]):
            return call.frame.span(seed.node.operands[base]), call.frame.span(seed.node.operands[index])
    return None


def _is_wide(value: Value) -> bool:
    if value.number is not None:
        return value.fixed and not -(2**31) <= value.number < 2**32
    if isinstance(value, Computed) and value.operator in ("+", "-", "*", "^", "|", "int", "abs"):
        scales_clock = value.operator == "*" and any((part.number or 0) >= 1000 for part in value.operands)
        if scales_clock and any(part.type.library == "time.time()" for part in value.operands):
            return True
        return any(_is_wide(part) for part in value.operands if not part.fixed)
    return isinstance(value, HostValue) and value.wide


def _of_fold(data: Value, call: Call) -> Iterator[Fact]:
    problem: Literal["negative", "fractional", "truncated", "wide data"]
    is_quotient = isinstance(data, Computed) and data.operator == "/" and not data.fixed
    if data.fixed and data.number is not None and data.number < 0:
        problem = "negative"
    elif is_quotient or (data.fixed and isinstance(data.number, float) and not data.number.is_integer()):
        problem = "fractional"
    elif _is_below_one(data.operands[0] if isinstance(data, Computed) and data.operator == "int" else data):
        problem = "truncated"
    elif _is_wide(data):
        problem = "wide data"
    else:
        return
    if span := argument_span(call, data):
        yield OutOfRange(span=span, problem=problem)


def _is_below_one(value: Value) -> bool:
    """Whether it is an element of a grid from 0 to 1, or a uniform draw from that range."""
    array = value.parent if isinstance(value, Member) and not field_name(value) else value
    if not isinstance(array, Symbol) or not isinstance(array.source, ir.Call) or array.type.library not in FRACTIONS:
        return False
    given = array.source.arguments
    if isinstance(array, Drawn):
        return len(given) <= 2 and all(each.keyword in (None, "key", "shape") for each in given)
    ends = [each.value.value if isinstance(each.value, ir.Constant) else None for each in given[:2]]
    return len(ends) == 2 and all(isinstance(end, int | float) and 0 <= end <= 1 for end in ends)
