"""Blank out strings and comments, so that plain searches see code alone."""

import re

# Each alternative starts with a plain character, which lets the search leap to the next of them.
_STRING_OR_COMMENT = re.compile(
    r"""
    \#[^\n]*
    | " "" (?: [^"\\]++ | \\. | "(?!"") )*+ "{3}
    | ' '' (?: [^'\\]++ | \\. | '(?!'') )*+ '{3}
    | " (?: [^"\\\n]++ | \\. )*+ "
    | ' (?: [^'\\\n]++ | \\. )*+ '
    """,
    re.VERBOSE | re.DOTALL,
)
_FIELD = re.compile(r"(?<=\{)[\w. ,+*-]+")


def mask(text: str) -> str:
    """`text` at the same length, with comments as spaces and strings as `"` runs that keep f-string fields' names."""

    def blank(match: re.Match[str]) -> str:
        start, end = match.span()
        if text[start] == "#":
            return " " * (end - start)
        blanked = '"' * (end - start)
        if "f" in text[max(start - 2, 0) : start].lower():
            for field in _FIELD.finditer(match[0]):
                blanked = blanked[: field.start()] + field[0] + blanked[field.end() :]
        return blanked

    return _STRING_OR_COMMENT.sub(blank, text)
