"""Turn the value of a condition into the guard under which it holds."""

import operator
from collections.abc import Callable
from typing import Any

from keylint.flow import values
from keylint.flow.guards import ALWAYS, NEVER, Guard
from keylint.flow.state import Run
from keylint.flow.values import Choice, Class, Computed, Constant, Counter, External, Member, Record, Value, is_none
from keylint.syntax import ir

_NEGATIONS = {"!=": "==", "is not": "is", "not in": "in", ">=": "<", "<=": ">"}
_ORDER: dict[str, Callable[[Any, Any], bool]] = {"<": operator.lt, ">": operator.gt}
_PLAIN_TYPES = frozenset(f"builtins.{name}" for name in ("int", "float", "str", "bool", "dict", "list", "tuple"))


def truth(run: Run, value: Value) -> Guard:
    if isinstance(value, Constant):
        return ALWAYS if value.value else NEVER
    if isinstance(value, Choice):
        return _any_option(run, value, lambda option: truth(run, option))
    if isinstance(value, Computed) and (guard := _computed(run, value.operator, value.operands)) is not None:
        return guard
    if isinstance(value, values.Callable) or (isinstance(value, Record) and value.exact and value.items):
        return ALWAYS
    if value.counter and value.number is not None:
        return run.guards.negate(_equal(run, value, run.constant(0)))
    return run.guards.atom(("truth", value.identity))


def _any_option(run: Run, choice: Choice, test: Callable[[Value], Guard]) -> Guard:
    result = NEVER
    for guard, option in choice.options:
        result = run.guards.either(result, run.guards.both(guard, test(option)))
    return result


def _computed(run: Run, name: str, operands: tuple[Value, ...]) -> Guard | None:
    guards = run.guards
    if name in ("not", "~", "logical_not"):
        return guards.negate(truth(run, operands[0]))
    if name == "bool":
        return truth(run, operands[0])
    if len(operands) != 2:
        return None
    left, right = operands
    if name in _NEGATIONS:
        positive = _computed(run, _NEGATIONS[name], operands)
        return None if positive is None else guards.negate(positive)
    if name in ("==", "is"):
        return _equal(run, left, right)
    if name in _ORDER:
        return _ordered(run, name, left, right)
    if name in ("&", "logical_and"):
        return guards.both(truth(run, left), truth(run, right))
    if name in ("|", "logical_or"):
        return guards.either(truth(run, left), truth(run, right))
    if name == "-" and left.fixed and left.number == 1:
        return guards.negate(truth(run, right))
    if name == "in":
        return _among(run, left, right)
    return _instance(run, left, right) if name == "isinstance" else None


def _is_tag(value: Value) -> bool:
    """Whether the value is one of a set of distinct labels: a literal, or a member of an enumeration."""
    if isinstance(value, Member):
        return isinstance(value.parent, Class) or value.name.isupper()
    return isinstance(value, Constant | External | Class)


def _is_present(value: Value) -> bool:
    made = isinstance(value, values.Callable | Record | Computed | Counter | values.Split | values.Fold | values.View)
    return made or value.present or value.raw is not None or isinstance(value.parent, values.Split)


def _equal(run: Run, left: Value, right: Value) -> Guard:
    if isinstance(left, Choice):
        return _any_option(run, left, lambda option: _equal(run, option, right))
    if isinstance(right, Choice):
        return _equal(run, right, left)
    left, right = sorted((left, right), key=lambda side: (side.counter is None, _is_tag(side)))
    if isinstance(left, Constant) and isinstance(right, Constant):
        return ALWAYS if left.value == right.value else NEVER
    if is_none(right) and _is_present(left):
        return NEVER
    guards = run.guards
    # A counter has its sample number's identity, so it goes by its own object here.
    subject = left.counter if left.counter and left.number is not None else left.identity
    if left.counter is None:
        if isinstance(right, Constant) and isinstance(right.value, bool):
            return truth(run, left) if right.value else guards.negate(truth(run, left))
        if is_none(right):
            return guards.without(guards.case(subject, right.identity), guards.atom(("truth", left.identity)))
        if _is_tag(right):
            return guards.case(subject, right.identity)
        return guards.atom(("==", *sorted((left.identity, right.identity))))
    # A loop's index equals a given value in one pass at most.
    holds = guards.case(("pass", left.counter.loop, right.identity), left.counter.number)
    if _is_tag(right):
        holds = guards.both(holds, guards.case(subject, right.identity))
    if left.number is not None and right.number is not None:
        _sample(run, holds, left.number == right.number)
    return holds


