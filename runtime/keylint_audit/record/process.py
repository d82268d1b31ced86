"""What one process drew, once it has ended, and how that is stored.

A file's contents are a line of JSON, with an entry for each process, and then each process's columns as little-endian
numbers. Keys are stored as their prints.
"""

import json
import linecache
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from keylint_audit.record import file
from keylint_audit.record.draws import Origin, Repeat, Sampler, Span, Step
from keylint_audit.record.ledger import CAPACITY, in_sample
from keylint_audit.record.prints import Array
from keylint_audit.record.stacks import COMPILED, FAN_OUT, Frame, Stack, interned
from keylint_audit.record.ways import Tree

_DRAWS = {"key": "<u8", "origin": "<i4", "step": "<u4"}
_DERIVATIONS = {"child": "<u8", "parent": "<u8", "site": "<i4", "index": "<u2"}


@dataclass(frozen=True)
class Facts:
    """What is plain data. One in `2**thinned` older keys was kept, and `host` is `None` in a job of one host."""

    pid: int
    started: float
    ended: float
    host: int | None
    draws: int
    cloned: int
    thinned: int
    unwatched: list[str]
    folder: str = ""
    """Where the run was started."""


@dataclass(frozen=True, eq=False)
class Process:
    facts: Facts
    origins: list[tuple[Origin, Span]]
    rows: dict[str, Array]
    """A `key`, an `origin` that drew from it, and the `step` of that origin at which it first did. Sorted by key."""
    tree: Tree
    """Only the earliest derivations, since a repeat across runs is shown by its first step."""
    repeats: list[Repeat] = field(default_factory=list)
    host_draws: list[Stack] = field(default_factory=list)
    lines: dict[Frame, str] = field(default_factory=dict)
    """The text of the user's lines, as it was."""
    record: Path | None = None
    """The file that it was read from, unless it belongs to this run."""

    @cached_property
    def has_fixed_keys(self) -> list[bool]:
        """For each origin, whether the second half of its steps brought no new key."""
        last = np.zeros(len(self.origins), np.uint32)
        np.maximum.at(last, self.rows["origin"], self.rows["step"])
        return [2 * (step + 1) <= span.steps for step, (_, span) in zip(last.tolist(), self.origins, strict=True)]


def within(processes: Sequence[Process], capacity: int = CAPACITY) -> list[Process]:
    """With smaller samples, until all together hold no more than one process may."""
    level, processes = 0, list(processes)
    while sum(len(process.rows["key"]) for process in processes) > capacity:
        level += 1
        for number, process in enumerate(processes):
            if len(process.rows["key"]) > capacity // len(processes):
                kept = in_sample(process.rows["key"], level)
                facts = replace(process.facts, thinned=max(process.facts.thinned, level))
                processes[number] = replace(process, facts=facts, rows={n: c[kept] for n, c in process.rows.items()})
    share = capacity // 4 // max(len(processes), 1)
    for number, process in enumerate(processes):
        if len((tree := process.tree).rows["child"]) > share:
            rows = {name: column[:share].copy() for name, column in tree.rows.items()}
            processes[number] = replace(process, tree=Tree(rows, tree.sites, is_whole=False))
    return processes


def stored(paths: Sequence[Path]) -> list[Process]:
    """The processes of these records. More than two full records are sampled."""
    processes: list[Process] = []
    for path in paths:
        processes = within([*processes, *(replace(each, record=path) for each in load(path))], 2 * CAPACITY)
    return processes


def save(path: Path, processes: Sequence[Process]) -> None:
    columns = (
        np.ascontiguousarray(rows[name], dtype).data.cast("B")
        for process in processes
        for rows, types in ((process.rows, _DRAWS), (process.tree.rows, _DERIVATIONS))
        for name, dtype in types.items()
    )
    file.write(path, [json.dumps(list(map(_entry, processes)), separators=(",", ":")).encode() + b"\n", *columns])


