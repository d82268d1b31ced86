"""Which paths a program can take: the guard under which a condition holds, and the paths that raise."""

import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from keylint import bounds
from keylint.flow.domain import values
from keylint.flow.domain.guards import ALWAYS, NEVER, Guard, Guards, TooComplexError
from keylint.flow.domain.terms import Terms
from keylint.flow.domain.values import (
    Choice,
    Class,
    Computed,
    Constant,
    Counter,
    External,
    Member,
    Record,
    Value,
    field_name,
    is_none,
)

_NEGATIONS = {"!=": "==", "is not": "is", "not in": "in", ">=": "<", "<=": ">"}
_ORDER: dict[str, Callable[[Any, Any], bool]] = {"<": operator.lt, ">": operator.gt}
_PLAIN_TYPES = frozenset(f"builtins.{name}" for name in ("int", "float", "str", "bool", "dict", "list", "tuple"))
_NEVER_NONE = (values.Callable, Record, Computed, Counter, values.Split, values.Fold, values.View, values.Drawn)


class Paths(Guards):
    def __init__(self, terms: Terms) -> None:
        super().__init__()
        self._terms = terms
        self.raised: list[Guard] = []
        """The paths that end in an exception. They go on, as narrowing all later guards by each would cost more."""
        self.sampled: Guard = ALWAYS
        """The conditions on loop counters, as the counters' sample numbers decide them."""
        self.present: set[Value] = set()
        """Unknown values that are known not to be None."""
        self.absent: dict[Value, Guard] = {}
        """The paths on which each unknown value that is tested for it is None."""

    def survives(self, path: Guard) -> bool:
        """Whether the path can be taken without an exception being raised."""
        remaining = path
        for number, raised in enumerate(self.raised[: bounds.RAISES.limit]):
            with suppress(TooComplexError):
                remaining = self.without(remaining if number < bounds.JOINT_RAISES.limit else path, raised)
            if not remaining:
                return False
        return self.is_satisfiable(remaining)

    def options(self, value: Value, path: Guard) -> list[tuple[Guard, Value]]:
        """What the value can be on the path, each with the path narrowed to it."""
        if type(value) is not Choice:
            return [(path, value)]
        possible = []
        for guard, option in value.options:
            with suppress(TooComplexError):
                if narrowed := self.both(path, guard):
                    possible.append((narrowed, option))
        return possible

    def truth(self, value: Value) -> Guard:
        if isinstance(value, Constant):
            return ALWAYS if value.value else NEVER
        if isinstance(value, Choice):
            return self._any_option(value, self.truth)
        if isinstance(value, Computed) and (guard := self._computed(value.operator, value.operands)) is not None:
            return guard
        if isinstance(value, values.Callable) or (isinstance(value, Record) and value.exact and value.items):
            return ALWAYS
        if value.counter and value.number is not None:
            return self.negate(self._equal(value, self._terms.constant(0)))
        return self.atom(("truth", value.identity))

    def _any_option(self, choice: Choice, test: Callable[[Value], Guard]) -> Guard:
        result = NEVER
        for guard, option in choice.options:
            result = self.either(result, self.both(guard, test(option)))
        return result

    def _computed(self, name: str, operands: Sequence[Value]) -> Guard | None:
        if name in ("not", "~", "logical_not"):
            return self.negate(self.truth(operands[0]))
        if name == "bool":
            return self.truth(operands[0])
        if len(operands) != 2:
            return None
        left, right = operands
        if name in _NEGATIONS:
            positive = self._computed(_NEGATIONS[name], operands)
            return None if positive is None else self.negate(positive)
        if name in ("==", "is"):
            return self._equal(left, right)
        if name in _ORDER:
            return self._ordered(name, left, right)
        if name in ("&", "logical_and"):
            return self.both(self.truth(left), self.truth(right))
        if name in ("|", "logical_or"):
            return self.either(self.truth(left), self.truth(right))
        if name == "-" and left.fixed and left.number == 1:
            return self.negate(self.truth(right))
        if name == "in":
            return self._among(left, right)
        return self._instance(left, right) if name == "isinstance" else None

    def _is_present(self, value: Value) -> bool:
        made = isinstance(value, _NEVER_NONE) or isinstance(value.parent, values.Split)
        return made or value in self.present or value.form.raw is not None

    def _equal(self, left: Value, right: Value) -> Guard:
        if isinstance(left, Choice):
            return self._any_option(left, lambda option: self._equal(option, right))
        if isinstance(right, Choice):
            return self._equal(right, left)
        left, right = sorted((left, right), key=lambda side: (side.counter is None, _is_tag(side)))
        if isinstance(left, Constant) and isinstance(right, Constant):
            return ALWAYS if left.value == right.value else NEVER
        if is_none(right) and self._is_present(left):
            return NEVER
        # A counter has its sample number's identity, so it goes by its own object here.
        subject = left.counter if left.counter and left.number is not None else left.identity
        if left.counter is None:
            if isinstance(right, Constant) and isinstance(right.value, bool):
                return self.truth(left) if right.value else self.negate(self.truth(left))
            if is_none(right):
                absent = self.without(self.case(subject, right.identity), self.atom(("truth", left.identity)))
                return self.absent.setdefault(left, absent)
            if _is_tag(right):
                return self.case(subject, right.identity)
            return self.atom(("==", *sorted((left.identity, right.identity))))
        # A loop's index equals a given value in one iteration at most.
        holds = self.case(("iteration", left.counter.loop, right.identity), left.counter.number)
        if _is_tag(right):
            holds = self.both(holds, self.case(subject, right.identity))
        if left.number is not None and right.number is not None:
            self._sample(holds, left.number == right.number)
        return holds

    def _ordered(self, name: str, left: Value, right: Value) -> Guard:
        known = left.number is not None and right.number is not None
        if known and left.fixed and right.fixed:
            return ALWAYS if _ORDER[name](left.number, right.number) else NEVER
        if edge := self._edge(*((left, right) if name == "<" else (right, left))):
            return edge
        sides = [(side.counter, side.identity) for side in (left, right)]
        holds = self.atom(("<", *(sides if name == "<" else sides[::-1])))
        if known:
            self._sample(holds, _ORDER[name](left.number, right.number))
        return holds

    def _edge(self, smaller: Value, larger: Value) -> Guard | None:
        """`smaller < larger` where that sets apart only the first or the last iteration of a loop."""
        if isinstance(larger, Counter) and smaller.fixed and smaller.number == 0:
            return self.negate(self._equal(larger, smaller))
        if isinstance(smaller, Counter) and larger.fixed and larger.number == 1:
            return self._equal(smaller, self._terms.constant(0))
        offset = isinstance(larger, Computed) and larger.operator == "-" and larger.operands[1].number == 1
        shifted = isinstance(smaller, Computed) and smaller.operator == "+" and smaller.operands[1].number == 1
        if smaller.counter and not larger.counter and (offset or shifted):
            return self.negate(self._equal(smaller, larger))
        return None

    def _sample(self, condition: Guard, outcome: bool) -> None:
        with suppress(TooComplexError):
            self.sampled = self.both(self.sampled, condition if outcome else self.negate(condition)) or self.sampled

    def _among(self, value: Value, container: Value) -> Guard:
        if isinstance(container, Record) and container.exact and 0 < len(container.items) <= bounds.MEMBERSHIP.limit:
            result = NEVER
            for item in container.items:
                result = self.either(result, self._equal(value, item))
            return result
        return self.atom(("in", value.identity, container.identity))

    def _instance(self, value: Value, kind: Value) -> Guard | None:
        if isinstance(value, Choice):
            unknown = self.atom(("isinstance", value.identity, kind.identity))
            return self._any_option(value, lambda o: unknown if (g := self._instance(o, kind)) is None else g)
        name = kind.type.library
        if not (name and name.startswith("jax.")):
            value.doubt()
        if name not in _PLAIN_TYPES:
            return None
        if isinstance(value, Constant):
            return ALWAYS if name in (f"builtins.{t.__name__}" for t in type(value.value).__mro__) else NEVER
        if isinstance(value, Record) and value.kind in ("tuple", "list", "dict"):
            return ALWAYS if name == f"builtins.{value.kind}" else NEVER
        if value.is_key and value.form.raw is not None:
            return NEVER
        return self.case(("type", value.identity), kind.identity)


def _is_tag(value: Value) -> bool:
    """Whether the value is one of a set of distinct labels: a literal, or a member of an enumeration."""
    if isinstance(value, Member):
        return isinstance(value.parent, Class) or (field_name(value) or "").isupper()
    return isinstance(value, Constant | External | Class)
