"""Blank out strings and comments, so that plain searches see code alone."""

import re
from weakref import WeakKeyDictionary

from keylint.source.file import Source

# Each alternative starts with a plain character, which lets the search leap to the next of them.
STRING_OR_COMMENT = re.compile(
    r"""
    \#[^\n]*
    | " "" [^"\\]* (?: (?: \\. | "(?!"") ) [^"\\]* )* "{3}
    | ' '' [^'\\]* (?: (?: \\. | '(?!'') ) [^'\\]* )* '{3}
    | " [^"\\\n]* (?: \\. [^"\\\n]* )* "?
    | ' [^'\\\n]* (?: \\. [^'\\\n]* )* '?
    """,
    re.VERBOSE | re.DOTALL,
)
_HAS_FIELDS = re.compile(r"(?<=\b[ft])|(?<=\b(?:r[ft]|[ft]r))", re.IGNORECASE)
_FIELD = re.compile(r"(?<=\{)[\w. ,+*-]+")
_IN_LITERAL = re.compile(r"""\\[^{}]|\{\{|[{}"'\n]""")
_IN_FIELD = re.compile(r"""[][(){}:#"']""")
_MASKED: WeakKeyDictionary[Source, str] = WeakKeyDictionary()


def masked_text(source: Source) -> str:
    """The file's masked text, with a line end added."""
    return _MASKED.get(source) or _MASKED.setdefault(source, mask(source.text + "\n"))


def mask(text: str) -> str:
    """`text` at the same length, with comments as spaces and strings as `"` runs that keep f-string fields' names."""
    parts, end = [], 0
    while match := STRING_OR_COMMENT.search(text, end):
        start = match.start()
        parts.append(text[end:start])
        if text[start] == "#":
            end = match.end()
            parts.append(" " * (end - start))
        elif _HAS_FIELDS.match(text, start):
            end = _end_with_fields(text, match)
            blanked = '"' * (end - start)
            for field in _FIELD.finditer(text[start:end]):
                blanked = blanked[: field.start()] + field[0] + blanked[field.end() :]
            parts.append(blanked)
        else:
            end = match.end()
            parts.append('"' * (end - start))
    return "".join(parts) + text[end:]


def _end_with_fields(text: str, match: re.Match[str]) -> int:
    """Where an f-string ends. Since Python 3.12, its fields may hold its own quotes, comments and line ends."""
    if match[0].count("{") == match[0].count("}"):
        return match.end()
    quote = match[0][:3] if match[0].startswith(('"""', "'''")) else match[0][0]
    return _skip_literal(text, match.start() + len(quote), quote) or match.end()


def _skip_literal(text: str, position: int | None, closer: str) -> int | None:
    """The offset after the `closer` of an f-string or of a format specification. None if there is none."""
    while position and (token := _IN_LITERAL.search(text, position)):
        if text.startswith(closer, token.start()):
            return token.start() + len(closer)
        if token[0] == "\n" and closer in ("'", '"'):
            break
        position = _skip_field(text, token.end()) if token[0] == "{" else token.end()
    return None


def _skip_field(text: str, position: int) -> int | None:
    depth = 0
    while token := _IN_FIELD.search(text, position):
        position = token.end()
        if inner := STRING_OR_COMMENT.match(text, token.start()):
            has_fields = token[0] != "#" and _HAS_FIELDS.match(text, token.start())
            position = _end_with_fields(text, inner) if has_fields else inner.end()
        elif depth == 0 and token[0] in "}:":
            return position if token[0] == "}" else _skip_literal(text, position, "}")
        elif token[0] != ":":
            depth += 1 if token[0] in "([{" else -1
    return None
