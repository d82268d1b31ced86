"""Blank the units of a half-typed text that do not parse, so that the others can be checked where they stand.

The outline that the analysis uses trusts brackets and quotes, and those are just what is open while someone types.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from keylint.source.errors import SourceError
from keylint.source.file import Source
from keylint.source.lines import lines
from keylint.syntax.parse import check_syntax

_CODE_ROW = re.compile(r"^([ \t]*)(?=[^\s#])", re.MULTILINE)
_CODE = re.compile(r"^[ \t]*[^\s#].*", re.MULTILINE)
_GOES_ON = re.compile(r"[)\]}]|(?:else|elif|except|finally)\b")
# CPython counts these from the start of what it was given, which here is not the start of the file.
_ROW_IN_MESSAGE = re.compile(r" \(detected at line \d+\)| on line \d+")
_DEFINITION = re.compile(r"(?:async[ \t]+)?(def|class)[ \t]+(\w+)")


@dataclass(frozen=True)
class Hole:
    """A unit that was blanked. `name` is that of the function or class, if it was one."""

    start: int
    code: str
    name: str
    error: SourceError

    @property
    def end(self) -> int:
        return self.start + len(self.code)


@dataclass(frozen=True)
class Salvaged:
    source: Source
    holes: tuple[Hole, ...] = ()


def salvage(source: Source) -> Salvaged:
    text = source.text
    holes: list[Hole] = []
    for start, end in [(cell.header, cell.end) for cell in source.cells] or [(0, len(text))]:
        if _error(text, start, end):
            holes += _holes(text[:end], start, end)
    for hole in holes:
        # A row that is only a comment stays, since it may silence the whole file.
        blanked = _CODE.sub(lambda row: " " * len(row[0]), hole.code)
        text = text[: hole.start] + blanked + text[hole.end :]
    return Salvaged(replace(source, text=text), tuple(holes))


def _holes(text: str, start: int, end: int, margin: str = "") -> Iterator[Hole]:
    """Those of a module, or of the class body that is indented by `margin`."""
    while row := _CODE_ROW.search(text, start, end):
        head = _past_decorators(text, row, end)
        start = _end_by_brackets(text, head, end)
        error = _error(text, row.start(), start, margin)
        if error:
            start = _end_by_indentation(text, head, end)
            error = _error(text, row.start(), start, margin)
        if error:
            definition = _DEFINITION.match(text, head.end())
            is_class = definition is not None and definition[1] == "class" and row[1] == margin
            inner = _holes_in_class(text, row.start(), head, start) if is_class else []
            yield from inner or [
                Hole(row.start(), text[row.start() : start], definition[2] if definition else "", error)
            ]


def _holes_in_class(text: str, start: int, head: re.Match[str], end: int) -> list[Hole]:
    """There are none if the class cannot be kept, because its header is broken or no member is left."""
    body = next((line.end for line in lines(text, head.start()) if line.open_brackets <= 0), end)
    first = _CODE_ROW.search(text, body, end)
    if first is None or _error(f"{text[start:body]}\n{first[1]}pass", 0, None, head[1]):
        return []
    holes = list(_holes(text, body, end, first[1]))
    kept = zip([body, *(hole.end for hole in holes)], [*(hole.start for hole in holes), end], strict=True)
    return holes if any(_CODE_ROW.search(text, *stretch) for stretch in kept) else []


def _past_decorators(text: str, row: re.Match[str], end: int) -> re.Match[str]:
    while text.startswith("@", row.end()):
        following = _CODE_ROW.search(text, _end_by_indentation(text, row, end), end)
        if following is None or following[1] != row[1]:
            break
        if not (text.startswith("@", following.end()) or _DEFINITION.match(text, following.end())):
            break
        row = following
    return row


def _end_by_brackets(text: str, head: re.Match[str], end: int) -> int:
    """Where the unit ends if its brackets and strings are closed. No bracket is open at the next definition."""
    for line in lines(text, head.start()):
        if line.end + 1 >= end:
            break
        row = _CODE_ROW.match(text, line.end + 1)
        if row and _starts_unit(row, head) and (line.open_brackets <= 0 or _DEFINITION.match(text, row.end())):
            return row.start()
    return end


def _end_by_indentation(text: str, head: re.Match[str], end: int) -> int:
    return next((row.start() for row in _CODE_ROW.finditer(text, head.end() + 1, end) if _starts_unit(row, head)), end)


def _starts_unit(row: re.Match[str], head: re.Match[str]) -> bool:
    return len(row[1]) <= len(head[1]) and not _GOES_ON.match(row.string, row.end())


def _error(text: str, start: int, end: int | None, margin: str = "") -> SourceError | None:
    """Why a stretch is not valid as a part of a block that is indented by `margin`."""
    opening = f"if 1:\n{margin}pass\n" if margin else ""
    code = text[start:end]
    try:
        check_syntax(opening + code)
    except SourceError as error:
        offset = min(max(error.offset - len(opening), 0), max(len(code.rstrip()) - 1, 0))
        return type(error)(_ROW_IN_MESSAGE.sub("", error.message), start + offset)
    return None
