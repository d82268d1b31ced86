"""Parse a whole module with libcst, or one statement of it, which CPython's quicker parser tries first."""

import ast
import warnings
from contextlib import suppress
from typing import TYPE_CHECKING

from keylint.source.errors import NotAnalysedError, SourceError, UnreadableError
from keylint.syntax import ir
from keylint.syntax.limits import check_nesting
from keylint.syntax.lower_ast import AstLowering
from keylint.syntax.lower_ast_expressions import UnsupportedError
from keylint.syntax.mask import mask
from keylint.syntax.stack import on_large_stack

if TYPE_CHECKING:
    import libcst

_CPYTHON_FAILURES = (SyntaxError, ValueError, RecursionError, MemoryError, UnsupportedError)


class PieceError(Exception):
    """A statement that was cut out of its module does not parse. Only parsing the whole module can say why."""


def check_syntax(text: str) -> None:
    """Raise SourceError unless `text` parses."""
    on_large_stack(lambda: parse_module(text, mask(text)))


def cpython_accepts(text: str) -> bool:
    with suppress(*_CPYTHON_FAILURES):
        return bool(_cpython_tree(text))
    return False


def parse_module(text: str, masked: str) -> list[ir.Unit]:
    from keylint.syntax.lower import Lowering

    check_nesting(masked, 0, len(masked))
    try:
        return ir.units(Lowering(text + "\n", 0).block(_libcst_tree(text).body))
    except NotAnalysedError:
        # libcst rejects some valid code.
        with suppress(*_CPYTHON_FAILURES):
            return ir.units(_with_cpython(text, masked, text, 0, False))
        raise


def parse_piece(text: str, masked: str, start: int, end: int, members: list[ir.Unit] | None = None) -> list[ir.Node]:
    """Parse the statement at `start`, which begins a line. With `members`, it is only the header of their class."""
    check_nesting(masked, start, end)
    piece = text[start:end]
    indentation = piece[: len(piece) - len(piece.lstrip(" \t"))]
    opening = "if 1:\n" if indentation else ""
    empty_body = "" if members is None else f"\n{indentation} pass\n"
    code = opening + piece + empty_body
    try:
        statements = _with_cpython(text, masked, code, start - len(opening), bool(opening))
    except _CPYTHON_FAILURES:
        statements = _with_libcst(text[:end] + empty_body, code, start, bool(opening))
    if members is not None:
        [header] = statements
        assert isinstance(header, ir.Class)
        header.members, header.end = members, members[-1].end
    return statements


def _with_cpython(text: str, masked: str, code: str, start: int, is_wrapped: bool) -> list[ir.Node]:
    lowering = AstLowering(text, masked, code, start)
    body = _cpython_tree(code).body
    return lowering.block(body[0].body if is_wrapped and isinstance(body[0], ast.If) else body)


def _with_libcst(text: str, code: str, start: int, is_wrapped: bool) -> list[ir.Node]:
    import libcst

    from keylint.syntax.lower import Lowering

    try:
        body = libcst.parse_module(code).body
    except Exception as error:
        raise PieceError from error
    return Lowering(text, start).block(libcst.ensure_type(body[0], libcst.If).body.body if is_wrapped else body)


def _cpython_tree(text: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text)


def _libcst_tree(text: str) -> "libcst.Module":
    import libcst

    try:
        return libcst.parse_module(text)
    except Exception as error:  # libcst raises several types, TypeError among them
        raise _diagnose(text, error) from None


def _diagnose(text: str, error: Exception) -> SourceError:
    """Ask CPython, whose messages and positions are better, and which knows when libcst rejects valid code."""
    try:
        _cpython_tree(text)
    except SyntaxError as cause:
        return UnreadableError(f"syntax error: {cause.msg}", _offset(text, cause.lineno or 1, cause.offset or 1))
    except ValueError as cause:
        return UnreadableError(f"syntax error: {cause}", max(text.find("\0"), 0))
    except (RecursionError, MemoryError):
        return NotAnalysedError("the code is nested too deeply to parse")
    row = getattr(error, "raw_line", 1)
    return NotAnalysedError("libcst rejects valid code near here", _offset(text, row, 1))


def _offset(text: str, row: int, column: int) -> int:
    lines = text.split("\n")[: max(row, 1)]
    return sum(len(line) + 1 for line in lines[:-1]) + min(max(column - 1, 0), len(lines[-1]))
