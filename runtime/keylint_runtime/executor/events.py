"""The record of a run: what happened to which values, and by which calls and passes it was reached."""

from dataclasses import dataclass
from typing import Any, Literal

from keylint_runtime.claims import Site
from keylint_runtime.executor.project import File

# "pass" and "leaf" repeat in Python. "traced pass", "lane", "device" and "traced call" replay one trace.
StepKind = Literal["site", "pass", "leaf", "call", "traced pass", "lane", "device", "traced call"]
TRACED: tuple[StepKind, ...] = ("traced pass", "lane", "device", "traced call")

EventKind = Literal[
    "draw",
    "split",
    "handoff",
    "unseen",
    "escape",
    "seed",
    "fold",
    "take",
    "index",
    "host",
    "global",
    "arithmetic",
    "word",
    "buffer axis",
    "array",
    "wrap",
    "convert",
]


@dataclass(frozen=True, slots=True)
class Settings:
    """The options of JAX that decide what a key is."""

    x64: bool = False
    partitionable: bool = True
    impl: str = "threefry2x32"


@dataclass(frozen=True, slots=True)
class Step:
    """One execution of an expression on rows `first` to `last`, or repetition `index` of a loop or transform there."""

    file: File
    first: int
    last: int
    serial: int
    kind: StepKind = "site"
    index: int = 0

    def touches(self, site: Site) -> bool:
        return self.first <= site.row <= self.last and self.file.path == site.path


Path = tuple[Step, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Event:
    """`name` is the function or operator. A "handoff" gives `values` to a callee that is not run."""

    kind: EventKind
    name: str
    values: tuple[Any, ...]
    path: Path
    details: Any
    settings: Settings


@dataclass(frozen=True, slots=True)
class Assumption:
    """Something that was taken for granted after `moment` events.

    One that counts only `between` two uses cannot undo a fault that lies wholly before or after it. One with a
    `within` counts only for a claim with a site on those rows.
    """

    moment: int
    text: str
    between: bool = False
    within: Step | None = None


def touches(path: Path, *sites: Site) -> bool:
    for site in sites:
        for step in path:
            if step.touches(site):
                return True
    return False


def parting(first: Path, second: Path) -> int | None:
    """The depth at which two paths go different ways."""
    return next((depth for depth, (a, b) in enumerate(zip(first, second, strict=False)) if a != b), None)


def repeats(first: Path, second: Path) -> Step | None:
    """The loop or transform in two repetitions of which the paths lie, if that is where they part."""
    depth = parting(first, second)
    return second[depth] if depth is not None and first[depth].serial == second[depth].serial else None
