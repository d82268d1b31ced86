"""The keys that were drawn from, and the repeats among them.

A draw only appends its key to a log. Equal keys are found by sorting, when the log is full or the run is over.
"""

from collections.abc import Iterator
from threading import Lock

import numpy as np

from keylint_audit.record.draws import Origin, Repeat, Span, Step
from keylint_audit.record.lineage import Lineage
from keylint_audit.record.log import Log
from keylint_audit.record.prints import GOLDEN_RATIO, Array, Generator, doubled, mixed, run_starts
from keylint_audit.record.stacks import Stack
from keylint_audit.record.ways import Tree

CAPACITY = 2**21
"""Rows in the log of draws. Once it is full, a sample of the older keys is kept in at most a quarter of them."""
FIRST_LANES = 64
"""Past the cap, these lanes of each draw are still logged whole, so that a key that all lanes share always shows."""
MAX_PARTNERS = 8
"""A draw is paired with this many other origins of its key, the nearest before it."""


class Ledger:
    def __init__(self, capacity: int = CAPACITY) -> None:
        self.draws = 0
        self.cloned = 0
        """Draws that repeated a key as a clone allowed."""
        self.thinned = 0
        """One in `2**thinned` of the older keys is kept."""
        self._log = Log(capacity, key=np.uint64, rest=np.uint64, origin=np.int32, step=np.uint32, times=np.int64)
        self._settled = 0
        self._lineage = Lineage(2 * capacity)
        self._numbers: dict[tuple[Origin, Generator], int] = {}
        self._origins: list[tuple[Origin, Generator]] = []
        self._spans: list[Span] = []
        self._clock = 0
        self._ranks: list[tuple[int, int, int]] = []
        self._callers: dict[Stack, int] = {}
        self._repeats: dict[tuple[int, int], Repeat] = {}
        self._lock = Lock()

    def number(self, origin: Origin, generator: Generator, caller: Stack, serial: int) -> int:
        """Origins are ranked by the call that ran them and then by `serial`, since compiled code keeps no order."""
        with self._lock:
            number = self._numbers.setdefault((origin, generator), len(self._origins))
            if number == len(self._origins):
                self._origins.append((origin, generator))
                self._spans.append(Span(generator.name, self._clock))
                self._ranks.append((self._callers.setdefault(caller, len(self._callers)), serial, origin.device or 0))
            return number

    def draw(self, number: int, words: Array, times: Array | int, shape: str = "") -> None:
        """`words` has a key for each execution and lane, and `times` says how often each was drawn from."""
        origin, generator = self._origins[number]
        keys, rest = generator.prints(words)
        wanted = None if isinstance(times, int) else times > 0
        with self._lock:
            span = self._spans[number]
            steps = np.arange(span.steps, span.steps + len(keys)).repeat(keys.shape[1])
            span.steps += len(keys)
            span.last = self._clock = self._clock + len(keys)
            if origin.subkey is None:
                count = times * keys.size if isinstance(times, int) else int(times.sum())
                before, digest = span.tallies.get(shape, (0, 0))
                digest += int((mixed(keys) * np.asarray(times, np.uint64)).sum())
                span.tallies[shape] = before + count, digest % 2**64
                self.draws += count
            if self.thinned and keys.shape[1] > FIRST_LANES:
                sample = in_sample(keys, self.thinned)
                sample[:, :FIRST_LANES] = True
                wanted = sample if wanted is None else wanted & sample
            rows = slice(None) if wanted is None else np.flatnonzero(wanted)
            keys = keys.ravel()[rows]
            rest, times = (value if isinstance(value, int) else value.ravel()[rows] for value in (rest, times))
            self._append(self._log, len(keys), key=keys, rest=rest, origin=number, step=steps[rows], times=times)

    def derive(
        self, site: Step, generator: Generator, parents: Array, children: Array, repeated: bool, whole: bool
    ) -> None:
        """`parents` has a key for each execution and lane, and `children` a row of keys for each of those.

        Only clones need the `whole` of it. To tell how a repeat came about, the first lanes are enough.
        """
        if not whole:
            parents, children = parents[:, :FIRST_LANES], children[:, :FIRST_LANES, :FIRST_LANES]
        child = generator.prints(children)[0].ravel()
        parent = generator.prints(parents)[0].repeat(children.shape[2])
        index = np.arange(len(child)) % children.shape[2]
        with self._lock:
            log, number = self._lineage.derivations, self._lineage.sites.setdefault(site, len(self._lineage.sites))
            self._append(log, len(child), child=child, parent=parent, repeated=repeated, site=number, index=index)

    def clone(self, generator: Generator, words: Array, times: int) -> None:
        keys = generator.prints(words)[0].ravel()
        with self._lock:
            self._append(self._lineage.clones, len(keys), key=keys, times=times)

    def forget_draws(self) -> None:
        """Compare no later draw with an earlier one."""
        with self._lock:
            self._settle(self._log.size)
            self._log.size = self._settled = 0

    def repeats(self) -> list[Repeat]:
        """In the order of their later draws, and then of their earlier ones."""
        with self._lock:
            self._settle(self._log.size)
            pairs = sorted(self._repeats, key=lambda pair: (self._ranks[pair[1]], self._ranks[pair[0]]))
            return [self._repeats[pair] for pair in pairs]

    def contents(self) -> tuple[list[tuple[Origin, Span]], dict[str, Array], Tree]:
        """The origins, the keys that were given to samplers in their order, and the first derivations."""
        with self._lock:
            self._settle(self._log.size)
            given = np.array([origin.subkey is None for origin, _ in self._origins], bool)
            rows = np.argsort(self._log["key"])
            rows = rows[given[self._log["origin"]][rows]]
            origins = [(origin, span) for (origin, _), span in zip(self._origins, self._spans, strict=True)]
            columns = {name: self._log[name][rows] for name in ("key", "origin", "step")}
            return origins, columns, self._lineage.tree(self._log.capacity // 8)

    def _append(self, log: Log, rows: int, **values: Array | int) -> None:
        if rows > self._log.capacity // 8:
            for half in (slice(rows // 2), slice(rows // 2, rows)):
                part = {name: value if isinstance(value, int) else value[half] for name, value in values.items()}
                self._append(log, len(range(rows)[half]), **part)
            return
        if not log.has_room(rows):
            self._make_room()
        log.append(rows, **values)

    def _make_room(self) -> None:
        log = self._log
        # The latest draws wait for the next turn, since a clone that allows them may still be on its way.
        self._settle(log.size - (log.size - self._settled) // 16)
        self._lineage.shorten()
        if self._settled > log.capacity // 2:
            keys = log["key"][: self._settled]
            while np.count_nonzero(sample := in_sample(keys, self.thinned)) > log.capacity // 4:
                self.thinned += 1
            self._keep(sample)

    def _keep(self, settled: Array) -> None:
        self._log.keep(np.append(np.flatnonzero(settled), np.arange(len(settled), self._log.size)))
        self._settled = int(np.count_nonzero(settled))

    def _settle(self, end: int) -> None:
        """Note the repeats among the first `end` rows, and leave one row for each key and origin."""
        log, settled = self._log, self._settled
        if end == settled:
            return
        self._settled = end
        suspects = log["times"][:end] > 1
        suspects[doubled(log["key"][:end])] = True
        rows = np.flatnonzero(suspects)
        if not len(rows):
            return
        ranks = np.argsort(sorted(range(len(self._ranks)), key=self._ranks.__getitem__))
        rows = rows[np.lexsort((ranks[log["origin"][rows]], log["key"][rows]))]
        starts = run_starts(log["key"][rows], log["origin"][rows])
        totals = np.add.reduceat(log["times"][rows], starts)
        old = np.add.reduceat(log["times"][rows] * (rows < settled), starts)
        self._note(rows[starts], old, totals - old)
        log.write("times", rows[starts], totals)
        kept = np.ones(end, bool)
        kept[rows] = False
        kept[rows[starts]] = True
        self._keep(kept)

    def _note(self, rows: Array, old: Array, new: Array) -> None:
        """`rows` are sorted by key, one for each of its origins, with the draws that were and were not settled."""
        keys, origins = self._log["key"][rows], self._log["origin"][rows].astype(np.int64)
        starts = run_starts(keys)
        group = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(rows)))
        drawn = np.cumsum(new)
        drawn += (np.add.reduceat(old, starts) - (drawn - new)[starts])[group]
        blamed = np.clip(drawn - 1 - self._lineage.allowance(keys), 0, new)
        whole = np.array([origin.subkey is None for origin, _ in self._origins])[origins]
        self.cloned += int((np.clip(drawn - 1, 0, new) - blamed)[whole].sum())
        own = np.minimum(blamed, old + new - 1)
        found: list[tuple[tuple[int, int], int, int]] = []
        for earlier, later, times in _pairs(group, old, own, blamed - own):
            # A pair's example is its first in the log, where the first lanes have their derivations.
            order = np.argsort(rows[later])
            earlier, later, times = earlier[order], later[order], times[order]
            codes = origins[earlier] * len(self._origins) + origins[later]
            _, first, index = np.unique(codes, return_index=True, return_inverse=True)
            for example, total in zip(first, np.bincount(index, times), strict=True):
                pair = int(origins[earlier[example]]), int(origins[later[example]])
                found.append((pair, int(rows[later[example]]), int(total)))
        self._count(found)

    def _count(self, found: list[tuple[tuple[int, int], int, int]]) -> None:
        """Each entry has a pair of origins, a row with a key that they shared, and how often they shared one."""
        examples = {pair: row for pair, row, _ in found if pair not in self._repeats}
        if examples:
            log, rows, tree = self._log, list(examples.values()), self._lineage.tree()
            for pair, row, source in zip(examples, rows, self._lineage.sources(log["key"][rows]), strict=True):
                (earlier, _), (later, generator) = self._origins[pair[0]], self._origins[pair[1]]
                key = generator.key(int(log["key"][row]), int(log["rest"][row]))
                ways = tree.ways(int(log["key"][row]), earlier.stack, later.stack)
                self._repeats[pair] = Repeat(earlier, later, key, int(source), ways)
        for pair, _, times in found:
            self._repeats[pair].times += times


def in_sample(keys: Array, thinned: int) -> Array:
    """Sampling by a key's own bits keeps either all of its draws or none."""
    return keys * GOLDEN_RATIO <= np.uint64(2**64 - 1 >> thinned)


def _pairs(group: Array, old: Array, own: Array, others: Array) -> Iterator[tuple[Array, Array, Array]]:
    """Earlier rows, later rows and counts: of origins that repeated themselves, then of those that repeated another."""
    rows = np.flatnonzero(own)
    yield rows, rows, own[rows]
    rows = np.flatnonzero(others)
    for distance in range(1, MAX_PARTNERS + 1):
        for step in (-distance, distance):
            later = rows[(rows + step >= 0) & (rows + step < len(group))]
            # An origin of a higher rank is the earlier one if it drew from this key before the last settling.
            later = later[(group[later + step] == group[later]) & ((step < 0) | (old[later + step] > 0))]
            if len(later):
                yield later + step, later, others[later]
