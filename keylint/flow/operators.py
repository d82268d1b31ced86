"""Arithmetic and comparison: on numbers, on sequences, and on keys, where it is a fault."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from keylint.facts import Mishandled
from keylint.flow import sequences
from keylint.flow.destinations import Hazard
from keylint.flow.state import Run
from keylint.flow.values import CONTAINERS, Choice, Computed, Constant, Record, Value, is_none, taint_of, text_of
from keylint.syntax import ir

ARITHMETIC: dict[str, Callable[..., Any]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "//": operator.floordiv,
    "%": operator.mod, "**": operator.pow, "<<": operator.lshift, ">>": operator.rshift, "&": operator.and_,
    "|": operator.or_, "^": operator.xor, "neg": operator.neg, "pos": operator.pos,
}  # fmt: skip
_NUMERIC: dict[str, Callable[..., Any]] = ARITHMETIC | {"int": int, "float": float, "abs": abs}
_HARMLESS = frozenset({"is", "is not", "not", "isinstance", "id", "callable", "len", "case"})
MAX_BITS = 256
MAX_MASKED_DRAWS = 64
MAX_MASKS = 16


def operate(run: Run, name: str, operands: list[Value], node: ir.Node) -> Value:
    """Apply an operator as Python code does, with all that this means for keys among the operands."""
    if name in ("+", "*") and (joined := sequences.combine(run, name, *operands)):
        return joined
    is_array_test = name == "hasattr" and text_of(operands[-1]) in ("shape", "dtype")
    may_matter = False
    for operand in operands:
        if operand.is_key or operand.origins or operand.fields or type(operand) in CONTAINERS:
            may_matter = True
    if may_matter and name not in _HARMLESS and not is_array_test and not any(map(is_none, operands)):
        formats = name in ("format", "str", "repr") or (name == "%" and isinstance(operands[0], Constant))
        compared = (
            operands[:1]
            if name in ("in", "not in") and isinstance(operands[1], Record) and operands[1].fields
            else operands
        )
        run.destinations.expose(Hazard.PRINTED if formats else Hazard.ARITHMETIC, run.frame, node, *compared)
        if name in ARITHMETIC and not formats:
            _check_key_arithmetic(run, operands, node)
    if name == "*" and run.draw_bits:
        mask(run, operands[0], operands[1], True)
        mask(run, operands[1], operands[0], True)
    return compute(run, name, operands, node)


def _check_key_arithmetic(run: Run, operands: list[Value], node: ir.Node) -> None:
    for operand in operands:
        options = [option for _, option in run.options(operand)] if isinstance(operand, Choice) else [operand]
        if options and all(option.is_key and option.rank is not None for option in options):
            if not any(other.fixed and other.number == 0 for other in operands):
                run.note(Mishandled(span=run.frame.span(node), problem="arithmetic", claims=arithmetic_claim(node)))
            return


def arithmetic_claim(node: ir.Node) -> frozenset[object]:
    return frozenset(("arithmetic", part) for part in ir.walk([node]) if isinstance(part, ir.Operation))


def compute(run: Run, name: str, operands: list[Value], node: ir.Node) -> Value:
    number = _number(name, operands) if operands and operands[0].number is not None else None
    if number is not None and all(isinstance(operand, Constant) and not operand.name for operand in operands):
        return run.constant(number)
    result = Computed(name, tuple(operands), node, run.frame.module)
    fixed, identities, counters = True, [], []
    for operand in operands:
        fixed = fixed and operand.fixed
        identities.append(operand.identity)
        if operand.counter:
            counters.append(operand.counter)
    result.taint, result.fixed = taint_of(*operands), fixed
    if number is None:
        result.identity = run.identity(name, *identities)
    else:
        result.number, result.identity = number, run.identity("constant", number)
    if len(counters) == 1 and name in ("+", "-", "int"):
        result.counter = counters[0]
    return result


def _number(name: str, operands: list[Value]) -> int | float | None:
    numbers = [operand.number for operand in operands if operand.number is not None]
    if name not in _NUMERIC or not numbers or len(numbers) < len(operands):
        return None
    if name in ("**", "<<") and abs(numbers[1]) > MAX_BITS:
        return None
    try:
        number = _NUMERIC[name](*numbers)
    except (ArithmeticError, TypeError, ValueError):
        return None
    return number if isinstance(number, int | float) and abs(number) < 2**MAX_BITS else None


def pick(run: Run, alternatives: Sequence[Value], selector: Value, node: ir.Node) -> None:
    """Note that an unknown selector keeps one of the alternatives."""
    if selector.number is None and not selector.fixed and len(alternatives) <= MAX_MASKS:
        for position, alternative in enumerate(alternatives):
            if taint_of(alternative) & run.draw_bits and not alternative.is_key:
                chosen = compute(run, "==", [selector, run.constant(position)], node)
                mask(run, alternative, chosen, True, *(other for other in alternatives if other is not alternative))


def mask(run: Run, kept: Value, condition: Value, outcome: bool, *others: Value) -> None:
    """Note that the draws behind `kept`, and behind none of the others, matter only where the condition is so."""
    if run.draw_bits:
        mask_draws(run, taint_of(kept) & ~taint_of(condition, *others), condition, outcome)


def mask_draws(run: Run, taint: int, condition: Value, outcome: bool) -> None:
    bits = taint & run.draw_bits if condition.number is None else 0
    for _ in range(MAX_MASKED_DRAWS):
        if not bits:
            return
        newest = 1 << (bits.bit_length() - 1)
        bits ^= newest
        for use in run.draws[newest]:
            if len(use.masks) < MAX_MASKS:
                use.masks.append((condition, outcome))
