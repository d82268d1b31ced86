"""What git ignores in a folder: its `.gitignore` files, the repository's own list and the user's."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pathspec import PathSpec

# git asks whether a pattern matches an entry itself, where pathspec also matches all that lies under it. So patterns
# and paths both end in a mark that no name can hold, which only the entry itself can match.
_FILE, _FOLDER, _EITHER = "\0f", "\0d", "\0?"
_PATTERN = re.compile(r"((?:\\.|[^\\])*?) *")
# pathspec lacks these names, which git allows between brackets.
_CLASSES = {"[:alnum:]": "a-zA-Z0-9", "[:alpha:]": "a-zA-Z", "[:digit:]": "0-9", "[:lower:]": "a-z", "[:upper:]": "A-Z"}


@dataclass(frozen=True)
class IgnoreFile:
    folder: Path
    patterns: "PathSpec[Any]"


Ignores = tuple[IgnoreFile, ...]


def is_ignored(ignores: Ignores, path: Path, is_folder: bool) -> bool:
    """The innermost file that has a say on the path decides. The folders that hold the path are not asked about."""
    for file in reversed(ignores):
        verdict = file.patterns.check_file(path.relative_to(file.folder).as_posix() + (_FOLDER if is_folder else _FILE))
        if verdict.include is not None:
            return verdict.include
    return False


def entering(ignores: Ignores, folder: Path) -> Ignores:
    """What applies inside `folder`, given what applies around it. A repository starts afresh."""
    if os.path.exists(folder / ".git"):
        ignores = _read(_list_of_user(folder), folder) + _read(_list_of_repository(folder), folder)
    return ignores + _read(folder / ".gitignore", folder)


def around(folder: Path) -> Ignores:
    """What applies from above a folder that the user named: nothing, if that would hide the folder itself."""
    way = (folder, *folder.parents)
    top = next((step for step in way if os.path.exists(step / ".git")), Path.cwd())
    ignores: Ignores = ()
    for step in reversed(way[:-1]):
        if step.parent.is_relative_to(top):
            ignores = entering(ignores, step.parent)
            if is_ignored(ignores, step, is_folder=True):
                return ()
    return ignores


def _list_of_user(repository: Path) -> Path:
    default = Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git/ignore")
    return repository / (_ask_git(repository, "config", "--path", "core.excludesFile") or default)


def _list_of_repository(repository: Path) -> Path:
    # In a linked worktree or a submodule, `.git` is a file that leads elsewhere.
    is_linked = os.path.isfile(repository / ".git")
    elsewhere = _ask_git(repository, "rev-parse", "--git-path", "info/exclude") if is_linked else ""
    return repository / (elsewhere or ".git/info/exclude")


def _ask_git(repository: Path, *arguments: str) -> str:
    """git's answer, or nothing if it has none or is not installed."""
    import subprocess

    try:
        done = subprocess.run(["git", *arguments], cwd=repository, stdin=subprocess.DEVNULL, capture_output=True)
    except OSError:
        return ""
    return os.fsdecode(done.stdout).removesuffix("\n")


def _read(path: Path, folder: Path) -> Ignores:
    try:
        lines = path.read_text("utf-8-sig", "surrogateescape").split("\n")
    except OSError:
        return ()
    from pathspec import GitIgnoreSpec, PathSpec

    patterns: list[Any] = []
    for line in lines:
        with suppress(ValueError, re.error):  # Git skips a malformed pattern too.
            patterns += GitIgnoreSpec.from_lines([_marked(line)]).patterns
    return (IgnoreFile(folder, PathSpec(patterns)),)


def _marked(line: str) -> str:
    """The line's pattern with its mark. Spaces at the end do not count, and a last backslash voids the line."""
    pattern = match[1] if (match := _PATTERN.fullmatch(line)) else ""
    pattern = re.sub(r"\[:\w+:\]", lambda name: _CLASSES.get(name[0], name[0]), pattern)
    mark = _FOLDER if pattern.endswith("/") else _EITHER
    pattern = pattern.removesuffix("/")
    # Next to the mark, a last `**` would no longer reach into folders.
    return pattern and pattern + ("/*" if pattern.endswith("/**") else "") + mark
