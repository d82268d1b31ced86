"""A key as an argument of a call."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from keylint.migration.walk.access_paths import AccessPath
from keylint.migration.walk.graph import Resume
from keylint.semantic.points_to.values import Bindings, Given
from keylint.syntax import ir


class Slot(NamedTuple):
    """Where among the arguments the key is. If it `is_open`, that may be any later position, or any keyword."""

    position: int | None = None
    keyword: str | None = None
    is_open: bool = False

    def shifted(self, by: int) -> Slot:
        return self if self.position is None else self._replace(position=max(self.position + by, 0))

    def is_at(self, position: int | None, *keywords: str) -> bool:
        if self.position is None:
            return self.keyword in keywords or (self.is_open and bool(keywords))
        return position is not None and (position == self.position or (self.is_open and position > self.position))


@dataclass(frozen=True, slots=True)
class Handing:
    """A key is handed to a call at `node`. `given` is all the arguments, unless a library makes the call."""

    node: ir.Node
    slot: Slot
    path: AccessPath
    resume: Resume
    given: Given | None = None
    bindings: Bindings = ()
    """The context of what is `given`."""

    def onward(self, slot: Slot, path: AccessPath | None = None, resume: Resume | None = None) -> Handing:
        """The key as a library hands it to a function."""
        return Handing(self.node, slot, path or self.path, resume or self.resume)

    def argument(self, position: int | None, *keywords: str) -> ir.Node | None:
        return ir.argument(self.given or (), position, *keywords)


def ignore(_: AccessPath) -> None:
    """Nothing is done with the result."""
