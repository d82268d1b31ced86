"""Parse a module, or one statement of it, with libcst. CPython only judges syntax, and words its errors."""

import ast
import warnings
from typing import TYPE_CHECKING

from keylint.source.errors import NotAnalysedError, SkippedUnitError, SourceError, UnreadableError
from keylint.syntax import ir
from keylint.syntax.condense import condense
from keylint.syntax.limits import check_nesting
from keylint.syntax.mask import mask
from keylint.syntax.stack import on_large_stack

if TYPE_CHECKING:
    import libcst


class PieceError(SourceError):
    """A statement that was cut out of its module is not valid. Only a look at the whole module can say why."""


def check_syntax(text: str) -> None:
    """Raise SourceError unless `text` is valid, for the running Python or for a newer one that libcst knows."""

    def check() -> None:
        check_nesting(mask(text), 0, len(text))
        if (error := _cpython_error(text)) and _tree(text) is None:
            raise error

    on_large_stack(check)


def parse_module(text: str, masked: str) -> list[ir.Unit]:
    """Raises SourceError, which is SkippedUnitError if the text is valid."""
    from keylint.syntax.lower import Lowering

    check_nesting(masked, 0, len(masked))
    tree = _tree(text)
    if tree is None:
        raise _cpython_error(text) or skipped(masked, 0)
    return ir.units(Lowering(text + "\n", 0).block(tree.body))


def parse_piece(text: str, masked: str, start: int, end: int, members: list[ir.Unit] | None = None) -> list[ir.Node]:
    """Parse the statement at `start`, which begins a line. With `members`, it is only the header of their class."""
    import libcst

    from keylint.syntax.lower import Lowering

    check_nesting(masked, start, end)
    piece = condense(text, masked, start, end)
    indentation = piece[: len(piece) - len(piece.lstrip(" \t"))]
    opening = "if 1:\n" if indentation else ""
    empty_body = "" if members is None else f"\n{indentation} pass\n"
    code = opening + piece + empty_body
    tree = _tree(code)
    if tree is None or (opening and len(tree.body) != 1):
        raise PieceError("syntax error", start) if tree or _cpython_error(code) else skipped(masked, start)
    body = libcst.ensure_type(tree.body[0], libcst.If).body.body if opening else tree.body
    statements = Lowering(text if members is None else text[:end] + empty_body, start).block(body)
    if members is not None:
        [header] = statements
        assert isinstance(header, ir.Class)
        header.members, header.end = members, members[-1].end
    return statements


def skipped(masked: str, start: int) -> SkippedUnitError:
    code = masked[start:]
    return SkippedUnitError("libcst rejects valid code in this statement", start + len(code) - len(code.lstrip()))


def _tree(code: str) -> "libcst.Module | None":
    import libcst

    try:
        return libcst.parse_module(code)
    except Exception:  # libcst raises several types, TypeError among them
        return None


def _cpython_error(text: str) -> SourceError | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(text)
    except SyntaxError as cause:
        return UnreadableError(f"syntax error: {cause.msg}", _offset(text, cause.lineno or 1, cause.offset or 1))
    except ValueError as cause:
        return UnreadableError(f"syntax error: {cause}", max(text.find("\0"), 0))
    except (RecursionError, MemoryError):
        return NotAnalysedError("the code is nested too deeply to parse")
    return None


def _offset(text: str, row: int, column: int) -> int:
    lines = text.split("\n")[: max(row, 1)]
    return sum(len(line) + 1 for line in lines[:-1]) + min(max(column - 1, 0), len(lines[-1]))
