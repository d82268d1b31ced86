"""Arithmetic, comparison and truth."""

import ast
import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from keylint_runtime.executor.assumptions import note_decision
from keylint_runtime.executor.calls import call, special_method
from keylint_runtime.executor.cells import is_cell, read
from keylint_runtime.executor.choices import FAR
from keylint_runtime.executor.counts import Counted, computed, counted
from keylint_runtime.executor.objects import Instance
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.tape import attempt, bind, pure
from keylint_runtime.executor.trees import leaves
from keylint_runtime.executor.values import FEW, Batch, Dynamic, KeyValue, StandIn, Test, Value, batch, digest, plain

Operator = Callable[..., Any]

ARITHMETIC: dict[type[ast.AST], Operator] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.MatMult: operator.matmul,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: operator.invert,
}

# Each comparison as one of a few relations, or as the negation of one.
RELATIONS: dict[type[ast.cmpop], tuple[str, Operator, bool]] = {
    ast.Eq: ("==", operator.eq, False),
    ast.NotEq: ("==", operator.eq, True),
    ast.Lt: ("<", operator.lt, False),
    ast.GtE: ("<", operator.lt, True),
    ast.Gt: (">", operator.gt, False),
    ast.LtE: (">", operator.gt, True),
    ast.Is: ("is", operator.is_, False),
    ast.IsNot: ("is", operator.is_, True),
    ast.In: ("in", lambda element, container: element in container, False),
    ast.NotIn: ("in", lambda element, container: element in container, True),
}
_MIRRORED = {"==": "==", "is": "is", "<": ">", ">": "<"}
_CONSTANTS = (int, float, str, type(None))


def arithmetic(run: Run, function: Operator, *operands: Value) -> Value:
    operands = tuple(read(run, operand) if is_cell(operand) else operand for operand in operands)
    name = function.__name__.rstrip("_")
    if method := special_method(run, operands[0], f"__{name}__"):
        return call(run, method, list(operands[1:]))
    if method := special_method(run, operands[-1], f"__r{name}__"):
        return call(run, method, list(operands[:-1]))
    if any(isinstance(operand, list | tuple | str | dict) for operand in operands):
        # A sequence is repeated a few times where the count is unknown.
        repeat = function is operator.mul
        return attempt(
            run, function, *(FEW if repeat and isinstance(plain(o), StandIn) else plain(o) for o in operands)
        )
    if any(isinstance(operand, Dynamic) for operand in operands):
        return bind(run, _dynamic_arithmetic, function, *operands)
    if any(isinstance(operand, Instance) for operand in operands):
        return pure(run, "arithmetic", function, *operands)
    return computed(function, operands, attempt(run, function, *operands))


def _dynamic_arithmetic(run: Run, function: Operator, *operands: Value) -> Value:
    result = _compute(run, function, operands)
    if run.at_primary:
        run.record("arithmetic", function.__name__, result, *operands, details=function)
    return result


def _compute(run: Run, function: Operator, operands: tuple[Value, ...]) -> Value:
    arrays = [operand for operand in operands if isinstance(operand, Batch)]
    if len(arrays) == 1 and not arrays[0].tree:
        rows = [tuple(item if o is arrays[0] else o for o in operands) for item in arrays[0].items[:FEW]]
        return batch([_compute(run, function, row) for row in rows], arrays[0].length)
    if not all(isinstance(operand, StandIn | KeyValue | int | float) for operand in operands):
        return pure(run, "arithmetic", function, *operands)
    numbers = [plain(operand) for operand in operands]
    if not any(isinstance(number, Dynamic) for number in numbers):
        try:
            number = computed(function, numbers, function(*numbers))
            return StandIn(digest(number), "arithmetic", number, formula=(function, operands))
        except (ArithmeticError, TypeError, ValueError):
            # Arrays give infinities and the like where Python's numbers raise.
            pass
    tokens = [number.token if isinstance(number, Dynamic) else hash(number) for number in numbers]
    return StandIn(digest(function.__name__, tokens), "arithmetic", formula=(function, operands))


