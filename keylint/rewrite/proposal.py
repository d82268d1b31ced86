"""A proposed fix, in offsets of the module's text."""

from dataclasses import dataclass

from keylint.findings import Applicability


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
