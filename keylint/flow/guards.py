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
        node = (level, low, high)
        number = self._numbers.setdefault(node, len(self._nodes))
        if number == len(self._nodes):
            self._nodes.append(node)
        return number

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
        if then == test:
            then = ALWAYS
        elif otherwise == test:
            otherwise = NEVER
        if then == otherwise:
            return then
        if then == ALWAYS and otherwise == NEVER:
            return test
        if otherwise == NEVER and then > test:
            test, then = then, test
        key = (test, then, otherwise)
        result = self._results.get(key)
        if result is None:
            if len(self._results) > MAX_NODES:
                raise TooComplexError
            nodes = self._nodes
            (a, a_low, a_high), (b, b_low, b_high), (c, c_low, c_high) = nodes[test], nodes[then], nodes[otherwise]
            top = max(a, b, c)
            if a != top:
                a_low = a_high = test
            if b != top:
                b_low = b_high = then
            if c != top:
                c_low = c_high = otherwise
            low, high = self.select(a_low, b_low, c_low), self.select(a_high, b_high, c_high)
            result = self._results[key] = low if low == high else self._node(top, low, high)
        return result

    def overlap(self, a: Guard, b: Guard) -> bool:
        """Whether `both` would not be NEVER. It stops at the first path, and builds nothing."""
        if a <= ALWAYS or b <= ALWAYS or a == b:
            return bool(a and b)
        key = (a, b, NEVER) if a > b else (b, a, NEVER)
        if key in self._results:
            return bool(self._results[key])
        if len(self._results) > MAX_NODES:
            raise TooComplexError
        (level, low, high), (other_level, other_low, other_high) = self._nodes[a], self._nodes[b]
        if level < other_level:
            low = high = a
        elif other_level < level:
            other_low = other_high = b
        if self.overlap(high, other_high) or self.overlap(low, other_low):
            return True
        self._results[key] = NEVER
        return False

    def both(self, a: Guard, b: Guard) -> Guard:
        return a if a == b or b == ALWAYS else b if a == ALWAYS else self.select(a, b, NEVER)

    def either(self, a: Guard, b: Guard) -> Guard:
        return b if a in (b, NEVER) else self.select(a, ALWAYS, b)

    def without(self, a: Guard, b: Guard) -> Guard:
        return NEVER if a in (b, NEVER) else self.select(b, NEVER, a)

    def negate(self, a: Guard) -> Guard:
        return self.select(a, NEVER, ALWAYS)
