"""The way of a key: the seed, splits and folds that made it, read back from the log of derivations."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import takewhile

import numpy as np

from keylint_audit.record.draws import LOST, UNSEEN, Step, Way
from keylint_audit.record.prints import Array
from keylint_audit.record.stacks import Stack

MAX_STEPS = 10_000
"""A longer way counts as lost."""
_MAX_CHOICES = 16


class Tree:
    """A row has a `child`, its `parent`, its `index` among the children, and a `site`. A seed is its own parent."""

    def __init__(self, rows: Mapping[str, Array], sites: Sequence[Step], is_whole: bool) -> None:
        self.rows, self.sites, self.is_whole = rows, sites, is_whole

    def way(self, key: int) -> Way:
        """From the seed, or from as far back as is known."""
        steps: list[Step] = []
        while len(rows := self._rows_of(key)) and len(steps) < MAX_STEPS:
            steps.append(self._step(rows[0]))
            if key == (key := int(self.rows["parent"][rows[0]])):
                break
        else:
            steps.append(UNSEEN if self.is_whole and not len(rows) else LOST)
        return tuple(reversed(steps))

    def ways(self, key: int, earlier: Stack, later: Stack) -> tuple[Way, Way]:
        """For a key that two stacks drew from: the step that made the last key that they had as one, and each's own."""
        first: list[Step] = []
        second: list[Step] = []
        common: Way = ()
        times, is_broadcast = 2, True
        while True:
            rows = self._rows_of(key)
            if not len(rows) or len(first) == MAX_STEPS:
                common = (UNSEEN if self.is_whole and not len(rows) else LOST,)
                break
            # The step below is at fault if it was taken more often than this one, or is a fold that was to tell
            # this one's copies apart, and did so for most.
            is_broadcast = is_broadcast and bool(self.rows["repeated"][rows[0]])
            is_fold = bool(second) and second[-1].function == "fold_in"
            if not is_broadcast and (len(rows) < times or (is_fold and len(rows) >= 2 * times)):
                common = (*(() if self.is_whole else (LOST,)), self._step(rows[0]))
                break
            times, choices = max(len(rows), 2), rows[:_MAX_CHOICES].tolist()
            one = self._nearest(choices, earlier)
            first.append(self._step(one))
            second.append(self._step(self._nearest([row for row in choices if row != one] or choices, later)))
            if key == (key := int(self.rows["parent"][one])):
                break
        for steps in (first, second) if second else ():
            # One step that both took is shown once.
            steps[-1] = replace(steps[-1], is_to_blame=steps is second or first[-1] == second[-1])
        return (*common, *reversed(first)), (*common, *reversed(second))

    @cached_property
    def seeds(self) -> list[tuple[Step, set[int]]]:
        """Each site that made keys from seeds, with those keys."""
        rows = np.flatnonzero(self.rows["child"] == self.rows["parent"])
        sites, keys = self.rows["site"][rows], self.rows["child"][rows]
        return [(self.sites[site], set(keys[sites == site].tolist())) for site in np.unique(sites)]

    @cached_property
    def _order(self) -> Array:
        return np.argsort(self.rows["child"])

    def _rows_of(self, key: int) -> Array:
        start, end = (self.rows["child"].searchsorted(np.uint64(key), side, self._order) for side in ("left", "right"))
        return np.sort(self._order[start:end])

    def _step(self, row: int) -> Step:
        return replace(self.sites[int(self.rows["site"][row])], index=int(self.rows["index"][row]))

    def _nearest(self, rows: list[int], draw: Stack) -> int:
        """The first of the derivations that have the most calls in common with a draw."""

        def in_common(row: int) -> int:
            pairs = zip(self.sites[self.rows["site"][row]].stack, draw, strict=False)
            return len(list(takewhile(lambda pair: pair[0] is pair[1], pairs)))

        return max(rows, key=in_common)
