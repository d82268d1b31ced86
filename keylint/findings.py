"""What a check returns: findings, with their places, fixes and verdicts."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal

Severity = Literal["note", "warning", "error"]
Applicability = Literal["safe", "unsafe"]
Verdict = Literal["confirmed", "conditional", "refuted", "inconclusive"]


@dataclass(frozen=True, order=True)
class Position:
    """A row and a column, both from 1. Columns count characters."""

    row: int
    column: int


@dataclass(frozen=True)
class Context:
    """The row of a place, the rows around it that are not blank, and the definitions that hold it."""

    scope: str
    before: tuple[str, ...]
    row: str
    after: tuple[str, ...]


@dataclass(frozen=True)
class Place:
    """A stretch of a file, with its end excluded. In a notebook, rows count within `cell`, which starts at 1.

    Only a place that is stored has a `context`. It tells of the text as it was then.
    """

    filename: str
    cell: int | None
    location: Position
    end_location: Position
    context: Context | None = field(default=None, kw_only=True, repr=False)


@dataclass(frozen=True)
class Related(Place):
    """Another site of a finding's fault."""

    message: str


Lineage = tuple[tuple[Related, ...], ...]
"""Two ways, each from where two keys were one to a use. A step's message says in a few words what happens there."""


@dataclass(frozen=True)
class Edit:
    """Text to put in place of a stretch of the finding's own file. Line ends in `content` are always "\\n"."""

    cell: int | None
    location: Position
    end_location: Position
    content: str


@dataclass(frozen=True)
class Fix:
    """Edits that go together. Two fixes may share an edit, such as an import, which is then made once."""

    applicability: Applicability
    message: str
    edits: tuple[Edit, ...]


@dataclass(frozen=True)
class Confirmation:
    """What happened when the finding's snippet was executed."""

    verdict: Verdict
    detail: str


@dataclass(frozen=True)
class Finding(Place):
    """One fault. `label` is the few words that stand under its place in a source excerpt.

    `fingerprint` stays the same when rows move or the file is reformatted.
    """

    code: str
    name: str
    severity: Severity
    message: str
    help: str
    label: str = ""
    related: tuple[Related, ...] = ()
    fix: Fix | None = None
    confirmation: Confirmation | None = None
    fingerprint: str = ""
    lineage: Lineage | None = None

    def with_sites(self, move: Callable[[Related], Related | None]) -> "Finding":
        """A related site that `move` finds gone is dropped. A lineage is of use only whole."""
        ways = [list(map(move, way)) for way in self.lineage or ()]
        lineage = tuple(tuple(filter(None, way)) for way in ways) if ways and all(map(all, ways)) else None
        return replace(self, related=tuple(filter(None, map(move, self.related))), lineage=lineage)
