"""Just enough lexing to tell where a line of Python ends and where its comment starts.

`tokenize` would do, but it is slow, and it stops at syntax that is broken or newer than the running Python.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_TOKEN = re.compile(
    r"""
      "{3} [^"\\]* (?: (?: \\. | "(?!"") ) [^"\\]* )* (?:"{3})?
    | '{3} [^'\\]* (?: (?: \\. | '(?!'') ) [^'\\]* )* (?:'{3})?
    | " [^"\\\n]* (?: \\. [^"\\\n]* )* "?
    | ' [^'\\\n]* (?: \\. [^'\\\n]* )* '?
    | \\\n
    | (?P<comment> \#[^\n]* )
    | (?P<open> [(\[{] )
    | (?P<close> [)\]}] )
    | (?P<end> \n | \Z )
    """,
    re.VERBOSE | re.DOTALL,
)
_LINE_END = re.compile(r"\r\n?")


@dataclass(frozen=True)
class Line:
    """Rows that share one comment, because a backslash or a long string joins them. `end` excludes the line end."""

    start: int
    comment: int
    end: int
    open_brackets: int


def normalise_line_ends(text: str) -> str:
    return _LINE_END.sub("\n", text)


def lines(text: str, start: int = 0) -> Iterator[Line]:
    """The lines from `start` on. A line without a comment has `comment == end`."""
    comment, depth = None, 0
    for token in _TOKEN.finditer(text, start):
        match token.lastgroup:
            case "comment":
                comment = token.start()
            case "open":
                depth += 1
            case "close":
                depth -= 1
            case "end":
                yield Line(start, token.start() if comment is None else comment, token.start(), depth)
                start, comment = token.end(), None
