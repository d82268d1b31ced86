"""The keys that two processes both drew from, and what kind of repeat that is."""

import os
import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from keylint_audit.record.draws import Origin, Span
from keylint_audit.record.ledger import MAX_PARTNERS
from keylint_audit.record.prints import Array, find
from keylint_audit.record.process import Process, line_of
from keylint_audit.record.stacks import FAN_OUT, Frame, calls, users_first
from keylint_audit.reporting.causes import fork

Kind = Literal["replay", "process", "sweep", "set-up", "overlap"]
MAX_LAYERS = 100
"""A loop with more steps than this is not taken for one that makes the weights of layers."""
_ASIDE = re.compile(r"(?:^|_)(?:init(?:iali[sz]e)?|eval(?:uate|uation)?|val(?:id|idate|idation)?|test)(?:_|$)")
_TRAINS = re.compile(r"(?:^|_)(?:train|fit)")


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
    def span(self) -> Span:
        return self.process.origins[self.number][1]


@dataclass(frozen=True)
class Match:
    """Two origins drew from `keys` equal keys. `key` is the first that the later one drew from."""

    earlier: Side
    later: Side
    key: int
    keys: int

    @property
    def lead(self) -> int | None:
        """How many steps sooner the later one drew it. The sampler stands for the place, whose code may be a copy."""
        is_alike = self.earlier.origin.sampler.name == self.later.origin.sampler.name
        return self.earlier.step - self.later.step if is_alike else None

    @property
    def is_concurrent(self) -> bool:
        first, second = self.earlier.process.facts, self.later.process.facts
        return first.started < second.ended and second.started < first.ended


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
        is_open = np.ones(len(later.rows["key"]), bool)
        matches = [match for earlier in others for match in _matches(earlier, later, is_open, places)]
        overlaps = list(filter(_overlaps, matches))
        replayed = {match.later.number for match in matches if match.lead == 0}
        yield from ((match, _kind(match, overlaps, replayed)) for match in matches)


def _line(frame: Frame, process: Process) -> Hashable:
    """The same in another checkout, and after edits to other lines."""
    return os.path.basename(frame.path), frame.function, line_of(frame, process)


def _place(origin: Origin, process: Process) -> Hashable:
    return origin.sampler.name, _line(users_first(calls(origin.stack)[::-1]), process)


def _matches(earlier: Process, later: Process, is_open: Array, places: dict[Process, Array]) -> Iterator[Match]:
    """Among the later rows that are still open, which are so no longer once they have a match."""
    keys, origins = earlier.rows["key"], earlier.rows["origin"]
    first = find(keys, later.rows["key"])
    if earlier.facts.host != later.facts.host:
        first[np.array([origin.sampler.is_global for origin, _ in later.origins], bool)[later.rows["origin"]]] = -1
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
        yield Match(one, other, int(keys[first[row]]), count)


def _kind(match: Match, overlaps: list[Match], replayed: set[int]) -> Kind:
    """The later origins that are `replayed` keep step with an earlier one."""
    if _is_set_up(match, replayed):
        return "set-up"
    if any(match is overlap or _follows(match, overlap) for overlap in overlaps):
        return "overlap"
    if match.lead != 0:
        return "sweep"
    first, second = match.earlier.process, match.later.process
    return "process" if match.is_concurrent or not first.record or first.facts.host != second.facts.host else "replay"


