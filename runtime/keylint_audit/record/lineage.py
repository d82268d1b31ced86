"""Which key was derived from which, and which were cloned.

A clone allows one more draw from its key, and from every key derived from it. Compiled code reports its clones, splits
and draws in no fixed order, so they are only logged, and worked out together when the ledger settles.
"""

from dataclasses import dataclass, field

import numpy as np

from keylint_audit.record.draws import Step
from keylint_audit.record.log import Log
from keylint_audit.record.prints import Array, find, run_starts
from keylint_audit.record.ways import Tree

_COLUMNS = {"child": np.uint64, "parent": np.uint64, "repeated": np.bool_, "site": np.int32, "index": np.uint16}


@dataclass(frozen=True)
class Counts:
    """A number for each of some prints, which are sorted, and 0 for all others."""

    prints: Array = field(default_factory=lambda: np.empty(0, np.uint64))
    values: Array = field(default_factory=lambda: np.empty(0, np.int64))

    def of(self, prints: Array) -> Array:
        return np.append(self.values, 0)[find(self.prints, prints)]

    def updated(self, prints: Array, values: Array, capacity: int) -> "Counts":
        """Later entries win, both where a print occurs twice and where there is no room for all."""
        prints, values = np.append(self.prints, prints)[::-1], np.append(self.values, values)[::-1]
        prints, latest = np.unique(prints, return_index=True)
        kept = np.sort(np.argsort(latest)[:capacity]) if len(prints) > capacity else slice(None)
        return Counts(prints[kept], values[latest[kept]])


@dataclass(frozen=True)
class _Forest:
    """Each derived key once, sorted. `above` is the index of its parent, or -1 where that was not derived."""

    children: Array
    parents: Array
    above: Array
    repeated: Array


class Lineage:
    def __init__(self, capacity: int) -> None:
        self.derivations = Log(capacity, **_COLUMNS)
        """A key that was made from a seed is its own parent."""
        self.sites: dict[Step, int] = {}
        self._is_whole = True
        self.clones = Log(capacity // 4, key=np.uint64, times=np.int64)
        self._cloned = Counts()
        self._inherited = Counts()
        self._capacity = capacity // 4

    def allowance(self, prints: Array) -> Array:
        """How many draws from each key, beyond the first, its clones and those of its ancestors allow."""
        self._count_clones()
        if not len(self._cloned.prints):
            return np.zeros(len(prints), np.int64)
        forest = self._forest()
        inherited = self._cloned.of(forest.parents) + (forest.above < 0) * self._inherited.of(forest.parents)
        above = forest.above
        # Each round doubles the generations that are summed. The rounds are bounded since `unsafe_rbg` has cycles.
        for _ in range(len(above).bit_length()):
            if (above < 0).all():
                break
            inherited, above = inherited + np.append(inherited, 0)[above], np.append(above, -1)[above]
        index = find(forest.children, prints)
        from_ancestors = np.where(index < 0, self._inherited.of(prints), np.append(inherited, 0)[index])
        allowance: Array = self._cloned.of(prints) + from_ancestors
        return allowance

    def sources(self, prints: Array) -> Array:
        """For each key, the highest ancestor from which every step down to it was taken more than once."""
        forest = self._forest()
        tops = np.where(forest.repeated, forest.parents, forest.children)
        above = np.where(forest.repeated & (forest.above >= 0), forest.above, np.arange(len(tops)))
        for _ in range(len(above).bit_length()):
            if np.array_equal(higher := above[above], above):
                break
            above = higher
        index = find(forest.children, prints)
        return np.where(index < 0, prints, np.append(tops[above], np.uint64(0))[index])

    def tree(self, rows: int | None = None) -> Tree:
        """Of the first `rows` derivations. It is good until more are logged."""
        columns = {name: self.derivations[name][:rows] for name in _COLUMNS}
        return Tree(columns, list(self.sites), self._is_whole and len(columns["child"]) == self.derivations.size)

    def shorten(self) -> None:
        """Keep the first and the latest derivations, and remember only what the others inherited from clones."""
        log = self.derivations
        self._count_clones()
        if len(self._cloned.prints):
            # Parents come last, and so are kept first: a key that was derived from is likely to be so again.
            prints = np.append(log["child"], log["parent"])
            inherited = self.allowance(prints) - self._cloned.of(prints)
            self._inherited = self._inherited.updated(prints[inherited > 0], inherited[inherited > 0], self._capacity)
        if log.size > 2 * (part := log.capacity // 16):
            log.keep(np.r_[:part, log.size - part : log.size])
            self._is_whole = False

    def _count_clones(self) -> None:
        if self.clones.size:
            prints, index = np.unique(self.clones["key"], return_inverse=True)
            times = np.bincount(index, self.clones["times"]).astype(np.int64)
            self._cloned = self._cloned.updated(prints, self._cloned.of(prints) + times, self._capacity)
            self.clones.size = 0

    def _forest(self) -> _Forest:
        log = self.derivations
        order = np.argsort(log["child"])
        order = order[(log["child"] != log["parent"])[order]]
        starts = run_starts(log["child"][order])
        first = order[starts]
        children, parents = log["child"][first], log["parent"][first]
        repeated = log["repeated"][first] | (np.diff(starts, append=len(order)) > 1)
        return _Forest(children, parents, find(children, parents), repeated)
