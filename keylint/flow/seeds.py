"""Faults in the numbers that keys are made from."""

import re
from collections.abc import Iterator

from keylint.facts import Mishandled, MixedSeed, OutOfRange, Span
from keylint.flow import inference, operators, representation, traces
from keylint.flow.places import argument_span, own_site
from keylint.flow.state import Run
from keylint.flow.trail import Arguments, Site
from keylint.flow.values import Choice, Computed, Constant, Counter, Member, Range, Seed, Symbol, Value, lineage
from keylint.knowledge.conventions import PROCESS_INDEX_NAMES
from keylint.syntax import ir

_MIXING = frozenset({"+", "-", "^", "|"})
_X64 = re.compile(r"(?i)enable_x64")
MAX_PARTS = 64


def _parts(value: Value) -> Iterator[Value]:
    """The value and everything that arithmetic made it from."""
    pending = [value]
    for _ in range(MAX_PARTS):
        if not pending:
            return
        yield (part := pending.pop())
        if isinstance(part, Computed) and (part.operator in operators.ARITHMETIC or part.operator in ("int", "abs")):
            pending += part.operands
        elif isinstance(part, Member) and part.counter and isinstance(part.parent, Computed):
            pending.append(part.parent)  # one element of `seed + arange(n)`


def _source(value: Value) -> Symbol | None:
    return next((a for a in lineage(value) if isinstance(a, Symbol) and a.source in ("clock", "host")), None)


def _is_process_index(value: Value) -> bool:
    if isinstance(value, Symbol):
        return value.source == "process" or (value.source == "parameter" and value.name in PROCESS_INDEX_NAMES)
    return False


def check_seed(run: Run, key: Seed, arguments: Arguments) -> None:
    site = own_site(run, key.site)
    if site is None or run.muted:
        return
    for _, seed in run.options(key.seed):
        parts = list(_parts(seed))
        span = site.frame.span(site.node)
        for part in parts:
            if (source := _source(part)) and source.source == "clock" and source.site:
                traces.note_host_call(run, source.site, source.library.removesuffix("()"), clock=True)
            if representation.word_of(part) and site is key.site:
                run.note(Mishandled(span=span, problem="word"))
                return
        if _is_wide(seed) and not _X64.search(run.module.text):
            run.note(OutOfRange(span=span, problem="wide seed"))
        _check_mixing(run, site, seed, parts)


def _check_mixing(run: Run, site: Site, seed: Value, parts: list[Value]) -> None:
    leaves = [part for part in parts if (part.operands[0] if isinstance(part, Computed) else part.parent) not in parts]
    process = next(filter(_is_process_index, (inference.initial_value(run, leaf) for leaf in leaves)), None)
    mixes = [p for p in parts if isinstance(p, Computed) and _is_written_mix(run, p)]
    bases = [leaf for leaf in leaves if not isinstance(leaf, Counter | Range) and (leaf.name or not leaf.fixed)]
    # A sweep has no base seed to collide on, and neither has a seed from the clock or from entropy.
    nearby = mixes and bases and not seed.fixed and not any(map(_source, leaves)) and not _is_strided(seed)
    if process is None and not nearby:
        return
    if isinstance(process, Symbol) and process.site and process.site.frame.module is not run.module and not mixes:
        return
    frame, span = site.frame, site.frame.span(site.node)
    written = argument_span(site, seed) or span
    index = process.site.frame.span(process.site.node) if isinstance(process, Symbol) and process.site else written
    callee = site.node.callee if isinstance(site.node, ir.Call) else site.node
    plain = _base_and_index(run, site, seed, process)
    run.note(
        MixedSeed(
            span=span, seed=written, process=index if process else None, parts=plain, constructor=frame.span(callee)
        )
    )


def _is_written_mix(run: Run, value: Computed) -> bool:
    """Whether the checked file spells out an addition, as opposed to a `range` that starts somewhere."""
    return (
        value.operator in _MIXING
        and value.module is run.module
        and isinstance(value.node, ir.Operation | ir.AugmentedAssign)
    )


def _is_strided(seed: Value) -> bool:
    """`seed * n + c` with constants and `c < n` gives each seed its own keys."""
    if not isinstance(seed, Computed) or seed.operator != "+":
        return False
    for product, offset in (seed.operands, seed.operands[::-1]):
        if isinstance(product, Computed) and product.operator == "*" and offset.fixed:
            return any(factor.fixed and 0 <= (offset.number or 0) < (factor.number or 0) for factor in product.operands)
    return False


def _base_and_index(run: Run, site: Site, seed: Value, process: Value | None) -> tuple[Span, Span] | None:
    """For `key(a + b)` written out, in which exactly one side is plainly the index, the two sides."""
    if site is not run.site or not isinstance(seed, Computed) or seed.operator != "+":
        return None
    if not isinstance(site.node, ir.Call) or not isinstance(seed.node, ir.Operation) or len(site.node.arguments) != 1:
        return None
    if site.node.arguments[0].value is not seed.node:
        return None

    def is_index(value: Value) -> bool:
        literal = isinstance(value, Constant) and not value.name and isinstance(value.number, int) and value.number > 0
        counts = literal or (isinstance(value, Counter) and (value.number or 0) >= 0)
        named = [isinstance(side, Symbol | Member) and "seed" in side.name.lower() for side in seed.operands]
        beside_seed = isinstance(value, Symbol | Member) and named.count(True) == 1 and "seed" not in value.name.lower()
        return value is process if process else counts or beside_seed

    for base, index in ((0, 1), (1, 0)):
        plain = isinstance(seed.operands[base], Symbol | Member | Constant | Choice)
        if plain and is_index(seed.operands[index]) and not is_index(seed.operands[base]):
            return site.frame.span(seed.node.operands[base]), site.frame.span(seed.node.operands[index])
    return None


def _is_wide(value: Value) -> bool:
    if value.number is not None:
        return value.fixed and not -(2**31) <= value.number < 2**32
    if isinstance(value, Computed) and value.operator in ("+", "-", "*", "^", "|", "int", "abs"):
        scales_clock = value.operator == "*" and any((part.number or 0) >= 1000 for part in value.operands)
        if scales_clock and any(part.library == "time.time()" for part in value.operands):
            return True
        return any(_is_wide(part) for part in value.operands if not part.fixed)
    return isinstance(value, Symbol) and value.wide


def check_fold(run: Run, data: Value) -> None:
    site = own_site(run, run.site)
    if site is None or (span := argument_span(site, data)) is None:
        return
    if data.fixed and data.number is not None and data.number < 0:
        run.note(OutOfRange(span=span, problem="negative"))
    elif (data.fixed and isinstance(data.number, float) and not data.number.is_integer()) or (
        isinstance(data, Computed) and data.operator == "/" and not data.fixed
    ):
        run.note(OutOfRange(span=span, problem="fractional"))
    elif _is_wide(data):
        run.note(OutOfRange(span=span, problem="wide data"))
