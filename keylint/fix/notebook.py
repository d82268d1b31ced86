"""Rewriting a cell's source inside a notebook's JSON text. Dumping the whole document again would reformat it."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

_DECODER = json.JSONDecoder()
_PUNCTUATION = re.compile(r"[\s,:]*")


@dataclass(frozen=True)
class CellSource:
    """The value of a cell's `source`, a string or a list of lines, as it is spelled from `start` to `end`."""

    start: int
    end: int
    spelling: str

    @property
    def code(self) -> str:
        return "".join(json.loads(self.spelling))

    def rewritten(self, code: str) -> str:
        """JSON for new code, laid out like the old. A line that did not change keeps its spelling."""
        old, escape = self.spelling, self.spelling.isascii()
        if not old.startswith("["):
            return json.dumps(code, ensure_ascii=escape)
        spans = list(_values(old, 0)) or [(1, 1)]
        spellings = {json.loads(old[start:end]): old[start:end] for start, end in spans if start < end}
        opening, closing = old[: spans[0][0]], old[spans[-1][1] :]
        comma = old[spans[0][1] : spans[1][0]] if len(spans) > 1 else "," + opening[1:]
        lines = (spellings.get(line) or json.dumps(line, ensure_ascii=escape) for line in re.findall(r".*\n|.+", code))
        return opening + comma.join(lines) + closing


def find_cell_sources(document: str) -> dict[int, CellSource]:
    """The cells of a valid notebook, by number."""
    cells, _ = _members(document, document.index("{"))["cells"]
    spans = (_members(document, cell).get("source") for cell, _ in _values(document, cells))
    return {number: CellSource(*span, document[slice(*span)]) for number, span in enumerate(spans, 1) if span}


def _values(document: str, opening: int) -> Iterator[tuple[int, int]]:
    """The span of each item of the array, or each name and value of the object, that opens at an offset."""
    end = opening + 1
    while (gap := _PUNCTUATION.match(document, end)) and document[gap.end()] not in "]}":
        _, end = _DECODER.raw_decode(document, gap.end())
        yield gap.end(), end


def _members(document: str, opening: int) -> dict[str, tuple[int, int]]:
    spans = list(_values(document, opening))
    return {json.loads(document[slice(*name)]): value for name, value in zip(spans[::2], spans[1::2], strict=True)}
