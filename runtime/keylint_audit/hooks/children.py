"""Seeing the program start a process."""

import subprocess
import sys
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any

from keylint_audit.hooks.imports import after_import

Environment = Mapping[Any, Any] | None


def install(starting: Callable[[Any, Environment], Environment]) -> None:
    """`starting` is given the command and its environment, or `None` for this process's, and gives the one to use."""
    execute = vars(subprocess.Popen)["_execute_child"]

    @wraps(execute)
    def executed(self: Any, command: Any, *options: Any) -> Any:
        # After the command come the executable, `preexec_fn`, `close_fds`, `pass_fds`, the folder and the environment.
        return execute(self, command, *options[:5], starting(command, options[5]), *options[6:])

    def install_in_multiprocessing() -> None:
        process = sys.modules["multiprocessing.process"].BaseProcess
        start = process.start
        process.start = wraps(start)(lambda self: (starting((), None), start(self))[1])

    subprocess.Popen._execute_child = executed  # type: ignore[attr-defined]
    after_import("multiprocessing.process", install_in_multiprocessing)
