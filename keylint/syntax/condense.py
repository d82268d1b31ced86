"""Leave out what libcst would build nodes for in vain. The lowering finds its positions in the original text."""

from keylint.syntax.mask import STRING_OR_COMMENT

DOCSTRING = '""'
"""Stands for a triple-quoted string that has its lines to itself."""
_TRIPLE_QUOTES = ('"""', "'''")


def condense(text: str, masked: str, start: int, end: int) -> str:
    """The stretch without comments, blank lines, the contents of docstrings, or line ends inside brackets."""
    if masked.find("\\", start, end) >= 0:  # A blank line after a backslash ends the statement.
        return text[start:end]
    parts: list[str] = []
    depth = 0
    for line in masked[start:end].replace("[", "(").replace("{", "(").replace("]", ")").replace("}", ")").split("\n"):
        if code := line.strip():
            stop = start + len(line.rstrip())
            first = stop - len(code)
            if not depth:
                parts += "\n", text[start:first]
            string = text.startswith(_TRIPLE_QUOTES, first) and STRING_OR_COMMENT.match(text, first)
            parts += DOCSTRING if string and string.end() == stop else text[first:stop], " "
            depth += code.count("(") - code.count(")")
        start += len(line) + 1
    return "".join(parts[1:]) + "\n"
