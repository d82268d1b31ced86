"""Names for a module's units that stay the same when other units are edited, added or removed."""

import hashlib
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from keylint.syntax import ir


class Addresses:
    """A function is known by its name, so its body may change. Any other statement is known by its text, and a class by
    its header and its members' addresses. So whoever holds a unit that kept its address has seen only a body change.
    """

    def __init__(self, text: str, masked: str, units: list[ir.Unit]) -> None:
        self._text, self._masked = text, masked
        self._units: dict[str, ir.Unit] = {}
        self._add(units, "")
        self._addresses = {unit: address for address, unit in self._units.items()}
        self._leaves = [unit for unit in self._addresses if unit.kind != "class"]
        self._starts = [unit.start for unit in self._leaves]

    def _add(self, units: list[ir.Unit], holder: str) -> None:
        seen: Counter[str] = Counter()
        for unit in units:
            seen[name := self._name(unit)] += 1
            address = f"{holder}{name} {seen[name]}"
            self._units[address] = unit
            self._add(unit.members, address + ".")

    def _name(self, unit: ir.Unit) -> str:
        if unit.kind == "def":
            return unit.name
        own = self._code(unit.start, unit.members[0].start if unit.members else unit.end)
        return "#" + _digest([own, *map(self._name, unit.members)])

    def _code(self, start: int, end: int) -> str:
        """Without the comments and blank lines before the next unit."""
        return self._text[start : start + len(self._masked[start:end].rstrip())]

    def within(self, start: int, end: int) -> Iterator[str]:
        """The units, other than classes, that overlap a stretch of the text."""
        near = self._leaves[max(bisect_right(self._starts, start) - 1, 0) : bisect_left(self._starts, end)]
        return (self._addresses[unit] for unit in near if unit.end > start)

    def digest(self, addresses: Iterable[str]) -> str:
        """It changes with the text of these units, and with their order."""
        units = sorted((self._units[address] for address in addresses), key=lambda unit: unit.start)
        return _digest(part for unit in units for part in (self._addresses[unit], self._code(unit.start, unit.end)))

    def of(self, piece: ir.Unit | ir.Node) -> list[Any]:
        """A unit's address. What lies inside one also has its offsets there. Raises LookupError."""
        if isinstance(piece, ir.Unit) and piece in self._addresses:
            return [self._addresses[piece]]
        address = list(self.within(piece.start, piece.start + 1))[0]  # noqa: RUF015
        start = self._units[address].start
        inner = [piece.kind, piece.name] if isinstance(piece, ir.Unit) else []
        return [address, piece.start - start, piece.end - start, *inner]

    def piece(self, address: str, *inner: Any) -> ir.Unit | ir.Node:
        """The inverse of `of`, but that what lies inside a unit is left unparsed. Raises LookupError."""
        unit = self._units[address]
        if not inner:
            return unit
        start, end = unit.start + inner[0], unit.start + inner[1]
        return ir.Unit(start, end, inner[2], inner[3], list) if inner[2:] else ir.Node(start, end)


def _digest(parts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="backslashreplace")).hexdigest()[:16]
