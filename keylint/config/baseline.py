"""The baseline's file: the findings that a project has accepted for now.

After a line with the version, each line is one finding, so that git merges the file as it does code.
"""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from keylint.config.errors import ConfigError
from keylint.sites.fingerprint import within_file
from keylint.source.file import display_name

VERSION = 1
_HEADER = re.compile(r"# keylint baseline, version ([0-9]{1,9})")
_ENTRY = re.compile(r'("(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})+") (KEY[0-9]+) ([0-9a-f]{16})')


@dataclass(frozen=True, order=True)
class Entry:
    """`filename` is relative to the baseline's own folder."""

    filename: str
    code: str
    fingerprint: str


@dataclass(frozen=True, eq=False)
class Baseline:
    """`data` is what the file held, or None if it is yet to be written."""

    path: Path
    data: bytes | None
    by_file: Mapping[str, frozenset[Entry]]

    def name_of(self, path: Path) -> str:
        try:
            return Path(os.path.relpath(path, self.path.parent)).as_posix()
        except ValueError:  # On another Windows drive.
            return path.as_posix()

    def fingerprints(self, path: Path) -> set[str]:
        """Those of a file's entries, each cut to the part that a finding must match."""
        return {within_file(entry.fingerprint) for entry in self.by_file.get(self.name_of(path), ())}


def read_baseline(path: Path, *, must_exist: bool) -> Baseline:
    """Raises `ConfigError`. An empty file has no entries."""
    name = f"the baseline {display_name(path)}"
    try:
        data = path.read_bytes()
        entries = _entries(data.decode("utf-8-sig"))
    except FileNotFoundError as error:
        if must_exist:
            raise ConfigError(f"{name} does not exist; make it with --write-baseline") from error
        return Baseline(path, None, {})
    except OSError as error:
        raise ConfigError(f"{name} cannot be read: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise ConfigError(f"{name} is not in UTF-8") from error
    except ValueError as error:
        raise ConfigError(f"{name}: {error}") from error
    by_file = defaultdict(set)
    for entry in entries:
        by_file[entry.filename].add(entry)
    return Baseline(path, data, {filename: frozenset(in_file) for filename, in_file in by_file.items()})


def _entries(text: str) -> list[Entry]:
    lines = [(row, line.strip()) for row, line in enumerate(text.split("\n"), 1) if line.strip()]
    entries = []
    for index, (row, line) in enumerate(lines):
        if line.startswith(("<<<<<<<", "=======", ">>>>>>>", "|||||||")):
            raise ConfigError(f"line {row} marks a merge conflict; keep the lines of both sides")
        if header := _HEADER.fullmatch(line):
            if int(header[1]) != VERSION:
                raise ConfigError(f"it has version {header[1]}, and this keylint reads {VERSION}; upgrade keylint")
        elif index == 0:
            raise ConfigError("it does not start with `# keylint baseline, version ...`")
        elif entry := _ENTRY.fullmatch(line):
            entries.append(Entry(json.loads(entry[1]), entry[2], entry[3]))
        else:
            raise ConfigError(f"line {row} is not a quoted path, a code and a fingerprint")
    return entries


def render(entries: Iterable[Entry]) -> bytes:
    lines = sorted(f"{json.dumps(e.filename, ensure_ascii=False)} {e.code} {e.fingerprint}\n" for e in entries)
    # A name that is not UTF-8 holds lone surrogates. Their escapes are also JSON's.
    return "".join([f"# keylint baseline, version {VERSION}\n", *lines]).encode(errors="backslashreplace")
