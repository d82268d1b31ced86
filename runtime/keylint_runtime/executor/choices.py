"""Deciding unknown conditions along one path, so that no two decisions contradict each other."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from keylint_runtime.executor.values import Test

_RELATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "truth": lambda value, _: value,
    "is": operator.is_,
    "==": operator.eq,
    "<": operator.lt,
    ">": operator.gt,
    "in": lambda value, constants: value in constants,
}

# The order in which decisions are revisited: first those that kept a path from a site, last those in callees.
BLAMED, NEAR, FAR = 1, 3, 10


@dataclass
class Decision:
    subject: int
    options: int
    chosen: int
    cost: int
    # Whether its other options are left unexplored.
    settled: bool = False


@dataclass
class Choices:
    """The first decisions are `forced`. Later ones go as the caller prefers."""

    forced: tuple[int, ...] = ()
    made: list[Decision] = field(default_factory=list)
    facts: dict[int, list[tuple[Test, bool]]] = field(default_factory=dict)
    asked: int = 0

    def choose(self, subject: int, options: int, preferred: int, cost: int) -> int:
        """One of `options`, and the same one whenever `subject` comes up again."""
        earlier = next((d for d in self.made if d.subject == subject and d.options == options), None)
        return earlier.chosen if earlier else self._decide(subject, options, preferred, cost)

    def holds(self, test: Test, preferred: bool, cost: int) -> bool:
        self.asked += 1
        facts = self.facts.setdefault(test.subject, [])
        possible = [outcome for outcome in (False, True) if _satisfiable([*facts, (test, outcome)])]
        if len(possible) == 1:
            outcome = possible[0]
        else:
            outcome = bool(self._decide(test.subject, 2, preferred != test.negated, cost))
            facts.append((test, outcome))
        result = outcome != test.negated
        if result != preferred and cost == BLAMED:
            for decision in self.made:
                if decision.subject == test.subject:
                    decision.cost, decision.settled = BLAMED, False
        return result

    def settle(self, start: int) -> None:
        """Leave the other options of the decisions from `start` on unexplored."""
        for decision in self.made[start:]:
            decision.settled = True

    def alternatives(self) -> Iterator[tuple[int, tuple[int, ...]]]:
        """Each way to leave this path after its forced decisions, with its cost."""
        chosen = tuple(decision.chosen for decision in self.made)
        for index, decision in enumerate(self.made[len(self.forced) :], len(self.forced)):
            for option in range(decision.options):
                if option != decision.chosen and not decision.settled:
                    yield decision.cost, (*chosen[:index], option)

    def _decide(self, subject: int, options: int, preferred: int, cost: int) -> int:
        index = len(self.made)
        chosen = self.forced[index] if index < len(self.forced) else int(preferred)
        # A decision that led to a site is the last one worth undoing.
        self.made.append(Decision(subject, options, chosen, FAR if cost == BLAMED else cost))
        return chosen


def _satisfiable(facts: list[tuple[Test, bool]]) -> bool:
    """Whether one value meets all the facts. If any does, one at or beside their constants does."""
    constants = [c for test, _ in facts for c in (test.constant if test.relation == "in" else [test.constant])]
    nearby = [c + offset for c in (0, *constants) if isinstance(c, int | float) for offset in (-1, -1e-9, 0, 1e-9, 1)]
    return any(all(_meets(value, *fact) for fact in facts) for value in (None, object(), *constants, *nearby))


def _meets(value: Any, test: Test, outcome: bool) -> bool:
    try:
        return bool(_RELATIONS[test.relation](value, test.constant)) == outcome
    except TypeError:
        return False
