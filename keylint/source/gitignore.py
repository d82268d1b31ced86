"""The `.gitignore` files that apply in a folder."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pathspec import PathSpec


@dataclass(frozen=True)
class IgnoreFile:
    """`GitIgnoreSpec` lets `*` outrank a later `!*/`, which suits files only. For folders the last match wins."""

    folder: Path
    for_files: "PathSpec[Any]"
    for_folders: "PathSpec[Any]"


Ignores = tuple[IgnoreFile, ...]


def is_ignored(ignores: Ignores, path: Path, is_folder: bool) -> bool:
    """The innermost file that has a say on the path decides."""
    for file in reversed(ignores):
        relative = path.relative_to(file.folder).as_posix()
        verdict = file.for_folders.check_file(relative + "/") if is_folder else file.for_files.check_file(relative)
        if verdict.include is not None:
            return verdict.include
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
    from pathspec import GitIgnoreSpec, PathSpec

    well_formed = []
    for line in lines:
        with suppress(ValueError):  # Git skips a malformed pattern too.
            GitIgnoreSpec.from_lines([line])
            # `data/**` ignores what is in the folder. pathspec takes the folder too, which would defeat a later `!`.
            well_formed.append(line + "/*" if line.endswith("/**") else line)
    for_files = GitIgnoreSpec.from_lines(well_formed)
    return (IgnoreFile(folder, for_files, PathSpec(for_files.patterns)),)
