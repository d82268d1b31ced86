"""Finding the files to check under the paths that the user named."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path

from keylint.source import gitignore

SUFFIXES = (".py", ".pyi", ".ipynb")
_SKIPPED_FOLDERS = frozenset(
    {
        *(".bzr", ".git", ".hg", ".svn"),
        *(".direnv", ".eggs", ".nox", ".pyenv", ".tox", ".venv", "__pypackages__", "site-packages"),
        *(".ipynb_checkpoints", ".mypy_cache", ".pytest_cache", ".pytype", ".ruff_cache", "__pycache__"),
        *("buck-out", "node_modules"),
    }
)
_SKIPPED_UNLESS_PACKAGES = ("_build", "dist", "venv")
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")


def find_files(paths: Iterable[Path], is_excluded: Callable[[Path], bool]) -> list[Path]:
    """Absolute paths, sorted, one for each real file.

    A path that cannot be read, such as a missing file or a closed folder, is listed too: reading it gives the cause.
    """
    found: set[Path] = set()
    for path in (Path(os.path.abspath(path)) for path in paths):
        found.update(_walk(path, is_excluded) if os.path.isdir(path) else [path])
    by_target: dict[str, Path] = {}
    real_folder = cache(os.path.realpath)  # It asks the disk about each part of a path.
    for path in sorted(found, key=str):
        folder, name = os.path.split(path)
        target = os.path.realpath(path) if os.path.islink(path) else os.path.join(real_folder(folder), name)
        if target not in by_target or target == str(path):
            by_target[target] = path
    return sorted(by_target.values(), key=str)


def is_skipped_folder(path: str) -> bool:
    """Whether a tool made the folder. A package's own `dist` holds distributions, not builds."""
    parent, name = os.path.split(path)
    if name in _SKIPPED_UNLESS_PACKAGES:
        return not any(os.path.isfile(os.path.join(folder, "__init__.py")) for folder in (path, parent))
    return name in _SKIPPED_FOLDERS


def _walk(top: Path, is_excluded: Callable[[Path], bool]) -> Iterator[Path]:
    pending = [(top, gitignore.around(top))]
    while pending:
        folder, ignores = pending.pop()
        try:
            entries = list(os.scandir(folder))
        except OSError:
            yield folder
            continue
        if folder != top and any(entry.name in _ENVIRONMENT_MARKS for entry in entries):
            continue
        ignores = gitignore.entering(ignores, folder)
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            if is_skipped_folder(entry.path) if is_folder else not _is_source_file(entry):
                continue
            path = folder / entry.name
            if gitignore.is_ignored(ignores, path, is_folder) or is_excluded(path):
                continue
            if is_folder:
                pending.append((path, ignores))
            else:
                yield path


def _is_source_file(entry: os.DirEntry[str]) -> bool:
    # Opening a pipe would block, and a link that leads nowhere, such as an editor's lock file, holds no code.
    return entry.name.lower().endswith(SUFFIXES) and os.path.isfile(entry)
