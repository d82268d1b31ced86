"""The arithmetic that made a seed, as a function of the values that went into it."""

from collections.abc import Callable, Mapping
from typing import Any

from keylint_runtime.executor.values import StandIn, Value

_MAX_TERMS = 200
_WIDEST = 2**128


def terms(value: Value) -> list[Value]:
    """The value and all that it was computed from, or the first few of them."""
    found = [value]
    for term in found:
        if isinstance(term, StandIn) and term.formula and len(found) < _MAX_TERMS:
            found += term.formula[1]
    return found


def sources(value: Value) -> dict[str, StandIn]:
    """The named values in a formula."""
    leaves = [term for term in terms(value) if isinstance(term, StandIn) and not term.formula]
    return {leaf.name: leaf for leaf in leaves if leaf.name != repr(leaf.number)}


def operators(value: Value) -> set[Callable[..., Any]]:
    return {term.formula[0] for term in terms(value) if isinstance(term, StandIn) and term.formula}


def solve(value: Value, assignment: Mapping[str, float]) -> float | None:
    """The formula's number with these values for its sources, or None if it has none."""
    if len(terms(value)) >= _MAX_TERMS:
        return None
    if not isinstance(value, StandIn):
        return value if isinstance(value, int | float) else None
    if not value.formula:
        return assignment.get(value.name, value.number)
    function, operands = value.formula
    numbers = [solve(operand, assignment) for operand in operands]
    if function.__name__ in ("pow", "lshift") and abs(numbers[1] or 0) > 128:
        return None
    try:
        result = function(*numbers)
    except (ArithmeticError, TypeError, ValueError):
        return None
    return result if isinstance(result, int | float) and abs(result) < _WIDEST else None


def spell(assignment: Mapping[str, float]) -> str:
    return ", ".join(f"`{name}` = {number}" for name, number in assignment.items())
