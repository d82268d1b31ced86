"""Arithmetic and comparison: on numbers, on sequences and on keys."""

from collections.abc import Callable, Sequence
from typing import Any

from keylint import bounds
from keylint.flow.domain.choices import possible
from keylint.flow.domain.masks import mask, mask_draws
from keylint.flow.domain.run import Run
from keylint.flow.domain.structure import contents, taint_of
from keylint.flow.domain.trail import ArithmeticDone
from keylint.flow.domain.values import Computed, Constant, Member, Value, is_none
from keylint.flow.python import sequences
from keylint.knowledge.python import ARITHMETIC
from keylint.syntax import ir

_NUMERIC: dict[str, Callable[..., Any]] = ARITHMETIC | {"int": int, "float": float, "abs": abs}
_CONTRASTING = frozenset("-*/@")


def operate(run: Run, name: str, operands: list[Value], node: ir.Node) -> Value:
    """Apply an operator as Python code does, and record it if there are keys among the operands."""
    if name in ("+", "*") and (joined := sequences.combine(run, name, *operands)):
        return joined
    if name == "not" and type(flag := operands[0]) is Constant and type(flag.value) is bool:
        return run.terms.constant(not flag.value)
    formats = name in ("format", "str", "repr") or (name == "%" and isinstance(operands[0], Constant))
    if name in ARITHMETIC and not formats:
        if any(option.is_key for operand in operands for option in possible(run, operand)):
            run.note(ArithmeticDone(run.now(node), operands))
    if name == "*":
        mask(run, operands[0], operands[1], True)
        mask(run, operands[1], operands[0], True)
    result = compute(run, name, operands, node)
    if name in ("is", "is not") and is_none(operands[1]) and not isinstance(operands[0], Member):
        mask_draws(run, operands[0].taint, result, name == "is not")  # a result that is None holds no draws
    if result.taint & run.trail.draw_bits and len(operands) == 2:
        _note_fate(run, name, operands, result)
    if name == "sum" and len(terms := contents(operands[0])) > 1:
        run.join("+", *terms)
    return result


def _note_fate(run: Run, name: str, operands: list[Value], result: Value) -> None:
    if name == "*" and any(operand.fixed and operand.number == 0 for operand in operands):
        result.taint = run.without_draws(result)
    elif name != "format":
        result.taint |= run.join(name, *operands, is_marked=name in _CONTRASTING)


def compute(run: Run, name: str, operands: list[Value], node: ir.Node) -> Value:
    number = _number(name, operands) if operands and operands[0].number is not None else None
    if number is not None and all(isinstance(operand, Constant) and not operand.name for operand in operands):
        return run.terms.constant(number)
    description = (name, *[operand.identity for operand in operands]) if number is None else ("constant", number)
    result = Computed(run.terms.identity(*description), taint_of(*operands), name, operands, node, run.frame.module)
    result.number, result.fixed = number, all(operand.fixed for operand in operands)
    if name in ("+", "-", "int") and len(counters := [each.counter for each in operands if each.counter]) == 1:
        result.counter = counters[0]
    return result


def _number(name: str, operands: list[Value]) -> int | float | None:
    numbers = [operand.number for operand in operands if operand.number is not None]
    if name not in _NUMERIC or not numbers or len(numbers) < len(operands):
        return None
    if name in ("**", "<<") and abs(numbers[1]) > bounds.NUMBER_BITS.limit:
        return None
    try:
        number = _NUMERIC[name](*numbers)
    except (ArithmeticError, TypeError, ValueError):
        return None
    return number if isinstance(number, int | float) and abs(number) < 2**bounds.NUMBER_BITS.limit else None


def pick(run: Run, alternatives: Sequence[Value], selector: Value, node: ir.Node) -> None:
    """Note that an unknown selector keeps one of the alternatives."""
    if selector.number is None and not selector.fixed and len(alternatives) <= bounds.MASKS.limit:
        for position, alternative in enumerate(alternatives):
            if taint_of(alternative) & run.trail.draw_bits and not alternative.is_key:
                chosen = compute(run, "==", [selector, run.terms.constant(position)], node)
                mask(run, alternative, chosen, True, *(other for other in alternatives if other is not alternative))
