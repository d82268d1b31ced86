"""File patterns, as ruff reads them.

Its globs are those of Rust's globset. No Python library has them: `fnmatch` lacks braces and escapes, and in the
others `*` stops at a `/`.
"""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

_TOKEN = re.compile(r"\\.|\[(?:[!^].|[^!^])[^\]]*\]|(?<![^/{,])\*\*/|\*+|.", re.DOTALL)
_WILDCARDS = {"**/": "(?:.*/)?", "?": "."}


@dataclass(frozen=True)
class Patterns:
    """A glob without a `/` matches a name anywhere. Every glob matches a path from `root`. `*` also matches `/`."""

    root: Path
    globs: tuple[str, ...]

    def match(self, path: Path) -> bool:
        if not self.globs:
            return False
        absolute = path.as_posix()
        relative = Path(os.path.relpath(path, self.root)).as_posix() if path.anchor == self.root.anchor else absolute
        return any(_regex(glob).fullmatch(name) for glob in self.globs for name in _names(glob, absolute, relative))

    def cover(self, path: Path) -> bool:
        """Whether the path matches, or a folder that holds it does. The root and what is above it do not count."""
        if not self.globs:
            return False
        folders = (folder for folder in path.parents if not self.root.is_relative_to(folder))
        return self.match(path) or any(map(self.match, folders))


def patterns(root: Path, texts: Iterable[str]) -> Patterns:
    # On Windows a backslash separates folders, and escapes nothing.
    return Patterns(root, tuple(text.replace(os.sep, "/") for text in texts))


def _names(glob: str, absolute: str, relative: str) -> tuple[str, ...]:
    if os.path.isabs(glob):
        return (absolute,)
    return (relative,) if "/" in glob else (relative, posixpath.basename(absolute))


@cache
def _regex(glob: str) -> re.Pattern[str]:
    return re.compile("".join(_translated(_TOKEN.findall(posixpath.normpath(glob)))), re.DOTALL)


def _translated(tokens: list[str]) -> Iterator[str]:
    """A bracket or brace without its partner, which ruff rejects, stands for itself."""
    braces: dict[int, str] = {}
    opened: list[dict[int, str]] = []
    for index, token in enumerate(tokens):
        if token == "{":
            opened.append({index: "(?:"})
        elif token == "," and opened:
            opened[-1][index] = "|"
        elif token == "}" and opened:
            braces |= opened.pop() | {index: ")"}
    for index, token in enumerate(tokens):
        if special := braces.get(index) or _WILDCARDS.get(token):
            yield special
        elif token[0] == "*":
            yield ".*"
        elif token[0] == "[" and len(token) > 1:
            yield _one_of(token[1:-1])
        else:
            yield re.escape(token[-1])


def _one_of(listed: str) -> str:
    is_negated = listed[0] in "!^"
    ranges = ((low, high or low) for low, high in re.findall(r"(.)(?:-(.))?", listed[is_negated:], re.DOTALL))
    members = "".join(f"{re.escape(low)}-{re.escape(high)}" for low, high in ranges if low <= high)
    any_member = f"[{members}]" if members else "(?!)"
    return f"(?!{any_member})." if is_negated else any_member
