"""Reading `# noqa` comments, for a line or for a whole file."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass

from keylint.source.lines import Line, lines

_CODE = r"(?:[A-Z]+[0-9]+|KEY)(?![\w-])"
_DIRECTIVE = rf"noqa\b(?:(?P<colon>\s*:)(?:\s*(?P<codes>{_CODE}(?:[,\s]+{_CODE})*))?)?"
LINE_DIRECTIVE = re.compile(rf"#\s*{_DIRECTIVE}", re.IGNORECASE)
_FILE_DIRECTIVE = re.compile(rf"#\s*(?:keylint\s*:|flake8\s*[:=])\s*{_DIRECTIVE}", re.IGNORECASE)
_AS_FLAKE8_READS = re.compile(r"# noqa\b(?::\s?(?P<codes>(?:[A-Z]+[0-9]+[,\s]*)+))?", re.IGNORECASE)
_CLOSING_BRACKET = re.compile(r"[ \t]*[)\]}]")


@dataclass(frozen=True)
class Directive:
    """A `noqa` that lists codes, as they are written. It ends with the last of them."""

    line: Line
    start: int
    codes_start: int
    end: int
    codes: tuple[str, ...]
    is_for_file: bool


@dataclass(frozen=True)
class Comments:
    """The suppressions in a text. As in flake8, a listed code covers every code that starts with it."""

    text: str
    lines: tuple[Line, ...]
    file_prefixes: tuple[str, ...]

    def line_at(self, offset: int) -> Line:
        return self.lines[self._index_at(offset)]

    def lines_covering(self, offset: int) -> list[Line]:
        """The lines on which a comment with codes silences a finding at `offset`."""
        index = self._index_at(offset)
        return [self.lines[index], *self._closing(index)]

    def directives(self) -> Iterator[Directive]:
        for line in self.lines:
            for_file = _file_directive(self.text, line)
            for match in filter(None, (for_file, *LINE_DIRECTIVE.finditer(self.text, line.comment, line.end))):
                if codes := tuple(re.findall(r"\w+", match["codes"] or "")):
                    yield Directive(line, match.start(), match.start("codes"), match.end(), codes, match is for_file)

    def silence_file(self, code: str) -> bool:
        return code.startswith(self.file_prefixes)

    def silence_line(self, code: str, offset: int) -> bool:
        index = self._index_at(offset)
        # A formatter that wraps a line leaves its comment after the closing bracket. One that lists no code may be
        # meant for that row alone.
        wrapped = (prefix for line in self._closing(index) for prefix in self._listed(line) if prefix)
        return code.startswith((*self._listed(self.lines[index]), *wrapped)) or self.silence_in_flake8(code, offset)

    def silence_in_flake8(self, code: str, offset: int) -> bool:
        """flake8 reads only the first directive, minds its spaces and case, and takes free text for "every code"."""
        line = self.line_at(offset)
        directive = _AS_FLAKE8_READS.search(self.text, line.comment, line.end)
        if not directive:
            return False
        return not directive["codes"] or code.startswith(tuple(re.findall(r"\w+", directive["codes"])))

    def _index_at(self, offset: int) -> int:
        return bisect_left(self.lines, min(offset, len(self.text)), key=lambda line: line.end)

    def _listed(self, line: Line) -> Iterator[str]:
        for directive in LINE_DIRECTIVE.finditer(self.text, line.comment, line.end):
            yield from _prefixes(directive)

    def _closing(self, index: int) -> Iterator[Line]:
        """The later lines that start by closing a bracket which is open at the end of this one."""
        depth = self.lines[index].open_brackets
        while depth > 0 and index + 1 < len(self.lines):
            before, line = self.lines[index], self.lines[index + 1]
            if before.open_brackets == depth and _CLOSING_BRACKET.match(self.text, line.start):
                yield line
            depth, index = min(depth, line.open_brackets), index + 1


def read_comments(text: str) -> Comments:
    every_line = tuple(lines(text))
    file_prefixes: list[str] = []
    for line in every_line:
        if directive := _file_directive(text, line):
            file_prefixes += _prefixes(directive)
    return Comments(text, every_line, tuple(file_prefixes))


def _file_directive(text: str, line: Line) -> re.Match[str] | None:
    directive = _FILE_DIRECTIVE.match(text, line.comment, line.end)
    return directive if directive and not text[line.start : line.comment].strip() else None


def _prefixes(directive: re.Match[str]) -> tuple[str, ...]:
    if not directive["colon"]:
        return ("",)
    return tuple(re.findall(r"\w+", (directive["codes"] or "").upper()))
