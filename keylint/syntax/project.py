"""Find and load the other modules of a file's project. They are read, never imported."""

import os
import re

from keylint.syntax import ir
from keylint.syntax.cache import imported_module
from keylint.syntax.importers import files_mentioning
from keylint.syntax.layout import Layout
from keylint.syntax.module import Module

MAX_REEXPORTS = 10

Target = tuple[Module, str]
"""A module and a name in it. The name is "" for the module itself."""


class Project:
    """The modules seen from one checked file. It answers from memory, so it lives for one check."""

    def __init__(self, module: Module, *, shortcuts: bool) -> None:
        self._shortcuts = shortcuts
        self._files: dict[str, Module | None] = {str(module.source.path): module}
        self._targets: dict[tuple[Module, str], Target | None] = {}
        self._layout = Layout()
        self.module = module

    def _file(self, path: str) -> Module | None:
        if path not in self._files:
            self._files[path] = imported_module(path, piecewise=self._shortcuts)
        return self._files[path]

    def _module_at(self, stem: str) -> Module | None:
        return self._file(os.path.join(stem, "__init__.py")) or self._file(stem + ".py")

    def resolve(self, importer: Module, dotted: str, hops: int = 0) -> Target | None:
        """Where the dotted name of an import in `importer` is defined, past any re-exports within the project."""
        key = (importer, dotted)
        if key not in self._targets:
            self._targets[key] = None  # ends import cycles
            if hops < MAX_REEXPORTS and (start := self._layout.start(importer.source.path, dotted)):
                self._targets[key] = self._resolve(*start, hops)
        return self._targets[key]

    def _resolve(self, stem: str, parts: list[str], hops: int) -> Target | None:
        if not parts:
            module = self._module_at(stem)
            return (module, "") if module else None
        owner = self._module_at(os.path.join(stem, *parts[:-1]))
        if owner and (member := self.member(owner, parts[-1], hops)):
            return member
        module = self._module_at(os.path.join(stem, *parts))
        return (module, "") if module else None

    def importers(self, home: Module, names: set[str]) -> list[Module]:
        """The modules that import one of these names from `home`, or `home` itself."""
        modules = map(self._file, files_mentioning(home.source.path, names, self._layout))
        return [module for module in modules if module and self._imports_from(module, home, names)]

    def _imports_from(self, module: Module, home: Module, names: set[str]) -> bool:
        stem = home.source.path.parent.name if home.source.path.stem == "__init__" else home.source.path.stem
        if re.search(rf"\n[ \t]*(?:from|import)\b.*\b{re.escape(stem)}\b", "\n" + module.masked):
            return True
        aliases = (alias for unit in module.units if unit.kind == "import" for alias in module.aliases(unit))
        for alias in aliases:
            owner, name = self.resolve(module, alias.target) or (None, "")
            reexported = (self.member(owner, wanted) for wanted in names) if owner and not name else ()
            if owner is home or any(target and target[0] is home for target in reexported):
                return True
        return False

    def member(self, module: Module, name: str, hops: int = 0) -> Target | None:
        """Where `module.name` is defined. A name imported from outside the project stays with `module`."""
        if units := module.binders.get(name):
            if units[-1].kind != "import":
                return module, name
            alias = module.bindings(name)[-1]
            assert isinstance(alias, ir.Alias)
            if target := self.resolve(module, alias.target, hops + 1):
                return target
            if self._layout.start(module.source.path, alias.target) is None:
                return module, name
        for star in module.bindings("*"):
            assert isinstance(star, ir.Alias)
            if target := self.resolve(module, star.target[:-1] + name, hops + 1):
                return target
        if module.source.path.name == "__init__.py":
            submodule = self._module_at(os.path.join(module.source.path.parent, name))
            return (submodule, "") if submodule else None
        return None
