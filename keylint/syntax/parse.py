"""Parse a whole module, or one statement of it, with libcst."""

import ast
import warnings
from typing import TYPE_CHECKING

from keylint.source.errors import NotAnalysedError, SourceError, UnreadableError
from keylint.syntax import ir
from keylint.syntax.limits import check_nesting
from keylint.syntax.mask import mask
from keylint.syntax.stack import on_large_stack

if TYPE_CHECKING:
    import libcst


class PieceError(Exception):
    """A statement that was cut out of its module does not parse. Only parsing the whole module can say why."""


def check_syntax(text: str) -> None:
    """Raise SourceError unless `text` parses."""
    on_large_stack(lambda: _tree(text, mask(text)))


def parse_module(text: str, masked: str) -> list[ir.Unit]:
    from keylint.syntax.lower import Lowering, units

    return units(Lowering(text + "\n", 0).block(_tree(text, masked).body))


def parse_piece(text: str, masked: str, start: int, end: int, members: list[ir.Unit] | None = None) -> list[ir.Node]:
    """Parse the statement at `start`, which begins a line. With `members`, it is only the header of their class."""
    import libcst

    from keylint.syntax.lower import Lowering

    check_nesting(masked, start, end)
    piece = text[start:end]
    indentation = piece[: len(piece) - len(piece.lstrip(" \t"))]
    if members is not None:
        piece += f"\n{indentation} pass\n"
    try:
        body = _parse("if 1:\n" + piece if indentation else piece).body
    except Exception as error:
        raise PieceError from error
    statements = libcst.ensure_type(body[0], libcst.If).body.body if indentation else body
    lowering = Lowering(text, start)
    if members is None:
        return lowering.block(statements)
    header = lowering.class_header(libcst.ensure_type(statements[0], libcst.ClassDef))
    header.members, header.end = members, members[-1].end
    return [header]


def _parse(text: str) -> "libcst.Module":
    """Parse without each node's check of itself, which guards hand-built trees and adds a sixth to the cost."""
    import libcst

    validate = libcst.CSTNode.__post_init__
    libcst.CSTNode.__post_init__ = lambda self: None  # type: ignore[method-assign]
    try:
        return libcst.parse_module(text)
    finally:
        libcst.CSTNode.__post_init__ = validate  # type: ignore[method-assign]


def _tree(text: str, masked: str) -> "libcst.Module":
    import libcst

    check_nesting(masked, 0, len(masked))
    try:
        return libcst.parse_module(text)
    except Exception as error:  # libcst raises several types, TypeError among them
        raise _diagnose(text, error) from None


def _diagnose(text: str, error: Exception) -> SourceError:
    """Ask CPython, whose messages and positions are better, and which knows when libcst rejects valid code."""
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(text)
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
