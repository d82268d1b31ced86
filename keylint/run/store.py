"""One file of the cache: results, and the state of every path that they rest on.

It is a checksum and then JSON. Thousands of results rest on the same paths, so those are listed once, and each result
has a bit for each of them.
"""

import hashlib
import json
import os
import re
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import reduce
from operator import or_
from pathlib import Path
from typing import Any, NamedTuple

from keylint.source.workspace import Stamp

MAX_IDLE_SECONDS = 30 * 24 * 3600
_OWN_FILE = re.compile(r"keylint-[0-9a-f]{32}\.(?:json|tmp)")
_MARKS = {".gitignore": "*\n", "CACHEDIR.TAG": "Signature: 8a477f597d28d172789f06886806bc55\n"}


class Basis(NamedTuple):
    """A result is lost if one of `whole` changes. Each group of `answers` is asked again if one of its stamps does."""

    whole: Sequence[Stamp]
    answers: Sequence[tuple[Sequence[Stamp], str]] = ()


class _Entry(NamedTuple):
    whole: int
    answers: dict[str, int]
    result: Any


_Saved = tuple[str, dict[str, str], Any]


class Store:
    """Holds only results that may still be valid. A file that is damaged, or that another `build` wrote, holds none."""

    def __init__(self, path: Path, build: str, still_holds: Callable[[Stamp], bool]) -> None:
        self._path, self._build, self._still_holds = path, build.encode(), still_holds
        self._stamps: dict[Stamp, int] = {}
        self._entries: dict[str, _Entry] = {}
        self._stale, self._is_changed = 0, False
        with suppress(OSError):
            checksum, _, body = path.read_bytes().partition(b"\n")
            if checksum == self._checksum(body):
                self._load(*json.loads(body))

    def _load(self, stamps: list[Stamp], entries: dict[str, _Saved]) -> None:
        self._stamps = {stamp: index for index, stamp in enumerate(stamps)}
        self._stale = _bits(index for stamp, index in self._stamps.items() if not self._still_holds(stamp))
        for name, (whole, answers, result) in entries.items():
            if not int(whole, 16) & self._stale:
                groups = {group: int(bits, 16) for group, bits in answers.items()}
                self._entries[name] = _Entry(int(whole, 16), groups, result)

    def get(self, name: str, ask_again: Callable[[str], Iterable[Stamp] | None]) -> Any:
        """`ask_again` gives what a group of answers rests on now, or None if one of them has changed."""
        entry = self._entries.get(name)
        for group, bits in entry.answers.items() if entry else ():
            if entry and bits & self._stale:
                self._is_changed = True
                if (stamps := ask_again(group)) is None:
                    del self._entries[name]
                    return None
                entry.answers[group] = self._bits_for(stamps)
        return entry and entry.result

    def put(self, name: str, result: Any, basis: Basis) -> None:
        answers = {group: self._bits_for(stamps) for stamps, group in basis.answers}
        self._entries[name] = _Entry(self._bits_for(basis.whole), answers, result)
        self._is_changed = True

    def _bits_for(self, stamps: Iterable[Stamp]) -> int:
        return _bits([self._stamps.setdefault(stamp, len(self._stamps)) for stamp in stamps])

    def save(self) -> None:
        """One rename replaces the file, so another run reads the old or the new. Failing to write is no error."""
        if not self._is_changed:
            return
        stamps, entries = self._in_use()
        body = json.dumps([stamps, entries], separators=(",", ":")).encode()
        temporary = self._path.with_name(f"keylint-{os.urandom(16).hex()}.tmp")
        with suppress(OSError):
            _prepare(self._path.parent)
            try:
                temporary.write_bytes(self._checksum(body) + b"\n" + body)
                os.replace(temporary, self._path)
            finally:
                temporary.unlink(missing_ok=True)

    def _in_use(self) -> tuple[list[Stamp], dict[str, _Saved]]:
        """What to write: without the stamps that no result rests on any more, and so with the bits renumbered."""
        used, width = 0, len(self._stamps)
        for entry in self._entries.values():
            used = reduce(or_, entry.answers.values(), used | entry.whole)
        runs = [slice(*run.span()) for run in re.finditer("1+", f"{used:0{width}b}")]

        def renumbered(bits: int) -> str:
            digits = f"{bits:0{width}b}"
            return f"{int(''.join(digits[run] for run in runs), 2):x}"

        entries = {
            name: (renumbered(whole), {group: renumbered(bits) for group, bits in answers.items()}, result)
            for name, (whole, answers, result) in self._entries.items()
        }
        highest_first = [*reversed(self._stamps)]
        return [stamp for run in runs for stamp in highest_first[run]][::-1], entries

    def _checksum(self, body: bytes) -> bytes:
        return hashlib.sha256(self._build + body).hexdigest().encode()


def _bits(indices: Iterable[int]) -> int:
    ones = list(indices)
    digits = bytearray(b"0" * (max(ones, default=0) + 1))
    for index in ones:
        digits[index] = ord("1")
    return int(digits[::-1], 2)


def _prepare(folder: Path) -> None:
    """Make the folder, and remove old results. One that holds other things is not marked as a cache, to be ignored."""
    folder.mkdir(parents=True, exist_ok=True)
    entries = list(folder.iterdir())
    own = [entry for entry in entries if _OWN_FILE.fullmatch(entry.name)]
    others = {entry.name for entry in entries if entry not in own}
    for name in _MARKS.keys() - others if others <= _MARKS.keys() else ():
        (folder / name).write_text(_MARKS[name])
    for entry in own:
        with suppress(OSError):
            if time.time() - entry.stat().st_mtime > MAX_IDLE_SECONDS:
                entry.unlink()
