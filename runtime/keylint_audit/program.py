"""Running a script or a module in this process, as `python` would."""

import atexit
import builtins
import os
import pkgutil
import runpy
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from types import ModuleType

_INTERRUPTED = 128 + signal.SIGINT


def run_program(target: str, arguments: Sequence[str], is_module: bool, was_stopped: Callable[[], bool]) -> int:
    """Gives the exit status, once the program's threads and exit handlers have ended too."""
    sys.modules["__main__"] = main = ModuleType("__main__")
    vars(main).update(__builtins__=builtins, __annotations__={})
    sys.argv = ["-m" if is_module else target, *arguments]
    try:
        _execute(target, main, is_module)
        status = 0
    except SystemExit as request:
        status = _requested(request.code)
    except BaseException as error:
        traceback = error.__traceback__
        while traceback and traceback.tb_frame.f_code.co_filename == __file__:
            traceback = traceback.tb_next
        if not (isinstance(error, KeyboardInterrupt) and was_stopped()):
            sys.excepthook(type(error), error.with_traceback(traceback), traceback)
        status = _INTERRUPTED if isinstance(error, KeyboardInterrupt) else 1
    # Python would do both only after the report, and too late to change the exit status.
    with suppress(KeyboardInterrupt, SystemExit):
        threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    return status


def _execute(target: str, main: ModuleType, is_module: bool) -> None:
    run_as_main = runpy._run_module_as_main  # type: ignore[attr-defined]
    path = os.path.abspath(target)
    if is_module:
        _search_first(os.getcwd())
        run_as_main(target)
    elif pkgutil.get_importer(path) is not None:  # A folder or an archive, with a `__main__.py`.
        sys.path[: 0 if sys.flags.safe_path else 1] = [path]
        run_as_main("__main__", alter_argv=False)
    else:
        _search_first(os.path.dirname(os.path.realpath(path)))
        vars(main).update(__file__=path, __cached__=None, __loader__=SourceFileLoader("__main__", path))
        with open(path, "rb") as file:
            code = compile(file.read(), path, "exec", dont_inherit=True)
        exec(code, vars(main))


def _search_first(folder: str) -> None:
    if not sys.flags.safe_path:
        sys.path[0] = folder


def _requested(code: object) -> int:
    if code is None or isinstance(code, int):
        return code or 0
    print(code, file=sys.stderr)
    return 1
