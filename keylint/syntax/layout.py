"""Where on disk an import points, within the importing file's own project."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT_MARKERS = ("pyproject.toml", "setup.py", "setup.cfg", ".git")
NEVER_FOLLOWED = frozenset({"jax", "numpy", *sys.stdlib_module_names})


def _ancestors(folder: str) -> Iterator[str]:
    yield folder
    while (parent := os.path.dirname(folder)) != folder:
        yield (folder := parent)


class Layout:
    """It answers from memory, so it lives for one check."""

    def __init__(self) -> None:
        self._roots: dict[str, list[str]] = {}
        self._contents: dict[tuple[str, tuple[str, ...]], bool] = {}
        self._stems: dict[tuple[str, str], str | None] = {}

    def start(self, importer: Path, dotted: str) -> tuple[str, list[str]] | None:
        """The path, without a suffix, of the import's first module or package, and the names below that."""
        folder = os.path.dirname(importer)
        relative = dotted.lstrip(".")
        parts = relative.split(".") if relative else []
        if level := len(dotted) - len(relative):
            return os.path.normpath(os.path.join(folder, *[".."] * (level - 1))), parts
        if not parts or parts[0] in NEVER_FOLLOWED:
            return None
        if (folder, parts[0]) not in self._stems:
            self._stems[folder, parts[0]] = self._stem(folder, parts[0])
        stem = self._stems[folder, parts[0]]
        return None if stem is None else (stem, parts[1:])

    def _stem(self, folder: str, name: str) -> str | None:
        stems = [os.path.join(root, name) for root in self._roots_of(folder)]
        for stem in stems:
            if os.path.isfile(os.path.join(stem, "__init__.py")) or os.path.isfile(stem + ".py"):
                return stem
        # A namespace package has no `__init__.py`: it is an enclosing folder of that name, or a folder in a root.
        above, found, _ = (folder + os.sep).rpartition(os.sep + name + os.sep)
        return above + found[:-1] if found else next(filter(os.path.isdir, stems), None)

    def _roots_of(self, folder: str) -> list[str]:
        """The folders from which absolute imports in `folder` may start."""
        if folder not in self._roots:
            top = self.project_root(folder)
            roots = [self.import_root(folder), *([top, os.path.join(top, "src")] if top else [])]
            self._roots[folder] = list(dict.fromkeys(roots))
        return self._roots[folder]

    def import_root(self, folder: str) -> str:
        """The nearest folder, from this one up, that is not a package."""
        return next((above for above in _ancestors(folder) if not self._holds(above, "__init__.py")), folder)

    def project_root(self, folder: str) -> str | None:
        return next((above for above in _ancestors(folder) if self._holds(above, *ROOT_MARKERS)), None)

    def _holds(self, folder: str, *names: str) -> bool:
        if (folder, names) not in self._contents:
            self._contents[folder, names] = any(os.access(os.path.join(folder, name), os.F_OK) for name in names)
        return self._contents[folder, names]
