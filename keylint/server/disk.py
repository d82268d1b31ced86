"""Notice changes to the files that diagnostics rest on. Several editors watch no files for a server."""

import os
import stat
from collections.abc import Iterable

_State = tuple[int, ...]
_UNKNOWN = (-1,)


class Disk:
    def __init__(self) -> None:
        self._states: dict[str, _State] = {}

    def watch(self, paths: Iterable[str], since_ns: int) -> None:
        """The paths were read at some time after `since_ns`, so a later change may not have been seen."""
        for path in paths:
            if path not in self._states:
                state = _state(path)
                self._states[path] = _UNKNOWN if state and state[0] >= since_ns else state

    def changes(self, wanted: set[str]) -> set[str]:
        """Those of the paths that have changed since the last call. All others are forgotten."""
        before, self._states = self._states, {path: _state(path) for path in wanted}
        return {path for path, state in self._states.items() if state != before.get(path)}


def _state(path: str) -> _State:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return ()
    if stat.S_ISDIR(status.st_mode) and not path.endswith(os.sep):
        return (0,)  # It was not listed, so what it holds does not matter.
    return status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino
