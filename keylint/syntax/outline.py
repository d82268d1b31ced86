"""Cut a module into its statements and its classes' members without parsing it, as parsing is most of the cost."""

import re
import unicodedata
from functools import partial

from keylint.source.errors import SourceError
from keylint.syntax import ir
from keylint.syntax.parse import PieceError, parse_piece

_FIRST_LINE = re.compile(r"^([ \t]*)\S", re.MULTILINE)
_FORM_FEED_BEFORE_CODE = re.compile(r"\f[ \t]*\S")
_CONTINUES = re.compile(r"[ \t]*(?:else|elif|except|finally)\b")
_HEAD = re.compile(r"[ \t]*(?:(?:async\s+)?(def|class)\s+([^\s(:\[]+)|(?:lazy[\s\\]+)?(import|from)\b)")


class _Outliner:
    def __init__(self, text: str, masked: str, damage: list[SourceError]) -> None:
        self.text, self.masked, self.damage = text, masked, damage
        self.rounded = masked.replace("[", "(").replace("{", "(").replace("]", ")").replace("}", ")")

    def is_whole(self, start: int, end: int) -> bool:
        """Whether a statement can end at `end`: its brackets are closed, and its line is not continued."""
        return self.depth(start, end) == 0 and not self.masked.endswith("\\\n", start, end)

    def depth(self, start: int, end: int) -> int:
        return self.rounded.count("(", start, end) - self.rounded.count(")", start, end)

    def line_starts(self, start: int, end: int, indentation: str) -> list[int]:
        """Where the logical lines with exactly this indentation start."""
        starts, depth, counted = [start], 0, start
        for match in re.compile(rf"\n{indentation}(?=[^\s)\]}}])").finditer(self.masked, start, end):
            line = match.start() + 1
            depth += self.depth(counted, line)
            counted = line
            if depth == 0 and self.masked[line - 2] != "\\":
                starts.append(line)
        if depth + self.depth(counted, end):
            raise PieceError("a bracket is not closed", counted)
        return starts

    def block(self, start: int, end: int) -> list[ir.Unit]:
        first = _FIRST_LINE.search(self.masked, start, end)
        if first is None:
            return []
        starts = self.line_starts(first.start(), end, first[1])
        starts = [starts[0], *(line for line in starts[1:] if not _CONTINUES.match(self.masked, line))]
        units, decorators = [], None
        for line, after in zip(starts, [*starts[1:], end], strict=True):
            if self.masked[line + len(first[1])] == "@" and after != end:
                decorators = line if decorators is None else decorators
            else:
                units.append(self.unit(line if decorators is None else decorators, line, after))
                decorators = None
        return units

    def unit(self, start: int, head: int, end: int) -> ir.Unit:
        load = partial(_load, self.damage, self.text, self.masked, start, end)
        match = _HEAD.match(self.masked, head)
        if match is None or (match[3] and ";" in self.masked[head:end]):
            return ir.Unit(start, end, "other", "", load)
        if match[3]:
            return ir.Unit(start, end, "import", "", load)
        name = unicodedata.normalize("NFKC", match[2])
        if match[1] == "def":
            return ir.Unit(start, end, "def", name, load)
        body = self.masked.index("\n", head) + 1
        while body < end and not self.is_whole(head, body):
            body = self.masked.index("\n", body) + 1
        if members := self.block(body, end):
            header = partial(_load, self.damage, self.text, self.masked, start, body, members)
            return ir.Unit(start, end, "class", name, header, members)
        whole = load()
        members = [member for node in whole if isinstance(node, ir.Class) for member in node.members]
        return ir.Unit(start, end, "class", name, lambda: whole, members)


def _load(
    damage: list[SourceError], text: str, masked: str, start: int, end: int, members: list[ir.Unit] | None = None
) -> list[ir.Node]:
    try:
        return parse_piece(text, masked, start, end, members)
    except SourceError as error:
        damage.append(error.with_traceback(None))
        return []


def outline(text: str, masked: str, damage: list[SourceError]) -> list[ir.Unit]:
    """The units of `text`, which ends in a line end. Raises PieceError where only a real parse can tell them.

    A unit that turns out not to parse is empty, and its error is added to `damage`.
    """
    if feed := _FORM_FEED_BEFORE_CODE.search(masked):
        raise PieceError("a form feed hides the indentation", feed.start())
    return _Outliner(text, masked.replace("\f", " "), damage).block(0, len(text))
