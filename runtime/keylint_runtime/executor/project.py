"""Finding and parsing the files of the user's project. None is ever imported."""

import ast
import os
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from keylint_runtime.claims import Document
from keylint_runtime.executor.marimo import with_cells_inlined
from keylint_runtime.executor.selections import OPTION_NAME

MAX_FILE_SIZE = 10_000_000


@dataclass(frozen=True, eq=False)
class File:
    path: str
    name: str
    tree: ast.Module
    cells: tuple[tuple[int, int], ...] = ()

    def line(self, row: int) -> str:
        """A row as the user knows it."""
        for number, first in reversed(self.cells):
            if first <= row:
                return f"cell {number} line {row - first + 1}"
        return f"line {row}"

    @cached_property
    def imports(self) -> dict[tuple[str, int], int]:
        """What its top statements may import, as a name and a number of leading dots, with the first row of each."""
        found: dict[tuple[str, int], int] = {}
        for statement in self.tree.body:
            if isinstance(statement, ast.Import | ast.ImportFrom):
                home, level = getattr(statement, "module", None) or "", getattr(statement, "level", 0)
                names = [f"{home}.{alias.name}".lstrip(".") for alias in statement.names if alias.name != "*"]
                for name in filter(None, (home, *names)):
                    found.setdefault((name, level), statement.lineno)
        return found

    @cached_property
    def mentions(self) -> dict[str, list[int]]:
        """The rows on which each name or attribute stands."""
        found: dict[str, list[int]] = {}
        for node in ast.walk(self.tree):
            if isinstance(node, ast.Name | ast.Attribute):
                found.setdefault(node.id if isinstance(node, ast.Name) else node.attr, []).append(node.lineno)
        return found

    @cached_property
    def computed_attributes(self) -> set[str]:
        """The names of the methods, and of the attributes and keywords that are given the result of arithmetic."""
        found: set[str] = set()
        for node in ast.walk(self.tree):
            match node:
                case ast.FunctionDef(name) | ast.AugAssign(ast.Attribute(attr=name)):
                    found.add(name)
                case ast.keyword(str(name), ast.BinOp()):
                    found.add(name)
                case ast.Assign([ast.Attribute(attr=name)], value) | ast.AnnAssign(ast.Attribute(attr=name), _, value):
                    found.update([name] if isinstance(value, ast.BinOp | ast.Call | ast.IfExp) else [])
        return found

    @cached_property
    def active_rows(self) -> set[int]:
        """The rows on which a call, a loop or a decorator starts."""
        nodes = list(ast.walk(self.tree))
        decorators = [decorator for node in nodes for decorator in getattr(node, "decorator_list", ())]
        return {
            node.lineno for node in (*decorators, *(n for n in nodes if isinstance(n, ast.Call | ast.For | ast.While)))
        }


@dataclass(eq=False)
class Project:
    """The files parsed so far. A folder without `__init__.py` is an empty file."""

    files: dict[str, File | None] = field(default_factory=dict)
    documents: dict[str, Document] = field(default_factory=dict)
    roots: dict[tuple[str, str], Path | None] = field(default_factory=dict)
    configuring: dict[Path, bool] = field(default_factory=dict)
    # The steps that have gone into the claim that is being judged.
    steps: int = 0

    def add(self, document: Document) -> File:
        """Let the document stand for its file. Raises SyntaxError."""
        file = self.files.get(document.path)
        if file is None or self.documents.get(document.path) != document:
            file = File(document.path, document.name, _parse_document(document), document.cells)
            self.files[document.path], self.documents[document.path] = file, document
        return file

    def file(self, path: str) -> File:
        """A file that was added."""
        file = self.files[path]
        assert file
        return file

    def module(self, stem: Path) -> File | None:
        """The package or the module at a path without suffix."""
        for path in (stem / "__init__.py", Path(f"{stem}.py"), stem):
            if str(path) not in self.files:
                self.files[str(path)] = _read(path)
            if file := self.files[str(path)]:
                return file
        return None

    def may_configure(self, stem: Path) -> bool:
        """Whether a module names one of JAX's options. Most do not, and need not be parsed to find that out."""
        if stem not in self.configuring:
            self.configuring[stem] = False
            for path in (stem / "__init__.py", Path(f"{stem}.py")):
                with suppress(OSError):
                    if path.is_file() and path.stat().st_size <= MAX_FILE_SIZE:
                        self.configuring[stem] |= bool(OPTION_NAME.search(path.read_text("utf-8", "replace")))
        return self.configuring[stem]

    def top_level(self, name: str, importer: File) -> Path | None:
        """Where the module that `importer` imports as `name` lies, if it is part of the project."""
        folder = os.path.dirname(importer.path)
        if (name, folder) not in self.roots:
            self.roots[name, folder] = next(_candidates(name, Path(folder)), None)
        return self.roots[name, folder]


def _candidates(name: str, folder: Path) -> Iterator[Path]:
    for parent in (folder, *folder.parents):
        if not (parent / "__init__.py").is_file():
            for stem in (parent / name, parent / "src" / name):
                if Path(f"{stem}.py").is_file() or any(stem.glob("*.py")) or folder.is_relative_to(stem):
                    yield stem
        if (parent == Path.cwd() and not (parent / "__init__.py").is_file()) or (parent / ".git").exists():
            return


def _parse(text: str | bytes) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return with_cells_inlined(ast.parse(text))


def _parse_document(document: Document) -> ast.Module:
    try:
        return _parse(document.text)
    except SyntaxError:
        if not document.cells:
            raise
    lines = document.text.split("\n")
    body: list[ast.stmt] = []
    for first, end in pairwise([*(row - 1 for _, row in document.cells), len(lines)]):
        with suppress(SyntaxError):
            body += _parse("\n" * first + "\n".join(lines[first:end])).body
    return ast.Module(body, [])


def _shown(path: Path) -> str:
    # No relative path leads to another drive.
    return Path(os.path.relpath(path) if path.drive == Path.cwd().drive else path).as_posix()


def _read(path: Path) -> File | None:
    try:
        if path.is_dir():
            return File(str(path / "__init__.py"), path.name, ast.Module([], []))
        if path.suffix == ".py" and path.is_file() and path.stat().st_size <= MAX_FILE_SIZE:
            return File(str(path), _shown(path), _parse(path.read_bytes()))
    except (OSError, SyntaxError, ValueError, RecursionError):
        # What cannot be read is treated like any import from outside the project.
        pass
    return None
