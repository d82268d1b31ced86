"""The `.gitignore` files that apply in a folder."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


@dataclass(frozen=True)
class IgnoreFile:
    folder: Path
    patterns: "GitIgnoreSpec"


Ignores = tuple[IgnoreFile, ...]


def is_ignored(ignores: Ignores, path: Path, is_folder: bool) -> bool:
    """The innermost file that has a say on the path decides."""
    for file in reversed(ignores):
        relative = path.relative_to(file.folder).as_posix() + ("/" if is_folder else "")
        verdict = file.patterns.check_file(relative).include
        if verdict is not None:
            return verdict
    return False


def entering(ignores: Ignores, folder: Path) -> Ignores:
    """What applies inside `folder`, given what applies around it. A repository starts afresh."""
    if os.path.exists(folder / ".git"):
        ignores = _read(folder / ".git/info/exclude", folder)
    return ignores + _read(folder / ".gitignore", folder)


def around(folder: Path) -> Ignores:
    """What applies from above a folder that the user named: nothing, if that would hide the folder itself."""
    top = next((parent for parent in folder.parents if os.path.exists(parent / ".git")), Path.cwd())
    ignores: Ignores = ()
    for parent in reversed(folder.parents):
        if parent.is_relative_to(top):
            ignores = entering(ignores, parent)
    return () if is_ignored(ignores, folder, is_folder=True) else ignores


def _read(path: Path, folder: Path) -> Ignores:
    try:
        lines = path.read_text("utf-8-sig", "surrogateescape").split("\n")
    except OSError:
        return ()
    from pathspec import GitIgnoreSpec

    well_formed = []
    for line in lines:
        with suppress(ValueError):  # Git skips a malformed pattern too.
            GitIgnoreSpec.from_lines([line])
            well_formed.append(line)
    return (IgnoreFile(folder, GitIgnoreSpec.from_lines(well_formed)),)
