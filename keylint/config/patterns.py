"""File patterns, as ruff reads them."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

_ALTERNATIVES = re.compile(r"\{([^{}]*,[^{}]*)\}")


@dataclass(frozen=True)
class Patterns:
    """Globs that match a file's name, or its path from `root`. `*` also matches `/`."""

    root: Path
    globs: tuple[str, ...]

    def match(self, path: Path) -> bool:
        if not self.globs:
            return False
        names = [path.name, path.as_posix()]
        if path.anchor == self.root.anchor:
            names[1] = Path(os.path.relpath(path, self.root)).as_posix()
        return any(
            fnmatchcase(name, glob)
            for glob in self.globs
            for name in ([path.as_posix()] if os.path.isabs(glob) else names)
        )

    def cover(self, path: Path) -> bool:
        """Whether the path matches, or a folder that holds it does. The root and what is above it do not count."""
        if not self.globs:
            return False
        folders = (folder for folder in path.parents if not self.root.is_relative_to(folder))
        return self.match(path) or any(map(self.match, folders))


def patterns(root: Path, texts: Iterable[str]) -> Patterns:
    spelled_out = (text.removeprefix("./").rstrip("/").replace("**/", "{,*/}") for text in texts)
    return Patterns(root, tuple(glob for text in spelled_out for glob in _expand(text)))


def _expand(text: str) -> Iterator[str]:
    group = _ALTERNATIVES.search(text)
    if not group:
        yield text
        return
    for alternative in group[1].split(","):
        yield from _expand(text[: group.start()] + alternative + text[group.end() :])
