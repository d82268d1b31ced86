"""Find the modules from which `import *` may bring a name, without walking every star import for every name."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

from keylint.syntax.module import Module


@dataclass(frozen=True, eq=False)
class _Reach:
    """A module and all that its star imports lead to. `packages` are the `__init__.py` among them."""

    modules: frozenset[Module]
    packages: tuple[Module, ...]


class Stars:
    def __init__(self, starred_by: Callable[[Module], list[Module]]) -> None:
        """`starred_by` gives the modules that one star-imports, in the order in which they win a name."""
        self._starred_by = starred_by
        self._reaches: dict[Module, _Reach] = {}
        self._entrances: dict[Module, dict[_Reach, Module]] = {}
        self._indexed: set[Module] = set()
        self._binders: dict[str, list[Module]] = {}

    def suppliers(self, module: Module, name: str) -> Iterator[Module]:
        """The modules that bind `name` and whose names reach `module`, the likeliest first."""
        for reach, starred in self._entrances_of(module).items():
            found = list(islice(filter(reach.modules.__contains__, self._binders.get(name, ())), 2))
            # Only a contest between modules needs the order of the imports.
            yield from found if len(found) < 2 else (each for each in self._walk(starred) if name in each.binders)

    def packages(self, module: Module) -> Iterator[Module]:
        """The packages whose names reach `module`. Their submodules are names too."""
        return (package for reach in self._entrances_of(module) for package in reach.packages)

    def _entrances_of(self, module: Module) -> dict[_Reach, Module]:
        """The modules that it star-imports, but only the first of those that reach the same."""
        if module not in self._entrances:
            entrances: dict[_Reach, Module] = {}
            for starred in self._starred_by(module):
                entrances.setdefault(self._reach(starred), starred)
            self._entrances[module] = entrances
        return self._entrances[module]

    def _walk(self, start: Module) -> Iterator[Module]:
        seen, pending = set(), [start]
        while pending:
            if (module := pending.pop()) not in seen:
                seen.add(module)
                yield module
                pending += reversed(self._starred_by(module))

    def _reach(self, start: Module) -> _Reach:
        if start not in self._reaches:
            modules = frozenset(self._walk(start))
            for module in modules - self._indexed:
                for name in module.binders:
                    self._binders.setdefault(name, []).append(module)
            self._indexed |= modules
            packages = sorted((module for module in modules if module.is_package), key=lambda each: each.source.path)
            self._share(start, _Reach(modules, tuple(packages)))
        return self._reaches[start]

    def _share(self, start: Module, reach: _Reach) -> None:
        """Every module in a cycle with `start` reaches just what it does."""
        importers: dict[Module, list[Module]] = {}
        for module in reach.modules:
            for starred in self._starred_by(module):
                importers.setdefault(starred, []).append(module)
        pending = [start]
        while pending:
            module = pending.pop()
            self._reaches[module] = reach
            pending += importers.pop(module, ())
