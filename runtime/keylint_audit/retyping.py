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
    """Where `PRNGKey` is written. The path is real, and the column counts bytes from 0, as in a frame."""

    path: str
    row: int
    column: int
    is_called: bool


def choose(folder: Path, sites: Iterable[Site], typed: Iterable[Site]) -> None:
    """For the processes that are watched through this folder from now on."""
    (folder / FILE_NAME).write_text(json.dumps([list(sites), list(typed)]), "ascii")


def reached(folder: Path) -> set[Site]:
    """The sites that have made a key."""
    sites, _ = _read(folder)
    return {sites[int(mark.stem)] for mark in folder.glob("*.reached")}


def install(folder: Path) -> None:
    sites, chosen = _read(folder)

    @cache
    def is_typed(frame: Frame) -> bool:
        """A site that is not called itself, as in `vmap(PRNGKey)(seeds)`, lies inside the call that makes its keys."""
        path, start, end = os.path.realpath(frame.path), (frame.row, frame.column), (frame.end_row, frame.end_column)
        for index, site in enumerate(sites):
            at = site.row, site.column
            if site.path == path and (at == start if site.is_called else start < at < end):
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

        return make

    def replace() -> None:
        module = vars(sys.modules["jax.random"])
        module["PRNGKey"] = wrapped(module["PRNGKey"], module["key"])

    after_import("jax.random", replace)


def _read(folder: Path) -> tuple[list[Site], list[Site]]:
    sites, typed = ([Site(*site) for site in each] for each in json.loads((folder / FILE_NAME).read_bytes()))
    return sites, typed
