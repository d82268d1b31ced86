"""Path conditions, as binary decision diagrams, so that "can both run?" has an exact answer."""

from collections.abc import Hashable

Guard = int
NEVER: Guard = 0
ALWAYS: Guard = 1
MAX_NODES = 200_000
MAX_CASES = 64


class TooComplexError(Exception):
    """The conditions of one function have outgrown their bound."""


class Guards:
    """Newer conditions sit nearer the root, so narrowing a guard by a new one takes constant time."""

    def __init__(self) -> None:
        self._nodes: list[tuple[int, Guard, Guard]] = [(0, NEVER, NEVER), (0, ALWAYS, ALWAYS)]
        self._numbers: dict[tuple[int, Guard, Guard], Guard] = {}
        self._results: dict[tuple[Guard, Guard, Guard], Guard] = {}
        self._atoms: dict[Hashable, Guard] = {}
        self._cases: dict[Hashable, tuple[Guard, dict[Hashable, Guard]]] = {}
        self._levels = 0

    def _node(self, level: int, low: Guard, high: Guard) -> Guard:
        if low == high:
            return low
        node = (level, low, high)
        if node not in self._numbers:
            self._numbers[node] = len(self._nodes)
            self._nodes.append(node)
        return self._numbers[node]

    def unknown(self) -> Guard:
        self._levels += 1
        return self._node(self._levels, NEVER, ALWAYS)

    def atom(self, condition: Hashable) -> Guard:
        """The same unknown each time for the same condition."""
        if condition not in self._atoms:
            self._atoms[condition] = self.unknown()
        return self._atoms[condition]

    def case(self, subject: Hashable, which: Hashable) -> Guard:
        """One of a set of conditions on `subject`, of which at most one holds."""
        rest, cases = self._cases.get(subject, (ALWAYS, {}))
        if which not in cases:
            if len(cases) >= MAX_CASES:
                return self.atom((subject, which))
            holds = self.unknown()
            cases[which] = self.both(rest, holds)
            self._cases[subject] = (self.without(rest, holds), cases)
        return cases[which]

    def select(self, test: Guard, then: Guard, otherwise: Guard) -> Guard:
        if test <= ALWAYS:
            return then if test else otherwise
        if then == otherwise:
            return then
        if then == ALWAYS and otherwise == NEVER:
            return test
        key = (test, then, otherwise)
        if key not in self._results:
            if len(self._results) > MAX_NODES:
                raise TooComplexError
            a, b, c = self._nodes[test], self._nodes[then], self._nodes[otherwise]
            top = max(a[0], b[0], c[0])
            a = a if a[0] == top else (0, test, test)
            b = b if b[0] == top else (0, then, then)
            c = c if c[0] == top else (0, otherwise, otherwise)
            self._results[key] = self._node(top, self.select(a[1], b[1], c[1]), self.select(a[2], b[2], c[2]))
        return self._results[key]

    def both(self, a: Guard, b: Guard) -> Guard:
        return a if a == b else self.select(a, b, NEVER)

    def either(self, a: Guard, b: Guard) -> Guard:
        return a if a == b else self.select(a, ALWAYS, b)

    def without(self, a: Guard, b: Guard) -> Guard:
        return NEVER if a in (b, NEVER) else self.select(b, NEVER, a)

    def negate(self, a: Guard) -> Guard:
        return self.select(a, NEVER, ALWAYS)
