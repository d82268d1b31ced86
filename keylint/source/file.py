"""A file as the Python text to analyse, with the way back from offsets in that text to places in the file."""

import os
import re
import tokenize
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from keylint.findings import Edit, Place, Position
from keylint.source.errors import NotAnalysedError, UnreadableError
from keylint.source.lines import normalise_line_ends
from keylint.source.noqa import Comments, Directive, read_comments
from keylint.source.notebook import Cell, join_cells
from keylint.source.words import whole

MEGABYTE = 1_000_000
MAX_CODE_SIZE = 10 * MEGABYTE
MAX_NOTEBOOK_SIZE = 250 * MEGABYTE


@dataclass(frozen=True)
class Source:
    """`text` has no BOM, and "\\n" for every line end. `written` is the same, with a notebook's magics left in."""

    filename: str
    path: Path
    text: str
    written: str
    cells: tuple[Cell, ...] = ()

    @cached_property
    def is_notebook(self) -> bool:
        return is_notebook(self.path)

    @cached_property
    def comments(self) -> Comments:
        return read_comments(self.text)

    @cached_property
    def directives(self) -> list[Directive]:
        return list(self.comments.directives()) if self._mentions_noqa else []

    @cached_property
    def _row_starts(self) -> list[int]:
        return [0, *(line_end.end() for line_end in re.finditer("\n", self.text))]

    @cached_property
    def _mentions_noqa(self) -> bool:
        return "noqa" in self.text.lower()

    def place(self, start: int, end: int) -> Place:
        """The place of `text[start:end]`. In a notebook it is cut to the cell in which it starts."""
        cell = self._cell_at(start)
        low, high = (cell.start, cell.end - 1) if cell else (0, len(self.text))
        location, end_location = (self._position(min(max(offset, low), high), low) for offset in (start, end))
        return Place(self.filename, cell.number if cell else None, location, end_location)

    def edit(self, start: int, end: int, content: str) -> Edit:
        place = self.place(start, end)
        return Edit(place.cell, place.location, place.end_location, content)

    def offset(self, cell: int | None, position: Position) -> int:
        """The inverse of `place`. A row past the end gives the end of the text, or of the cell."""
        low, high = next(((c.start, c.end - 1) for c in self.cells if c.number == cell), (0, len(self.text)))
        row = self._row_index(low) + position.row - 1
        return min(self._row_starts[row] + position.column - 1, high) if row < len(self._row_starts) else high

    def row_text(self, cell: int | None, row: int) -> str:
        """A row as it was written, without its line end."""
        start = self.offset(cell, Position(row, 1))
        end = self.written.find("\n", start)
        return self.written[start : end if end >= 0 else None]

    def silences(self, code: str, offset: int) -> bool:
        """Whether a noqa comment, on the line at `offset` or for the whole file, covers the code."""
        return self._mentions_noqa and (self.comments.silence_file(code) or self.comments.silence_line(code, offset))

    def silences_everywhere(self, code: str) -> bool:
        return self._mentions_noqa and self.comments.silence_file(code)

    def hides(self, name: str) -> bool:
        """Whether a name occurs in code that is left out of `text`, such as a `%timeit` line or a broken cell."""
        uses = re.finditer(whole(name), self.written) if self.cells else ()
        return any(not self.text.startswith(name, use.start()) for use in uses)

    def _cell_at(self, offset: int) -> Cell | None:
        if not self.cells:
            return None
        return self.cells[bisect_right(self.cells, offset, key=lambda cell: cell.header) - 1]

    def _row_index(self, offset: int) -> int:
        return bisect_right(self._row_starts, offset) - 1

    def _position(self, offset: int, origin: int) -> Position:
        row = self._row_index(offset)
        return Position(row - self._row_index(origin) + 1, offset - self._row_starts[row] + 1)


def is_notebook(path: Path) -> bool:
    return path.suffix.lower() == ".ipynb"


def display_name(path: Path) -> str:
    """The name that findings carry: relative to the current folder, with `/`."""
    try:
        return Path(os.path.relpath(path)).as_posix()
    except ValueError:  # On another Windows drive.
        return path.as_posix()


def read_source(path: Path) -> Source:
    return source_from_bytes(read_bytes(path), path)


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            _check_size(os.fstat(file.fileno()).st_size, path)
            return read_stream(file, path)
    except OSError as error:
        raise UnreadableError(f"cannot read the file: {error.strerror}") from error


def read_stream(stream: BinaryIO, path: Path) -> bytes:
    """Read a stream that stands for `path`, stopping as soon as it is over the size limit."""
    data = bytearray()
    while chunk := stream.read(MEGABYTE):
        data += chunk
        _check_size(len(data), path)
    return bytes(data)


def source_from_bytes(data: bytes, path: Path) -> Source:
    return source_from_text(decode(data)[0], path)


def source_from_text(text: str, path: Path) -> Source:
    """`text` is what the file holds, so it is JSON if `path` names a notebook."""
    path, text = Path(os.path.abspath(path)), text.removeprefix("\ufeff")
    if is_notebook(path):
        source = Source(display_name(path), path, *join_cells(text))
    else:
        text = normalise_line_ends(text)
        source = Source(display_name(path), path, text, text)
    if len(source.text) > MAX_CODE_SIZE:
        raise NotAnalysedError(f"the code is over the limit of {MAX_CODE_SIZE // MEGABYTE} MB")
    return source


def decode(data: bytes) -> tuple[str, str]:
    """The text, with its own line ends, and the encoding that gives the same bytes back."""
    try:
        encoding, _ = tokenize.detect_encoding(iter(data.splitlines(keepends=True)).__next__)
        return data.decode(encoding), encoding
    except UnicodeDecodeError as error:
        row, byte = len(error.object[: error.start + 1].splitlines()), error.object[error.start]
        message = f"cannot decode the file: byte {byte:#04x} on line {row} is not valid {error.encoding}"
        raise UnreadableError(message) from error
    except (SyntaxError, LookupError, UnicodeError) as error:
        raise UnreadableError(f"cannot decode the file: {error}") from error


def _check_size(size: int, path: Path) -> None:
    limit = MAX_NOTEBOOK_SIZE if is_notebook(path) else MAX_CODE_SIZE
    if size > limit:
        raise NotAnalysedError(f"the file is over the limit of {limit // MEGABYTE} MB")
