"""Which modules may be loaded into one process with a given one. It errs towards too many."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from keylint.source.file import Source
from keylint.syntax.imports import imports_in
from keylint.syntax.layout import NEVER_FOLLOWED
from keylint.syntax.mentions import MAX_FILES, Area, areas_around, files_in, mentioning
from keylint.syntax.module import Module
from keylint.syntax.resolver import Resolver, Target

T = TypeVar("T")
_LOADERS = re.compile(
    r"\b(?:import_module|__import__|run_path|run_module|spec_from_file_location|instantiate|get_class|get_method"
    r"|locate|resolve_name|entry_points)\("
)


class Importers:
    """For the files around one. `libraries` are never taken for a folder of the same name that no import leads to."""

    def __init__(self, resolver: Resolver, path: Path, libraries: Collection[str]) -> None:
        self._resolver, self._workspace, self._libraries = resolver, resolver.workspace, libraries
        self._areas = tuple(areas_around(path, resolver.layout, resolver.workspace))

    def _remember(self, question: Hashable, work: Callable[[], T]) -> T:
        return self._workspace.remember((self._resolver, self._areas, question), work)

    @property
    def is_complete(self) -> bool:
        return all(len(files_in(area, self._workspace)) < MAX_FILES for area in self._areas)

    def mentioning(self, word: str) -> list[Source]:
        return [source for area in self._areas for source in mentioning(word, area, self._workspace)]

    def _paths(self) -> Iterator[str]:
        return (path for area in self._areas for path in files_in(area, self._workspace))

    def _modules(self, paths: Iterable[str]) -> list[Module]:
        return list(filter(None, map(self._resolver.module_in, paths)))

    def targets(self, importer: Module, dotted: str) -> list[Target]:
        """What an import may give. Where it leads nowhere, `sys.path` may have been set to any folder around."""
        found = self._resolver.resolve(importer, dotted)
        if found:
            return [found]
        *above, last = dotted.split(".")
        members = (self._resolver.member(module, last) for module in self._called(".".join(above)))
        return [*filter(None, members), *((module, "") for module in self._called(dotted))]

    def _called(self, dotted: str) -> list[Module]:
        head = dotted.partition(".")[0]
        if not head or head in NEVER_FOLLOWED or head in self._libraries:
            return []
        return self._modules(self._remember("names", self._by_name).get(dotted, ()))

    def _by_name(self) -> dict[str, list[str]]:
        """The files that each dotted name would load, were some folder that is no package on `sys.path`."""
        found = defaultdict(list)
        for path in (path for path in self._paths() if path.endswith(".py")):
            parts = Path(path.removesuffix(".py").removesuffix(os.sep + "__init__")).parts
            outside = len(Path(self._resolver.layout.import_root(os.path.dirname(path))).parts)
            for start in {len(parts) - 1, *range(max(outside - 2, 1), outside + 1)}:
                found[".".join(parts[start:])].append(path)
        return found

    def _loaded_by(self, module: Module) -> dict[Module, None]:
        def search() -> dict[Module, None]:
            paths = [str(folder / name) for folder in self._folders_above(module) for name in _RUN_FIRST]
            loaded = self._modules(paths)
            for dotted in {each.loaded.removesuffix("*") for each in imports_in(module.masked, 0, len(module.masked))}:
                if start := self._resolver.layout.start(module.source.path, dotted):
                    stems = (os.path.join(start[0], *start[1][:count]) for count in range(len(start[1]) + 1))
                    files = list(filter(None, map(self._resolver.layout.file_of, stems)))
                    loaded += self._modules(files)
                    if files:
                        continue
                parts = dotted.split(".")
                loaded += (each for count in range(len(parts)) for each in self._called(".".join(parts[: count + 1])))
            return dict.fromkeys(loaded)

        return self._remember(("loads", module), search)

    def _folders_above(self, module: Module) -> Iterator[Path]:
        inside = [area.folder for area in self._areas]
        return (folder for folder in module.source.path.parents if any(map(folder.is_relative_to, inside)))

    def _loading(self, module: Module) -> list[Module]:
        def search() -> list[Module]:
            path = module.source.path
            word = path.parent.name if module.is_package else path.stem
            paths = [str(each.path) for each in self.mentioning(word)]
            if path.name in _RUN_FIRST:
                paths += files_in(Area(str(path.parent)), self._workspace)
            run = re.compile(rf"^\s*%run\b.*\b{re.escape(word)}\b", re.MULTILINE)
            others = self._modules(paths)
            return [other for other in others if module in self._loaded_by(other) or _runs(other, run)]

        return self._remember(("loading", module), search)

    def loads_by_name(self, module: Module) -> bool:
        return self._remember(("loader", module), lambda: _LOADERS.search(module.masked) is not None)

    def company(self, home: Module, is_test: Callable[[str], bool]) -> list[Module]:
        """Whatever imports `home`, however indirectly, and all that those import. Sorted by path."""
        modules = _closure(_closure([home], self._loading), self._loaded_by)
        if any(map(self.loads_by_name, modules)):
            # A module that is loaded by a computed name may be any but a test.
            paths = (path for path in self._paths() if path.endswith(".py") and not is_test(Path(path).stem))
            modules |= dict.fromkeys(self._remember("all", lambda: self._modules(paths)))
        return sorted(modules, key=lambda module: str(module.source.path))


_RUN_FIRST = ("__init__.py", "conftest.py")


def _runs(module: Module, magic: re.Pattern[str]) -> bool:
    return module.source.is_notebook and magic.search(module.source.written) is not None


def _closure(start: Iterable[Module], step: Callable[[Module], Iterable[Module]]) -> dict[Module, None]:
    found = dict.fromkeys(start)
    pending = list(found)
    while pending:
        for module in step(pending.pop()):
            if module not in found:
                found[module] = None
                pending.append(module)
    return found
