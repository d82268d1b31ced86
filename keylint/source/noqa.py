"""Reading `# noqa` and `# keylint: noqa` comments."""

import re
from bisect import bisect_left
from dataclasses import dataclass

from keylint.source.lines import Line, lines

_CODE = r"(?:[A-Z]+[0-9]+|KEY)(?![\w-])"
_DIRECTIVE = rf"noqa\b(?:(?P<colon>\s*:)(?:\s*(?P<codes>{_CODE}(?:[,\s]+{_CODE})*))?)?"
LINE_DIRECTIVE = re.compile(rf"#\s*{_DIRECTIVE}", re.IGNORECASE)
_FILE_DIRECTIVE = re.compile(rf"#\s*keylint\s*:\s*{_DIRECTIVE}", re.IGNORECASE)


@dataclass(frozen=True)
class Comments:
    """The suppressions in a text. As in flake8, a listed code covers every code that starts with it."""

    text: str
    lines: tuple[Line, ...]
    file_prefixes: tuple[str, ...]

    def line_at(self, offset: int) -> Line:
        return self.lines[bisect_left(self.lines, min(offset, len(self.text)), key=lambda line: line.end)]

    def silence_file(self, code: str) -> bool:
        return code.startswith(self.file_prefixes)

    def silence_line(self, code: str, offset: int) -> bool:
        line = self.line_at(offset)
        directives = LINE_DIRECTIVE.finditer(self.text, line.comment, line.end)
        return any(code.startswith(_prefixes(directive)) for directive in directives)


def read_comments(text: str) -> Comments:
    every_line = tuple(lines(text))
    file_prefixes: list[str] = []
    for line in every_line:
        directive = _FILE_DIRECTIVE.match(text, line.comment, line.end)
        if directive and not text[line.start : line.comment].strip():
            file_prefixes += _prefixes(directive)
    return Comments(text, every_line, tuple(file_prefixes))


def _prefixes(directive: re.Match[str]) -> tuple[str, ...]:
    if not directive["colon"]:
        return ("",)
    return tuple(re.findall(r"\w+", (directive["codes"] or "").upper()))
