"""A process's part in a watched run: it passes the watch on to its children, and saves its record however it ends."""

import atexit
import json
import os
import re
import signal
import sys
import threading
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any

from keylint_audit import hooks, retyping
from keylint_audit.hooks import children, signals
from keylint_audit.record import run
from keylint_audit.selfcheck import Refusal, require_working_hooks
from keylint_audit.watch import VARIABLE, additions

_ISOLATING = re.compile(r"-[bBdiOPqsuvx]*[EIS]")
_POLL_SECONDS = 0.1


class Member:
    """`end` is called once, with the exit status, as the process ends. It gives the status to end with."""

    def __init__(self) -> None:
        self.settings: dict[str, str] = {}
        self.record = run.Record()
        self.end: Callable[[int], int] | None = None
        self.is_child = self._is_at_limit = False

    @property
    def folder(self) -> Path:
        return Path(self.settings["folder"])

    def begin(self, end: Callable[[int], int] | None = None) -> None:
        """Without an `end` of its own it is a child, whose record goes into the folder."""
        name = self.folder / f"{os.getpid()}-{time.monotonic_ns()}"
        run.current = self.record = run.Record(max_draws=int(self.settings["max_draws"]), on_limit=self.stop)
        self.end, self.is_child, self._is_at_limit = end or partial(self._save, name), end is None, False
        signals.before_death(self.finish if end else None)
        if self.is_child:
            self.record.on_first_key = partial(self._promise_record, name)

    def _promise_record(self, name: Path) -> None:
        """Until a child has a key it has nothing to save, and `terminate` ends it as it would without the audit."""
        _leave(name.with_suffix(".unwatched"), "in a child process that was killed or is still running")
        signals.before_death(self.finish)

    def finish(self, status: int = 0) -> int:
        end, self.end, run.current = self.end, None, None
        return end(status) if end else status

    def stop(self) -> None:
        if self.end:
            self._is_at_limit = True
            signals.send_soon(signal.SIGINT)

    def stop_with_children(self) -> None:
        """End this process too once a child has ended at the limit on draws."""

        def poll() -> None:
            while not (self.folder / "stopped").exists():
                time.sleep(_POLL_SECONDS)
            if not self._is_at_limit:
                self.stop()

        threading.Thread(target=poll, daemon=True).start()

    def is_stopped(self) -> bool:
        """Whether the limit on draws ended the program, which is asked once it has ended."""
        if signals.cancel(signal.SIGINT):
            self._is_at_limit = False  # It ended by itself first.
        return self._is_at_limit or (self.folder / "stopped").exists()

    @signals.sheltered(float("inf"))
    def _save(self, name: Path, status: int) -> int:
        was_stopped = self.is_stopped()
        with suppress(OSError, ImportError):  # The run may be over and its folder gone, or this Python lack NumPy.
            if self.record.ledger or self.record.host_draws or self.record.unwatched:
                from keylint_audit.record.process import save

                save(name.with_suffix(".keys"), [self.record.ended()])
                name.with_suffix(".unwatched").unlink(missing_ok=True)
            if was_stopped:
                _leave(self.folder / "stopped", "")
        return status


member = Member()


def join(settings: dict[str, str], end: Callable[[int], int] | None = None) -> None:
    """Watch this process from now on. One that has an `end` leads the run, and has tried the hooks already."""
    is_new, member.settings = not member.settings, settings
    verdict = member.folder / f"{zlib.crc32(os.fsencode(sys.prefix))}"
    if end:
        os.environ.update(additions(os.environ, settings))
        verdict.with_suffix(".works").touch()
    if is_new:
        _see_every_end()
        children.install(_pass_on)
        hooks.install(partial(_hooks_work, verdict))
        if (member.folder / retyping.FILE_NAME).exists():
            retyping.install(member.folder)
    if int(settings["max_draws"]) and not callable(signal.getsignal(signal.SIGINT)):
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell has its background jobs ignore Ctrl-C.
    member.begin(end)


def _hooks_work(verdict: Path) -> bool:
    """A child may be another Python, with another JAX."""
    if not verdict.with_suffix(".works").exists():
        try:
            require_working_hooks()
        except Refusal as refusal:
            _leave(verdict.with_suffix(".unwatched"), f"in a child process, as the audit {refusal}")
            return False
        _leave(verdict.with_suffix(".works"), "")
    return True


def _leave(path: Path, text: str) -> None:
    with suppress(OSError):
        path.write_text(text, encoding="utf-8", errors="backslashreplace")


def _see_every_end() -> None:
    """The forked workers of `multiprocessing` end by `os._exit`."""
    leave = os._exit

    def _exit(status: int) -> None:
        try:
            status = member.finish(status)
        finally:
            leave(status)

    _exit.__module__, _exit.__qualname__ = "os", "_exit"  # So that it can be pickled.
    vars(os).update(_exit=_exit)
    # The leader runs the exit handlers itself, and reports after them.
    atexit.register(lambda: member.is_child and member.finish())
    signals.after_fork(member.begin)


def _pass_on(command: Any, given: children.Environment) -> children.Environment:
    """The program may have replaced `PYTHONPATH`, or given the child an environment of its own."""
    if _ignores_environment(command):
        member.record.unwatched.add("in a child process that Python runs with -E, -I or -S")
    if given is None:
        os.environ.update(additions(os.environ, member.settings))
        return None
    environment = {os.fsdecode(name): os.fsdecode(value) for name, value in given.items()}
    settings = json.loads(environment[VARIABLE]) if VARIABLE in environment else member.settings
    return environment | additions(environment, settings)


def _ignores_environment(command: Any) -> bool:
    words = list(map(str, command)) if isinstance(command, list | tuple) else str(command).split()
    flags = takewhile(lambda word: word.startswith("-"), words[1:])
    return bool(words) and Path(words[0]).name.startswith("python") and any(map(_ISOLATING.match, flags))