def load(path: Path) -> list[Process]:
    contents = file.read(path)
    offset = contents.find(b"\n") + 1

    def columns(types: dict[str, str], count: int) -> Iterator[tuple[str, Array]]:
        nonlocal offset
        for name, dtype in types.items():
            yield name, (column := np.frombuffer(contents, dtype, count, offset)).copy()
            offset += column.nbytes

    try:
        return [
            _process(entry, dict(columns(_DRAWS, entry["keys"])), dict(columns(_DERIVATIONS, entry["derivations"])))
            for entry in json.loads(contents[:offset])
        ]
    except (LookupError, TypeError, ValueError) as error:
        raise file.RecordError(path, f"the record is damaged: {error!r}") from error


def _entry(process: Process) -> dict[str, Any]:
    frames: dict[Frame, int] = {FAN_OUT: 0, COMPILED: 1}

    def stack(calls: Sequence[Frame]) -> list[int]:
        return [frames.setdefault(frame, len(frames)) for frame in calls]

    def plain(each: Origin | Step) -> dict[str, Any]:
        sampler = {"sampler": vars(each.sampler)} if isinstance(each, Origin) else {}
        return {**vars(each), "stack": stack(each.stack), **sampler}

    def repeat(each: Repeat) -> dict[str, Any]:
        ways = [list(map(plain, way)) for way in each.ways]
        return {**vars(each), "earlier": plain(each.earlier), "later": plain(each.later), "ways": ways}

    return {
        "facts": vars(process.facts),
        "keys": len(process.rows["key"]),
        "derivations": len(process.tree.rows["child"]),
        "is_whole": process.tree.is_whole,
        "origins": [(plain(origin), vars(span)) for origin, span in process.origins],
        "sites": list(map(plain, process.tree.sites)),
        "repeats": list(map(repeat, process.repeats)),
        "host_draws": list(map(stack, process.host_draws)),
        "frames": [{**vars(frame), "line": line_of(frame, process)} for frame in list(frames)[2:]],
    }


def line_of(frame: Frame, process: Process) -> str:
    if frame in process.lines or frame.owner != "user":
        return process.lines.get(frame, "")
    return code_of(linecache.getline(frame.path, frame.row))


def code_of(line: str) -> str:
    """Without any comment, since one that silences a finding is added after the record is made."""
    return line.partition("#")[0].strip()


def _process(entry: dict[str, Any], rows: dict[str, Array], derivations: dict[str, Array]) -> Process:
    lines = [each.pop("line") for each in entry["frames"]]
    frames = [FAN_OUT, COMPILED, *(interned(*vars(Frame(**each)).values()) for each in entry["frames"])]

    def stack(numbers: list[int]) -> Stack:
        return tuple(frames[number] for number in numbers)

    def origin(each: dict[str, Any]) -> Origin:
        return replace(Origin(**each), stack=stack(each["stack"]), sampler=Sampler(**each["sampler"]))

    def step(each: dict[str, Any]) -> Step:
        return replace(Step(**each), stack=stack(each["stack"]))

    def repeat(each: dict[str, Any]) -> Repeat:
        ways = tuple(tuple(map(step, way)) for way in each["ways"])
        return replace(Repeat(**each), earlier=origin(each["earlier"]), later=origin(each["later"]), ways=ways)

    for numbers, table in ((rows["origin"], entry["origins"]), (derivations["site"], entry["sites"])):
        if len(numbers) and not 0 <= numbers.min() <= numbers.max() < len(table):
            raise ValueError("a key has no place")
    return Process(
        Facts(**entry["facts"]),
        [(origin(each), Span(**span)) for each, span in entry["origins"]],
        rows,
        Tree(derivations, list(map(step, entry["sites"])), entry["is_whole"]),
        list(map(repeat, entry["repeats"])),
        list(map(stack, entry["host_draws"])),
        dict(zip(frames[2:], lines, strict=True)),
    )
