"""Where on disk an import points, within the importing file's own project."""

import os
import sys
from pathlib import Path

from keylint.source.workspace import Workspace

ROOT_MARKERS = ("pyproject.toml", "setup.py", "setup.cfg", ".git")
_LEVELS_UP = 3
NEVER_FOLLOWED = frozenset({"jax", "numpy", *sys.stdlib_module_names})


class Layout:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def start(self, importer: Path, dotted: str) -> tuple[str, list[str]] | None:
        """The path, without a suffix, of the import's first module or package, and the names below that."""
        relative = dotted.lstrip(".")
        parts = relative.split(".") if relative else []
        if level := len(dotted) - len(relative):
            return os.path.normpath(os.path.join(importer, *[".."] * level)), parts
        if not parts or parts[0] in NEVER_FOLLOWED:
            return None
        folder = os.path.dirname(importer)
        stem = self._workspace.remember(("stem", folder, parts[0]), lambda: self._stem(folder, parts[0]))
        return None if stem is None else (stem, parts[1:])

    def _stem(self, folder: str, name: str) -> str | None:
        kind, top = self._workspace.kind, self.project_root(folder)
        roots = [self.import_root(folder), *([top, os.path.join(top, "src")] if top else [])]
        stems = [os.path.join(root, name) for root in dict.fromkeys(roots)]
        for stem in stems:
            if self.file_of(stem):
                return stem
        if not top and self.import_root(folder) == folder and (beside := self._beside(folder, name)):
            return beside
        # A namespace package has no `__init__.py`: it is an enclosing folder of that name, or a folder in a root.
        above, found, _ = (folder + os.sep).rpartition(os.sep + name + os.sep)
        return above + found[:-1] if found else next((stem for stem in stems if kind(stem) == "folder"), None)

    def _beside(self, scripts: str, name: str) -> str | None:
        """With no marker to say where the project starts, a folder of scripts mostly lies beside what they import."""
        folders = [str(each) for each in Path(scripts).parents][:_LEVELS_UP]
        stems = [os.path.join(above, *inner, name) for above in folders for inner in ((), ("src",))]
        packages = (stem for stem in stems if self._holds(stem, "__init__.py"))
        nearest = (stem for stem in stems[:1] if self.file_of(stem) or self._workspace.kind(stem) == "folder")
        return next(packages, None) or next(nearest, None)

    def file_of(self, stem: str) -> str | None:
        """The file of the package or module at this path without a suffix."""
        files = (os.path.join(stem, "__init__.py"), stem + ".py")
        return next((file for file in files if self._workspace.kind(file) == "file"), None)

    def import_root(self, folder: str) -> str:
        """The nearest folder, from this one up, that is not a package."""

        def search() -> str:
            above = os.path.dirname(folder)
            return self.import_root(above) if above != folder and self._holds(folder, "__init__.py") else folder

        return self._workspace.remember(("import root", folder), search)

    def project_root(self, folder: str) -> str | None:
        def search() -> str | None:
            if self._holds(folder, *ROOT_MARKERS):
                return folder
            above = os.path.dirname(folder)
            return None if above == folder else self.project_root(above)

        return self._workspace.remember(("project root", folder), search)

    def _holds(self, folder: str, *names: str) -> bool:
        return any(self._workspace.kind(os.path.join(folder, name)) != "missing" for name in names)
