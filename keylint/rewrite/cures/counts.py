"""What a Python loop counts, and how that count is handed to `fold_in`."""

from collections.abc import Iterator
from typing import NamedTuple

from keylint.rewrite.sites import Site, argument, require
from keylint.syntax import ir


class ForLoop(NamedTuple):
    """A `for` statement, or a clause of a comprehension. `body` is all the code that the target's names reach."""

    node: ir.Node
    target: Site
    iterable: Site
    body: Site

    @property
    def _counting(self) -> Site:
        """The iterable without a progress bar around it."""
        inner = argument(self.iterable.node, 0) if _is_from_tqdm(self.iterable, "tqdm") else None
        return self.iterable.of(inner) if inner else self.iterable

    @property
    def is_range(self) -> bool:
        return self._counting.calls_builtin("range") or _is_from_tqdm(self._counting, "trange")

    @property
    def counter(self) -> Site | None:
        """The part of the target that `range` or `enumerate` counts up by one, as the second check can follow."""
        if self._counting.calls_builtin("enumerate") and isinstance(self.target.node, ir.Display):
            return self.target.of(self.target.node.items[0])
        return self.target if self.is_range and argument(self._counting.node, 2) is None else None

    @property
    def starts_at_constant(self) -> bool:
        call = self._counting.node
        start = argument(call, 1) and argument(call, 0) if self.is_range else argument(call, 1, "start")
        return start is None or isinstance(start, ir.Constant)  # "-" is an operator

    def holds_count(self, index: Site, at: Site) -> bool:
        """Whether the name that the loop binds still holds that value at a site in its body."""
        variable = index.variable(index.text)
        others = (self.body.of(write) for write in variable.writes if write is not index.node)
        return at.variable(index.text) is variable and not any(map(self.body.holds, others))

    def as_data(self, index: str) -> str:
        """`fold_in` raises on a negative Python integer. The remainder changes none that it takes."""
        return index if self.starts_at_constant else f"{index} % 2**32"


def _is_from_tqdm(site: Site, function: str) -> bool:
    return site.function.startswith("tqdm.") and site.function.endswith(f".{function}")


def for_loops(site: Site) -> Iterator[ForLoop]:
    """Those around the site, innermost first."""
    for each in site.outwards():
        if isinstance(each.node, ir.Loop) and each.node.target:
            yield ForLoop(each.node, each.of(each.node.target), each.of(each.node.head), each)
        for clause in reversed(each.node.clauses) if isinstance(each.node, ir.Comprehension) else ():
            yield ForLoop(clause, each.of(clause.target), each.of(clause.iterable), each)


def counter_as_data(name: str, at: Site) -> str:
    """Raises UnsureError unless a loop around the site counts with this name."""
    loop = require(next((each for each in for_loops(at) if each.counter and each.counter.text == name), None))
    require(loop.holds_count(require(loop.counter), at))
    return loop.as_data(name)
