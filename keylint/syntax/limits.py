"""Refuse code that is nested deeply enough to overflow the parser's stack, before the parser sees it."""

import re

from keylint.source.errors import NotAnalysedError

MAX_BRACKET_DEPTH = 100
MAX_CHAIN = 3_000

_TOKEN = re.compile(r"""[(\[{]|[)\]}]|[,;\n]|\\\n|[-+*/%@&|^~<>.]|\b(?:and|or|not|if|lambda|await|for)\b|"+""")
_STRING = re.compile('""*')
_NOT_BRACKETS = bytes(set(range(256)) - set(b"()[]{}"))
_ROUND = bytes.maketrans(b"[]{}", b"()()")
_NOT_OPERATORS = bytes(set(range(256)) - set(b"([{-+*/%@&|^~<>."))
_ARM = re.compile(r"^([ \t]*)(el)?if\b", re.MULTILINE)


def check_nesting(masked: str, start: int, end: int) -> None:
    """Raise NotAnalysedError if this stretch of masked text passes a limit."""
    if _may_nest_deeply(masked[start:end]) or _may_chain_far(masked[start:end]):
        _check_expressions(masked, start, end)
    if masked.count("elif", start, end) > MAX_CHAIN:
        _check_arms(masked, start, end)


def check_long_lines(masked: str) -> None:
    """Apply the limits to the lines that could pass one by themselves, which is cheap enough for a whole file."""
    start = 0
    for length in map(len, masked.split("\n")):
        if length > 2 * MAX_BRACKET_DEPTH:
            check_nesting(masked, start, start + length)
        start += length + 1


def _may_nest_deeply(code: str) -> bool:
    if len(code) <= MAX_BRACKET_DEPTH:
        return False
    brackets, depth = code.encode("ascii", "ignore").translate(_ROUND, _NOT_BRACKETS), 0
    while b"()" in brackets and depth <= MAX_BRACKET_DEPTH:
        brackets, depth = brackets.replace(b"()", b""), depth + 1
    return depth + brackets.count(b"(") > MAX_BRACKET_DEPTH


def _may_chain_far(code: str) -> bool:
    """Counts every link in the code, and some things that look like one, as if all were in one chain."""
    if len(code) <= MAX_CHAIN:
        return False
    operators = len(code.encode("ascii", "ignore").translate(None, _NOT_OPERATORS))
    words = sum(map(code.count, ("and", "or", "not", "if", "lambda", "await")))
    return operators + words + len(_STRING.findall(code)) > MAX_CHAIN


def _check_expressions(masked: str, start: int, end: int) -> None:
    enclosing: list[int] = []
    chain = 0
    for match in _TOKEN.finditer(masked, start, end):
        token = match[0]
        if token in "([{":
            chain += 1
            enclosing.append(chain)
            if len(enclosing) > MAX_BRACKET_DEPTH:
                raise NotAnalysedError(f"brackets are nested more than {MAX_BRACKET_DEPTH} deep", match.start())
        elif token in ")]}":
            chain = enclosing.pop() if enclosing else 0
        elif token in ",;" or (token == "\n" and not enclosing):
            chain = enclosing[-1] if enclosing else 0
        elif token[-1] != "\n":
            chain += 1
        if chain > MAX_CHAIN:
            raise NotAnalysedError(f"an expression chains more than {MAX_CHAIN:,} operations", match.start())


def _check_arms(masked: str, start: int, end: int) -> None:
    arms: dict[str, int] = {}
    for match in _ARM.finditer(masked, start, end):
        arms[match[1]] = arms.get(match[1], 0) + 1 if match[2] else 0
        if arms[match[1]] > MAX_CHAIN:
            raise NotAnalysedError(f"an `if` has more than {MAX_CHAIN:,} `elif` arms", match.end(1))
