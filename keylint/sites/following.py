"""Keeping the rows around a site, and finding the site by them once its file has changed, as a diff would."""

import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from difflib import SequenceMatcher

from keylint.findings import Context, Place, Position
from keylint.sites.landmarks import Landmarks
from keylint.source.file import Source

_ROWS_AROUND = 5
_LONGEST_ROW = 300
# The most new rows among which a rewritten one is looked for.
_LONGEST_HUNK = 80
# How much must be left of the rows around a site that has left its function, and of the words of a rewritten row.
_SAME_ROWS, _SAME_WORDS = 0.75, 0.5
_ROW = re.compile(r"^[^\S\n]*\S.*$", re.MULTILINE)
_WORD = re.compile(r"\w+|\S")


@dataclass(frozen=True)
class _Word:
    row: int
    start: int
    end: int
    text: str


class Rows:
    """The rows of a source that are not blank."""

    def __init__(self, source: Source) -> None:
        self._source, self._landmarks = source, Landmarks(source.text)
        found = list(_ROW.finditer(source.text))
        self._starts = [row.start() for row in found]
        self._texts = [row[0][:_LONGEST_ROW] for row in found]
        self._bare = [text.strip() for text in self._texts]
        self._by_text: dict[tuple[str, str], list[int]] = {}
        self._spans: dict[str, range] = {}
        for index, start in enumerate(self._starts):
            scope = self._landmarks.scope(start)
            self._by_text.setdefault((scope, self._bare[index]), []).append(index)
            self._spans[scope] = range(self._spans[scope].start if scope in self._spans else index, index + 1)

    def context(self, place: Place) -> Context | None:
        index = self._index(place)
        if index < 0:
            return None
        before, after = (
            self._texts[max(index - _ROWS_AROUND, 0) : index],
            self._texts[index + 1 : index + 1 + _ROWS_AROUND],
        )
        return Context(self._scope(index), tuple(before), self._texts[index], tuple(after))

    def follow(self, place: Place, context: Context) -> Place | None:
        """Where a place of an earlier text is now. A row that was rewritten in place is the same site."""
        old, site = [*context.before, context.row, *context.after], len(context.before)
        bare = [text.strip() for text in old]
        alike, was = self._by_text.get((context.scope, bare[site]), []), self._index(place)
        for index in sorted(alike, key=lambda index: abs(index - was)):
            if self._bare[max(index - site, 0) : index - site + len(old)] == bare:
                return self._on_same_row(place, context, index)
        if span := self._spans.get(context.scope):
            around = range(max(span.start - site, 0), min(span.stop + len(context.after), len(self._bare)))
            # The rows around a function help to place a rewritten row, but mislead where functions have changed places.
            for rows in (span, around) if alike else (around, span):
                found, _ = self._by_diff(place, context, rows)
                if found and self._scope(self._index(found)) == context.scope:
                    return found
        found, kept = self._by_diff(place, context, range(len(self._bare)))
        return found if kept >= _SAME_ROWS * len(old) else None

    def _index(self, place: Place) -> int:
        return bisect_right(self._starts, self._source.offset(place.cell, place.location)) - 1

    def _scope(self, index: int) -> str:
        return self._landmarks.scope(self._starts[index])

    def _by_diff(self, place: Place, context: Context, rows: range) -> tuple[Place | None, int]:
        """The site among some rows, and how many of the old rows are among them."""
        old, site = [*context.before, context.row, *context.after], len(context.before)
        diff = SequenceMatcher(None, [text.strip() for text in old], self._bare[rows.start : rows.stop], autojunk=False)
        kept = sum(block.size for block in diff.get_matching_blocks())
        tag, first, end, new_first, new_end = next(hunk for hunk in diff.get_opcodes() if hunk[1] <= site < hunk[2])
        new = rows[new_first:new_end]
        if tag == "equal":
            return self._on_same_row(place, context, new[site - first]), kept
        hunk = new[-_LONGEST_HUNK:] if first == 0 and end < len(old) else new[:_LONGEST_HUNK]
        if word := self._by_words(old[first:end], site - first, place.location.column - 1, hunk):
            return self._source.place(self._starts[word.row] + word.start, self._starts[word.row] + word.end), kept
        if len(new) != end - first:
            return None, kept
        start, text = self._starts[new[site - first]], self._texts[new[site - first]]
        return self._source.place(start + _indentation(text), start + len(text.rstrip())), kept

    def _on_same_row(self, place: Place, context: Context, index: int) -> Place:
        shift = _indentation(self._texts[index]) - _indentation(context.row)
        start = self._starts[index] + max(place.location.column - 1 + shift, 0)
        moved = self._source.place(start, start)
        end = Position(
            moved.location.row + place.end_location.row - place.location.row, max(place.end_location.column + shift, 1)
        )
        return self._source.place(start, max(self._source.offset(moved.cell, end), start))

    def _by_words(self, old: list[str], row: int, column: int, hunk: range) -> _Word | None:
        """The word that has taken the site's place, in rows that were changed, split or joined."""
        before = [word for index, text in enumerate(old) for word in _words(index, text)]
        after = [word for index in hunk for word in _words(index, self._texts[index])]
        diff = SequenceMatcher(None, [word.text for word in before], [word.text for word in after], autojunk=False)
        pairs = {a + step: b + step for a, b, size in diff.get_matching_blocks() for step in range(size)}
        own = [index for index, word in enumerate(before) if word.row == row]
        kept = [index for index in own if index in pairs]
        if not kept or len(kept) < _SAME_WORDS * len(own):
            return None
        site = next((index for index in own if before[index].end > column), own[-1])
        if site in pairs:
            return after[pairs[site]]
        earlier = bisect_left(kept, site)
        anchor, step = (pairs[kept[earlier - 1]], 1) if earlier else (pairs[kept[0]], -1)
        beside = after[min(max(anchor + step, 0), len(after) - 1)]
        return beside if beside.row == after[anchor].row else after[anchor]


def _words(row: int, text: str) -> list[_Word]:
    return [_Word(row, *match.span(), match[0]) for match in _WORD.finditer(text.replace("'", '"'))]


def _indentation(text: str) -> int:
    return len(text) - len(text.lstrip())
