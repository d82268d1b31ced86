"""A proposed fix, in offsets of the module's text."""

from dataclasses import dataclass

from keylint.findings import Applicability, Fix
from keylint.source.file import Source


@dataclass(frozen=True, order=True)
class Change:
    start: int
    end: int
    text: str


@dataclass(frozen=True)
class Proposal:
    applicability: Applicability
    message: str
    changes: tuple[Change, ...]

    def as_fix(self, source: Source) -> Fix:
        return Fix(self.applicability, self.message, tuple(source.edit(c.start, c.end, c.text) for c in self.changes))
