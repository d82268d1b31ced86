"""Have `PRNGKey` give a typed key at chosen places in the source, so that a migration is tried with no file changed."""

import json
import os
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from typing import Any, NamedTuple

from keylint_audit.hooks.imports import after_import
from keylint_audit.record.stacks import Frame, frame_at, outwards

FILE_NAME = "sites.json"


class Site(NamedTuple):
    """Where `PRNGKey` is written. The path is real, and columns count bytes from 0, as in a frame."""

    path: str
    row: int
    column: int
    end_row: int
    end_column: int
    is_called: bool

    def is_used_by(self, call: Frame) -> bool:
        start, end = (self.row, self.column), (self.end_row, self.end_column)
        if self.is_called:  # If the name is split over lines, Python starts the call at its last part.
            return start <= (call.row, call.column) < end
        # As in `vmap(PRNGKey)(seeds)`, it lies inside the call that makes its keys.
        return (call.row, call.column) < start < (call.end_row, call.end_column)


def choose(folder: Path, sites: Iterable[Site], typed: Iterable[Site]) -> None:
    """For the processes that are watched through this folder from now on."""
    for mark in folder.glob("*.reached"):
        mark.unlink()
    (folder / FILE_NAME).write_text(json.dumps([list(sites), list(typed)]), "ascii")


def reached(folder: Path) -> set[Site]:
    """The sites that have made a key since the last choice."""
    sites, _ = _read(folder)
    return {sites[int(mark.stem)] for mark in folder.glob("*.reached")}


def install(folder: Path) -> None:
    sites, chosen = _read(folder)

    @cache
    def is_typed(frame: Frame) -> bool:
        path = os.path.realpath(frame.path)
        for index, site in enumerate(sites):
            if site.path == path and site.is_used_by(frame):
                with suppress(OSError):  # The run may be over, and its folder gone.
                    (folder / f"{index}.reached").touch()
                return site in chosen
        return False

    def wrapped(raw: Callable[..., Any], typed: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(raw)
        def make(*arguments: Any, **keywords: Any) -> Any:
            frames = (frame_at(each.f_code, each.f_lasti) for each in outwards(sys._getframe(1)))
            frame = next((frame for frame in frames if frame and frame.owner != "jax"), None)
            return (typed if frame and is_typed(frame) else raw)(*arguments, **keywords)

        make.__module__ = "jax.random"  # So that it can be pickled.
        return make

    def replace() -> None:
        module = vars(sys.modules["jax.random"])
        module["PRNGKey"] = wrapped(module["PRNGKey"], module["key"])

    after_import("jax.random", replace)


def _read(folder: Path) -> tuple[list[Site], list[Site]]:
    sites, typed = ([Site(*site) for site in each] for each in json.loads((folder / FILE_NAME).read_bytes()))
    return sites, typed
