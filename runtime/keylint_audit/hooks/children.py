"""Noting that the program started workers, so that a run whose draws happen there does not pass for a clean one."""

import sys
from functools import wraps
from typing import Any

from keylint_audit.hooks.imports import after_import
from keylint_audit.record import run


def install() -> None:
    after_import("multiprocessing.process", _install_in_multiprocessing)


def _install_in_multiprocessing() -> None:
    process = sys.modules["multiprocessing.process"].BaseProcess
    start = process.start

    @wraps(start)
    def started(self: Any) -> None:
        if run.current:
            run.current.unwatched.add("in the processes that `multiprocessing` started")
        start(self)

    process.start = started
