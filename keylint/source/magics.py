"""Turning an IPython cell into plain Python of the same length, so that every row and column holds."""

import re

from keylint.source.lines import lines

_CELL_MAGIC = re.compile(r"(?:[ \t]*+(?:#.*)?\n)*+[ \t]*%%(\w+)")
_PYTHON_CELL_MAGICS = {"capture", "debug", "ipytest", "prun", "time", "timeit"}

_REST = r"(?:\\\n|.)*"
_TARGETS = r"[\w.,*()\[\] \t]++=[ \t]*+"
_COMPOUND = r"(?:for|while|if|with|try|def|class|async)\b"
_AUTOMAGICS = "cat|cd|conda|cp|env|load_ext|ls|matplotlib|mkdir|mv|pip|rm|run|timeit"
# `%time` runs its statement once, as if it stood alone. `%timeit` repeats one on purpose, so it is hidden.
_TIMED = re.compile(rf"[ \t]*+(?P<targets>{_TARGETS})?(?P<magic>%time[ \t]++)(?!{_COMPOUND})(?=[\w(\[])")
_ESCAPE = re.compile(
    rf"""[ \t]*+ (?:
        (?:{_TARGETS})? (?P<escape> [%!]{_REST} )
      | (?P<help> [?/,;]{_REST} | [\w.*\[\]]++ \?\?? [ \t]* $ )
      | (?P<automagic> (?:{_AUTOMAGICS}) [ ]++ (?!(?:if|in|is|and|or|not)\b) (?:[\w~"']|[-./]\S) {_REST} )
    )""",
    re.VERBOSE | re.MULTILINE,
)


def blank(text: str) -> str:
    return re.sub(r"[^\n]", " ", text)


def as_python(cell: str) -> str:
    """Put `0`, which is valid as a statement and as a value, in place of each magic, shell escape and help request."""
    magic = _CELL_MAGIC.match(cell)
    if magic and magic[1] not in _PYTHON_CELL_MAGICS:
        return blank(cell)
    parts, start = [], 0
    while start < len(cell):
        if timed := _TIMED.match(cell, start):
            stand_in = "" if timed["targets"] else "0;"
            end = _statement_end(cell, timed.end())
            parts += [cell[start : timed.start("magic")], stand_in.ljust(len(timed["magic"])), cell[timed.end() : end]]
        elif escape := _ESCAPE.match(cell, start):
            hidden, end = escape.start(escape.lastgroup or 0), escape.end() + 1
            parts += [cell[start:hidden], "0", blank(cell[hidden + 1 : end])]
        else:
            end = _statement_end(cell, start)
            parts.append(cell[start:end])
        start = end
    return "".join(parts)


def _statement_end(cell: str, start: int) -> int:
    return next((line.end + 1 for line in lines(cell, start) if line.open_brackets <= 0), len(cell))
