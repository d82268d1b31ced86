"""The keys that two processes both drew from, and what kind of repeat that is."""

import os
import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from keylint_audit.record.draws import Origin
from keylint_audit.record.ledger import MAX_PARTNERS
from keylint_audit.record.prints import Array, find
from keylint_audit.record.process import Process, line_of
from keylint_audit.record.stacks import FAN_OUT, Frame, calls, users_first
from keylint_audit.reporting.causes import fork

Kind = Literal["replay", "process", "sweep", "set-up", "overlap"]
_INITIALISES = re.compile(r"(?:^|_)init(?:iali[sz]e)?(?:_|$)")


@dataclass(frozen=True)
class Side:
    """One origin's part in a match. `step` is that of the example key."""

    process: Process
    number: int
    step: int
    reaches_end: bool

    @property
    def origin(self) -> Origin:
        return self.process.origins[self.number][0]

    @property
    def steps(self) -> int:
        return self.process.origins[self.number][1].steps


@dataclass(frozen=True)
class Match:
    """Two origins drew from `keys` equal keys. `key` is the first that the later one drew from."""

    earlier: Side
    later: Side
    is_one_place: bool
    key: int
    keys: int

    @property
    def is_in_step(self) -> bool:
        return self.is_one_place and self.earlier.step == self.later.step


def compare(processes: Sequence[Process]) -> Iterator[tuple[Match, Kind]]:
    """Each draw is matched with the first process that made it. If some belong to this run, only theirs are judged."""
    ordered = sorted(processes, key=lambda process: (process.record is None, process.facts.started))
    has_run = any(process.record is None for process in ordered)
    numbers: dict[Hashable, int] = {}
    places = {
        each: np.array([numbers.setdefault(_place(origin, each), len(numbers)) for origin, _ in each.origins], np.int32)
        for each in ordered
    }
    for index, later in enumerate(ordered):
        others = [each for each in ordered[:index] if not later.record or each.record != later.record]
        if not others or (has_run and later.record):
            continue
        is_open = np.array([not origin.sampler.is_global for origin, _ in later.origins], bool)[later.rows["origin"]]
        matches = [match for earlier in others for match in _matches(earlier, later, is_open, places)]
        resumed: set[int] = set()
        replayed = {match.later.number for match in matches if match.is_in_step}
        for match in matches:
            yield match, (kind := _kind(match, resumed, replayed))
            if kind == "overlap":
                resumed.add(match.later.number)


def _line(frame: Frame, process: Process) -> Hashable:
    """The same in another checkout, and after edits to other lines."""
    return os.path.basename(frame.path), frame.function, line_of(frame, process)


def _place(origin: Origin, process: Process) -> Hashable:
    return origin.sampler.name, _line(users_first(calls(origin.stack)[::-1]), process)


def _matches(earlier: Process, later: Process, is_open: Array, places: dict[Process, Array]) -> Iterator[Match]:
    """Among the later rows that are still open, which are so no longer once they have a match."""
    keys, origins = earlier.rows["key"], earlier.rows["origin"]
    first = find(keys, later.rows["key"])
    second = np.flatnonzero(is_open & (first >= 0))
    first, is_open[second] = first[second], False
    # Where several origins drew from the key, the same place is the best match.
    wanted = places[later][later.rows["origin"][second]]
    astray = np.flatnonzero(places[earlier][origins[first]] != wanted)
    for _ in range(MAX_PARTNERS):
        astray = astray[first[astray] + 1 < len(keys)]
        astray = astray[keys[first[astray] + 1] == keys[first[astray]]]
        first[astray] += 1
        astray = astray[places[earlier][origins[first[astray]]] != wanted[astray]]
    codes = origins[first].astype(np.int64) * len(later.origins) + later.rows["origin"][second]
    pairs = np.unique(codes)
    group = np.searchsorted(pairs, codes)
    steps = earlier.rows["step"][first], later.rows["step"][second]
    ends, start = np.zeros((2, len(pairs)), np.uint32), np.full(len(pairs), 2**32 - 1, np.uint32)
    for end, column in zip(ends, steps, strict=True):
        np.maximum.at(end, group, column)
    np.minimum.at(start, group, steps[1])
    examples = np.zeros(len(pairs), np.intp)
    rows = np.flatnonzero(steps[1] == start[group])
    examples[group[rows]] = rows
    for pair, row, last, count in zip(pairs.tolist(), examples, ends.T, np.bincount(group).tolist(), strict=True):
        parts = zip((earlier, later), divmod(pair, len(later.origins)), steps, last.tolist(), strict=True)
        one, other = (Side(each, n, int(at[row]), end + 1 == each.origins[n][1].steps) for each, n, at, end in parts)
        is_one_place = places[earlier][one.number] == places[later][other.number]
        yield Match(one, other, bool(is_one_place), int(keys[first[row]]), count)


