"""One row of source with its marks under it, lined up whatever the characters' widths."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from keylint.findings import Place
from keylint.report.text import Palette, visible

_MAX_SHOWN = 160
_LEAD_IN = 40


@dataclass(frozen=True)
class Mark:
    place: Place
    symbol: str
    style: str
    label: str


def marked_row(text: str, marks: Sequence[Mark], palette: Palette) -> list[str]:
    """The row, then a line for each mark. A mark that runs over several rows stops at the end of this one."""
    text = text.rstrip()
    first = min(mark.place.location.column for mark in marks) - 1
    low = max(first - _LEAD_IN, 0) if len(text) > _MAX_SHOWN else 0
    high = low + _MAX_SHOWN
    before, after = "..." if low else "", "..." if high < len(text) else ""
    lines = [before + _shown(text[low:high]) + after]
    for mark in marks:
        start, end = mark.place.location, mark.place.end_location
        left, right = min(start.column - 1, high), min(end.column - 1, high) if end.row == start.row else high
        underline = mark.symbol * max(width(text[left:right]), 1)
        label = palette.paint(mark.style, f"{underline} {visible(mark.label)}".rstrip())
        lines.append(" " * (len(before) + width(text[low:left])) + label)
    return lines


def _shown(text: str) -> str:
    return visible(text.replace("\t", "    "))


def width(text: str) -> int:
    spacing = (character for character in _shown(text) if not unicodedata.combining(character))
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in spacing)
