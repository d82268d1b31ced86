"""Keep modules from one check to the next, as most are both checked and imported by their neighbours."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path

from keylint.source.errors import SourceError
from keylint.source.file import Source, read_source
from keylint.syntax import ir
from keylint.syntax.module import Module
from keylint.syntax.parse import PieceError

MAX_MODULES = 160


def checked_module(source: Source) -> Module:
    """The module of a file that is about to be checked piecewise. Raises SourceError."""
    module = _kept(source, True)
    # Damage that another file's check met must not show in this one, or findings would depend on the order of files.
    return _forgiving(source, True) if module.damage else module


def imported_module(path: str, *, piecewise: bool) -> Module | None:
    """None if there is no such file, or it cannot be read. That is reported when it is checked itself."""
    with suppress(OSError, ValueError):
        status = os.stat(path)
        return _read(path, (status.st_mtime_ns, status.st_size), os.getcwd(), piecewise)
    return None


@lru_cache(maxsize=MAX_MODULES)
def _read(path: str, stamp: tuple[int, int], folder: str, piecewise: bool) -> Module | None:
    """`stamp` and `folder` only key the cache: a source's text and its shown name depend on them."""
    with suppress(SourceError):
        return _kept(read_source(Path(path)), piecewise)
    return None


def _forgiving(source: Source, piecewise: bool) -> Module:
    """A module in which a unit that does not parse is an empty one."""
    try:
        module = Module(source, piecewise=piecewise)
    except PieceError:
        return Module(source, piecewise=False)

    units = list(module.units)
    for unit in units:
        # A unit must not refer to its module, or what is held for the module's lifetime would keep it alive.
        unit.load = partial(_attempt, unit.load, module.damage)
        units += unit.members
    return module


def _attempt(load: Callable[[], list[ir.Node]], damage: list[str]) -> list[ir.Node]:
    try:
        return load()
    except (PieceError, SourceError) as error:
        damage.append(repr(error))
        return []


_kept = lru_cache(maxsize=MAX_MODULES)(_forgiving)