def _is_set_up(match: Match, replayed: set[int]) -> bool:
    """Whether the runs may share it on purpose, as they do initial weights, a data set or an evaluation."""
    earlier, later = match.earlier, match.later
    if later.origin.sampler.initialiser:
        return True
    if later.origin.sampler.method == "permutation" and earlier.process.facts.host != later.process.facts.host:
        return True  # Hosts must agree on the order of the data that they divide.
    loops = [(number, *each) for number, each in enumerate(later.process.origins) if each[1].steps > 1]
    if not loops and not earlier.process.record and later.process.facts.host is None:
        return False  # A worker that has no loop to prepare for draws its result.
    if earlier.span.steps == 1 and (later.span.steps == 1 or match.lead == 0):
        return True
    if match.lead != 0:
        return False
    if earlier.process.has_fixed_keys[earlier.number] or later.process.has_fixed_keys[later.number]:
        return True  # It repeats within one run too. That is KEY601, unless it is marked as meant.
    if earlier.span.steps != later.span.steps:
        return False
    return _is_named_aside(later.origin) or any(
        _is_beside(later.span, span, number in replayed)
        and origin.subkey is None
        and _are_ordered(later.origin, origin)
        and not (_is_named_aside(origin) or later.process.has_fixed_keys[number])
        for number, origin, span in loops
    )


def _is_named_aside(origin: Origin) -> bool:
    """The innermost function that tells by its name decides, since `train` may call `evaluate`."""
    names = (frame.function for frame in calls(origin.stack)[::-1] if frame.owner != "python")
    name = next((name for name in names if _ASIDE.search(name) or _TRAINS.search(name)), "train")
    return origin.sampler.initialiser or not _TRAINS.search(name)


def _is_beside(loop: Span, training: Span, is_replayed: bool) -> bool:
    """Whether a loop takes no turns with another, which is more likely the one that trains."""
    is_before, is_shorter = loop.last <= training.first, loop.steps <= training.steps
    if is_replayed:
        return is_before and is_shorter and loop.steps <= MAX_LAYERS
    outside = max(loop.first - training.first, 0) + max(training.last - loop.last, 0)
    return is_before or (is_shorter and outside >= training.steps)


def _overlaps(match: Match) -> bool:
    """Whether the later run took up one seed's stream part of the way through, as it does from a checkpoint."""
    earlier, later = match.earlier, match.later
    is_sampled = earlier.process.facts.thinned or later.process.facts.thinned
    if match.is_concurrent or (match.lead or 0) <= 0:
        return False
    if not (earlier.reaches_end or later.reaches_end or is_sampled):
        return False
    if not (root := later.process.tree.way(match.key)[0]).stack:
        return True  # It did not make the key from a seed, so it restored it.
    before, after = _seeds(earlier.process), _seeds(later.process)
    agree = [keys == before[line] for line, keys in after.items() if len(keys) == len(before.get(line, ())) == 1]
    # With a new seed in each step, the next run of a sweep overlaps too. It is as long as the one before.
    if len(after[tuple(_line(frame, later.process) for frame in root.stack)]) > 1:
        return bool(agree) and all(agree) and earlier.span.steps != later.span.steps
    return all(agree)


def _follows(match: Match, overlap: Match) -> bool:
    """Whether it is part of the same steps after a checkpoint."""
    if match.lead is None or match.is_concurrent:
        return False
    if match.earlier.process is not overlap.earlier.process:  # Another resume from that checkpoint got further.
        return match.later.number == overlap.later.number
    skipped, steps = overlap.lead or 0, overlap.earlier.span.steps
    if match.earlier.span.steps < steps and skipped * (match.earlier.span.steps - 1) < steps:
        return True  # It draws so seldom, as an epoch's shuffle does, that the checkpoint lies within its first step.
    # A place that first drew after the checkpoint, as an evaluation may, comes that much sooner in the resumed run.
    sooner = match.earlier.span.first - overlap.earlier.span.first - match.later.span.first + overlap.later.span.first
    return sooner >= skipped and _are_ordered(match.later.origin, overlap.later.origin)


def _are_ordered(one: Origin, other: Origin) -> bool:
    """The draws of one compiled loop are recorded in no order."""
    return FAN_OUT not in one.stack[: fork(one.stack, other.stack)]


def _seeds(process: Process) -> dict[Hashable, set[int]]:
    seeds: dict[Hashable, set[int]] = {}
    for site, keys in process.tree.seeds:
        seeds.setdefault(tuple(_line(frame, process) for frame in site.stack), set()).update(keys)
    return seeds
