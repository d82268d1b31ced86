"""Splicing edits into a file's own bytes, which keeps its encoding, BOM and line ends."""

import re
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from keylint.findings import Edit, Position
from keylint.fix.errors import FixError
from keylint.fix.notebook import find_cell_sources
from keylint.source.file import decode, is_notebook


def apply_edits(data: bytes, path: Path, edits: Sequence[Edit]) -> bytes:
    """`edits` are in order and do not overlap."""
    text, encoding = decode(data)
    try:
        if text.encode(encoding) != data:
            raise FixError(f"its bytes would not survive being written again as {encoding}")
        return (_splice_notebook if is_notebook(path) else splice)(text, edits).encode(encoding)
    except UnicodeEncodeError as error:
        raise FixError(f"the new text cannot be written as {encoding}") from error


def splice(text: str, edits: Sequence[Edit]) -> str:
    """New rows end as the row that they are put in does."""
    line_ends = list(re.finditer(r"\r\n?|\n", text))
    row_starts = [0, *(line_end.end() for line_end in line_ends)]

    def offset(position: Position) -> int:
        return row_starts[position.row - 1] + position.column - 1 if position.row <= len(row_starts) else len(text)

    parts, done = [], 0
    for edit in edits:
        line_end = line_ends[min(edit.location.row, len(line_ends)) - 1][0] if line_ends else "\n"
        parts += [text[done : offset(edit.location)], edit.content.replace("\n", line_end)]
        done = offset(edit.end_location)
    return "".join(parts) + text[done:]


def _splice_notebook(document: str, edits: Sequence[Edit]) -> str:
    sources = find_cell_sources(document)
    parts, done = [], 0
    for cell, cell_edits in groupby(edits, key=lambda edit: edit.cell):
        source = sources[cell or 1]
        parts += [document[done : source.start], source.rewritten(splice(source.code, list(cell_edits)))]
        done = source.end
    return "".join(parts) + document[done:]