def _ordered(run: Run, name: str, left: Value, right: Value) -> Guard:
    known = left.number is not None and right.number is not None
    if known and left.fixed and right.fixed:
        return ALWAYS if _ORDER[name](left.number, right.number) else NEVER
    if edge := _edge(run, *((left, right) if name == "<" else (right, left))):
        return edge
    sides = [(side.counter, side.identity) for side in (left, right)]
    holds = run.guards.atom(("<", *(sides if name == "<" else sides[::-1])))
    if known:
        _sample(run, holds, _ORDER[name](left.number, right.number))
    return holds


def _edge(run: Run, smaller: Value, larger: Value) -> Guard | None:
    """`smaller < larger` where that sets apart only the first or the last pass of a loop."""
    if isinstance(larger, Counter) and smaller.fixed and smaller.number == 0:
        return run.guards.negate(_equal(run, larger, smaller))
    if isinstance(smaller, Counter) and larger.fixed and larger.number == 1:
        return _equal(run, smaller, run.constant(0))
    offset = isinstance(larger, Computed) and larger.operator == "-" and larger.operands[1].number == 1
    shifted = isinstance(smaller, Computed) and smaller.operator == "+" and smaller.operands[1].number == 1
    if smaller.counter and not larger.counter and (offset or shifted):
        return run.guards.negate(_equal(run, smaller, larger))
    return None


def _sample(run: Run, condition: Guard, outcome: bool) -> None:
    run.sampled = run.guards.both(run.sampled, condition if outcome else run.guards.negate(condition)) or run.sampled


def _among(run: Run, value: Value, container: Value) -> Guard:
    if isinstance(container, Record) and container.exact and 0 < len(container.items) <= 16:
        result = NEVER
        for item in container.items:
            result = run.guards.either(result, _equal(run, value, item))
        return result
    return run.guards.atom(("in", value.identity, container.identity))


def _instance(run: Run, value: Value, kind: Value) -> Guard | None:
    if isinstance(value, Choice):
        unknown = run.guards.atom(("isinstance", value.identity, kind.identity))
        return _any_option(run, value, lambda o: unknown if (g := _instance(run, o, kind)) is None else g)
    if kind.library not in _PLAIN_TYPES:
        return None
    if isinstance(value, Constant):
        return ALWAYS if kind.library in (f"builtins.{t.__name__}" for t in type(value.value).__mro__) else NEVER
    if isinstance(value, Record) and value.kind in ("tuple", "list", "dict"):
        return ALWAYS if kind.library == f"builtins.{value.kind}" else NEVER
    if value.is_key and value.raw is not None:
        return NEVER
    return run.guards.case(("type", value.identity), kind.identity)


def tests_for_absence(test: ir.Node) -> bool:
    """Whether a condition asks if something was given, so that a key made under it is a default."""
    if isinstance(test, ir.Operation):
        if test.operator in ("is", "is not", "==", "!="):
            return any(isinstance(side, ir.Constant) and side.value is None for side in test.operands)
        if test.operator in ("not", "and", "or"):
            return any(map(tests_for_absence, test.operands))
        return test.operator in ("in", "not in")
    return (
        ir.last_name(test) in ("hasattr", "has_rng", "isinstance")
        or "key" in ir.last_name(test)
        or "rng" in ir.last_name(test)
    )
