"""Waiting for the program to import a module."""

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any


def after_import(name: str, action: Callable[[], None]) -> None:
    if name in sys.modules:
        action()
    else:
        sys.meta_path.insert(0, _Waiter(name, action))


class _Waiter:
    """A finder that lets the others find the module, and adds the action to their loader."""

    def __init__(self, name: str, action: Callable[[], None]) -> None:
        self._name, self._action = name, action
        self._waiting = True

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != self._name or not self._waiting:
            return None
        self._waiting = False
        try:
            spec = find_spec(name)
        finally:
            self._waiting = True  # A module may be looked for without being imported.
        if spec is not None and spec.loader is not None:
            self._extend(spec.loader)
        return spec

    def _extend(self, loader: Any) -> None:
        execute = loader.exec_module

        def exec_module(module: ModuleType) -> None:
            execute(module)
            if module.__name__ == self._name and self._waiting:
                self._waiting = False
                self._action()

        loader.exec_module = exec_module