def _kind(match: Match, resumed: set[int], replayed: set[int]) -> Kind:
    """The later origins that are `resumed` overlap an earlier run's end, and the `replayed` keep step with one."""
    first, second = match.earlier.process, match.later.process
    at_once = first.facts.started < second.facts.ended and second.facts.started < first.facts.ended
    if _is_set_up(match, replayed):
        return "set-up"
    if not at_once and (_overlaps(match) or (match.is_one_place and match.later.number in resumed)):
        return "overlap"
    if not match.is_in_step:
        return "sweep"
    return "process" if at_once or not first.record or first.facts.host != second.facts.host else "replay"


def _is_set_up(match: Match, replayed: set[int]) -> bool:
    earlier, later = match.earlier, match.later
    if later.origin.sampler.initialiser:
        return True
    loops = [(number, *each) for number, each in enumerate(later.process.origins) if each[1].steps > 1]
    if not loops and not earlier.process.record and later.process.facts.host is None:
        return False  # A worker that has no loop to prepare for draws its result.
    if earlier.steps == 1 and (later.steps == 1 or match.is_in_step):
        return True
    if not match.is_in_step or earlier.steps != later.steps:
        return False
    named = (frame.function for frame in calls(later.origin.stack)[::-1] if not frame.function.startswith("<"))
    if _INITIALISES.search(next(named, "")):
        return True
    # A loop over layers is over before the loop that trains begins, which is longer or has new keys.
    stack, end = later.origin.stack, later.process.origins[later.number][1].last
    return any(
        span.first >= end
        and (span.steps >= later.steps or number not in replayed)
        and origin.subkey is None
        and FAN_OUT not in stack[: fork(stack, origin.stack)]  # The draws of one compiled loop come in no order.
        for number, origin, span in loops
    )


def _overlaps(match: Match) -> bool:
    """Whether the later run took up one seed's stream part of the way through, as it does from a checkpoint."""
    earlier, later = match.earlier, match.later
    is_sampled = earlier.process.facts.thinned or later.process.facts.thinned
    if not match.is_one_place or earlier.step <= later.step:
        return False
    if not (earlier.reaches_end or later.reaches_end or is_sampled):
        return False
    if not (root := later.process.tree.way(match.key)[0]).stack:
        return True  # It did not make the key from a seed, so it restored it.
    before, after = _seeds(earlier.process), _seeds(later.process)
    agree = [keys == before[line] for line, keys in after.items() if len(keys) == len(before.get(line, ())) == 1]
    # With a new seed in each step, the next run of a sweep overlaps too. It is as long as the one before.
    if len(after[tuple(_line(frame, later.process) for frame in root.stack)]) > 1:
        return bool(agree) and all(agree) and earlier.steps != later.steps
    return all(agree)


def _seeds(process: Process) -> dict[Hashable, set[int]]:
    seeds: dict[Hashable, set[int]] = {}
    for site, keys in process.tree.seeds:
        seeds.setdefault(tuple(_line(frame, process) for frame in site.stack), set()).update(keys)
    return seeds
