"""What the runtime is asked, and what it answers."""

from dataclasses import dataclass
from typing import Literal

Verdict = Literal["confirmed", "conditional", "refuted", "inconclusive"]
ClaimKind = Literal[
    "two uses",
    "repeated use",
    "stale carry",
    "shared use",
    "equal derivations",
    "used key escapes",
    "same key in each call",
    "captured key",
    "frozen host value",
    "constant key",
    "frozen state",
    "colliding seeds",
    "value out of range",
    "key differs by process",
    "stream restarts",
    "key equal on all processes",
    "seed has no effect",
    "key arithmetic",
    "key words",
    "key array",
    "generator lost",
    "typed key as data",
    "batched generator",
]

MAX_MEMORY = 2**30


@dataclass(frozen=True)
class Document:
    """Python text that stands for the file at `path`. A notebook's `cells` are pairs of a number and a first row."""

    path: str
    name: str
    text: str
    cells: tuple[tuple[int, int], ...] = ()


@dataclass(frozen=True)
class Site:
    """A place in a document's text, counted from 1."""

    path: str
    row: int
    column: int = 1


@dataclass(frozen=True)
class Claim:
    """A finding, without its wording: the kind of fault and its sites."""

    kind: ClaimKind
    primary: Site
    related: tuple[Site, ...]
    documents: tuple[Document, ...]

    @property
    def sites(self) -> tuple[Site, ...]:
        return self.primary, *self.related


@dataclass(frozen=True)
class Outcome:
    """A verdict with its witness or reason. If confirmed, `script` holds statements that show the fault on JAX."""

    verdict: Verdict
    detail: str
    script: tuple[str, ...] = ()


def as_comment(text: str) -> str:
    """A user's text with whatever could end a comment in a script spelled out."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)
