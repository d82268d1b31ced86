"""Ending on a signal as on Ctrl-C, so that no temporary file or child process is left behind."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn


@contextmanager
def unwinding_on_termination() -> Iterator[None]:
    """A signal that the caller handles or ignores, as `nohup` does, is left to it."""
    known = (getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name))
    is_main = threading.current_thread() is threading.main_thread()
    numbers = [number for number in known if is_main and signal.getsignal(number) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, _exit)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _exit(number: int, frame: object) -> NoReturn:
    raise SystemExit(128 + number)
