"""Run the user's command under the audit, with some calls typed, and tell how two runs differ."""

import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from keylint.config.errors import ConfigError
from keylint.report.text import counted
from keylint.source.file import display_name
from keylint_audit import retyping
from keylint_audit.retyping import Site
from keylint_audit.watch import Draw, Seen, Tally, Watch

_TAIL_BYTES, _TAIL_LINES = 4_000, 12
_GRACE_SECONDS = 2
_QUOTED = re.compile(r""""(?:\\.|[^"\\])*"|'[^']*'|\\.""")
_NUMBER = re.compile(rb"-?\d+(?:\.\d+)?")
_TIME = re.compile(rb"\d ?(?:[mun]?s\b|sec|min)|/s\b|\d:\d\d|time|took|elapsed", re.IGNORECASE)
_SHELL_SYNTAX = re.compile(r"[&|;<>]+|^\s*\w+=")


@dataclass(frozen=True)
class Run:
    """`status` is None if it took too long and was ended.

    `printed` is a digest of the numbers in its standard output, and `tail` has its last lines there and on errors.
    """

    status: int | None
    seconds: float
    seen: Seen
    reached: set[Site]
    printed: int | None
    tail: list[str]

    def failure(self) -> str | None:
        if self.status is None:
            return f"was ended after {self.seconds:.0f} seconds"
        errors = (line for line in reversed(self.tail) if "Error" in line or "Exception" in line)
        cause = f" ({error.strip()[:200]})" if (error := next(errors, None)) else ""
        return f"exited with status {self.status}{cause}" if self.status else None

    def differing(self, other: "Run") -> set[Draw]:
        return {draw for draw, _ in self.seen.draws.items() ^ other.seen.draws.items()}

    def difference(self, plain: "Run", unsteady: Collection[str]) -> str | None:
        """In words, the first thing that went otherwise than in the plain run, but for the draws on those lines."""
        if failure := self.failure():
            return failure
        steady = (draw for draw in self.differing(plain) if line_of(draw) not in unsteady)
        if draw := min(steady, key=lambda draw: (draw not in self.seen.draws, draw), default=None):
            before, after = (run.seen.draws.get(draw, Tally()).count for run in (plain, self))
            if before == after:
                return f"drew from other keys at {line_of(draw)}"
            return f"made {counted(after, 'draw')} of shape {draw.shape} at {line_of(draw)}, not {before}"
        if missed := plain.reached - self.reached:
            return f"did not get to {line_of(min(missed))}"
        return None if plain.printed in (None, self.printed) else "printed other numbers"


def line_of(place: Draw | Site) -> str:
    return f"{display_name(Path(place.path))}:{place.row}"


class Command:
    def __init__(self, text: str, watch: Watch, sites: Collection[Site]) -> None:
        self._watch, self._sites = watch, sorted(sites)
        self._words = text if sys.platform == "win32" else split(text)  # Windows splits it, by its own rules.

    def run(self, typed: Iterable[Site], limit: float | None = None) -> Run:
        """Raises ConfigError if it cannot be started."""
        retyping.choose(self._watch.folder, self._sites, typed)
        started = time.monotonic()
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            process, status = self._start(output, errors), None
            try:
                with suppress(subprocess.TimeoutExpired):
                    status = process.wait(limit)
            finally:
                _end(process)
            seconds, reached = time.monotonic() - started, retyping.reached(self._watch.folder)
            return Run(status, seconds, self._watch.seen(), reached, _numbers(output), _tail(output) + _tail(errors))

    def _start(self, output: IO[bytes], errors: IO[bytes]) -> subprocess.Popen[bytes]:
        try:
            return subprocess.Popen(
                self._words,
                env=self._watch.environment(os.environ),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=errors,
                start_new_session=True,
            )
        except OSError as error:
            name = error.filename or self._words
            raise ConfigError(f"--verify: cannot start `{name}`: {error.strerror}; nothing was changed") from error


def _numbers(output: IO[bytes]) -> int:
    """In any order, as workers print them. Two runs may take the same time by chance, so times are left out."""
    output.seek(0)
    return sum(zlib.crc32(number) for line in output if not _TIME.search(line) for number in _NUMBER.findall(line))


def _tail(output: IO[bytes]) -> list[str]:
    output.seek(max(output.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
    return output.read().decode(errors="backslashreplace").splitlines()[-_TAIL_LINES:]


def split(text: str) -> list[str]:
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise ConfigError(f"--verify: cannot split the command: {str(error).lower()}") from error
    if not words:
        raise ConfigError("--verify needs a command")
    if syntax := _SHELL_SYNTAX.search(_QUOTED.sub("x", text)):
        raise ConfigError(f"--verify: no shell reads the command, so write `sh -c '...'` to use `{syntax[0].strip()}`")
    return words


def _end(process: subprocess.Popen[bytes]) -> None:
    """With all that it started, which would otherwise draw into the next run."""
    if hasattr(os, "killpg"):
        with suppress(OSError, subprocess.TimeoutExpired):
            os.killpg(process.pid, signal.SIGTERM)
            process.wait(_GRACE_SECONDS)
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