def compare(run: Run, comparison: ast.cmpop, left: Value, right: Value) -> Value:
    relation, function, negated = RELATIONS[type(comparison)]
    left, right = (read(run, side) if is_cell(side) and relation != "is" else side for side in (left, right))
    if relation == "is":
        result = _is(left, right)
    elif relation == "in" and isinstance(right, dict | set | list | tuple) and _surely_contains(right, left):
        result = True
    elif any(isinstance(leaf, Dynamic) for leaf in leaves((left, () if _is_table(relation, right) else right))):
        result = bind(run, _dynamic_comparison, relation, function, left, right)
    elif isinstance(left, Instance) or isinstance(right, Instance):
        result = left is right or pure(run, "a comparison", relation, left, right)
    else:
        result = computed(function, (left, right), attempt(run, function, left, right))
    return negate(run, result) if negated else result


def _surely_contains(container: Value, element: Value) -> bool:
    return isinstance(element, Dynamic | str) and any(element == other for other in container)


def _is_table(relation: str, container: Value) -> bool:
    """Whether this asks for a key of a dict, so that its values do not matter."""
    return relation == "in" and isinstance(container, dict) and not any(isinstance(key, Dynamic) for key in container)


def _is(left: Value, right: Value) -> Value:
    if isinstance(right, StandIn):
        left, right = right, left
    if isinstance(right, Dynamic) and left == right:
        return True
    if not isinstance(left, StandIn) or left.number is not None or left.formula:
        return plain(left) is right
    if isinstance(right, _CONSTANTS):
        return not left.library and _condition(Test(left.token, "is", right, about=left))
    return _condition(Test(digest("is", left.token, getattr(right, "token", None))))


def _dynamic_comparison(run: Run, relation: str, function: Operator, left: Value, right: Value) -> Value:
    left, right = plain(left), plain(right)
    if not any(isinstance(leaf, Dynamic) for leaf in leaves((left, right))):
        result = attempt(run, function, left, right)
        return StandIn(digest(result), "a comparison", result) if isinstance(result, bool) else result
    if (
        isinstance(right, Dynamic)
        and relation in _MIRRORED
        and (not isinstance(left, Dynamic) or left.token > right.token)
    ):
        relation, left, right = _MIRRORED[relation], right, left
    if isinstance(left, StandIn):
        if relation != "in" and isinstance(right, _CONSTANTS):
            return _condition(Test(left.token, relation, right, about=left))
        is_listed = isinstance(right, tuple | list | set | dict) and all(isinstance(c, _CONSTANTS) for c in right)
        if relation == "in" and is_listed:
            return _condition(Test(left.token, "in", tuple(sorted(right, key=repr)), about=left))
    return pure(run, "a comparison", relation, left, right)


def _condition(test: Test) -> StandIn:
    return StandIn(digest(test), "a condition", test=test)


def negate(run: Run, value: Value) -> Value:
    if isinstance(value, Counted):
        return counted(not value)
    return bind(run, _dynamic_negation, value) if isinstance(value, StandIn) else not truth(run, value)


def _dynamic_negation(run: Run, value: Value) -> Value:
    if not isinstance(plain(value), StandIn):
        return StandIn(digest(not plain(value)), "a condition", not plain(value))
    test = value.test or Test(value.token, about=value)
    return _condition(replace(test, negated=not test.negated))


def truth(run: Run, value: Value, preferred: bool = True, cost: int = FAR) -> bool:
    """Whether a value is true. An unknown one is decided, as `preferred` unless the path says otherwise."""
    if isinstance(value, Counted) or (plain(value) is not value and not value.marks):
        run.pass_tests += not run.scenario.symbolic_integers
    value = plain(value)
    if isinstance(value, StandIn):
        test = value.test or Test(value.token, about=value)
        outcome = run.choices.holds(test, preferred, cost)
        note_decision(run, test, outcome, cost if outcome == preferred else FAR)
        return outcome
    if method := special_method(run, value, "__bool__") or special_method(run, value, "__len__"):
        return truth(run, call(run, method, []), preferred, cost)
    return bool(value)
