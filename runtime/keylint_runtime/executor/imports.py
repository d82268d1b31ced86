"""Imports: modules of the project, the pure part of the standard library, and stand-ins for the rest."""

import ast
import builtins
import importlib
import sys
from functools import partial
from itertools import takewhile
from pathlib import Path
from types import ModuleType

from keylint_runtime.executor.bindings import CONFIGURATION, STAR
from keylint_runtime.executor.captures import note_read
from keylint_runtime.executor.objects import Module
from keylint_runtime.executor.project import File
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.scopes import MISSING, Deferred, LazyScope, Scope
from keylint_runtime.executor.values import StandIn, Value, digest, library

_PURE_MODULES = {"bisect", "collections", "collections.abc", "heapq", "itertools", "math", "operator", "re", "string"}
_NEVER_THE_PROJECT = {"jax", "jaxlib", "numpy", *sys.stdlib_module_names}
_PURE_BUILTINS = {
    *("abs", "all", "any", "bin", "bool", "bytes", "callable", "chr", "complex", "dict", "divmod", "enumerate"),
    *("filter", "float", "format", "frozenset", "getattr", "hasattr", "hex", "int", "isinstance", "iter", "len"),
    *("list", "map", "max", "min", "next", "object", "ord", "pow", "range", "repr", "reversed", "round", "set"),
    *("setattr", "slice", "sorted", "str", "sum", "tuple", "type", "zip", "Ellipsis", "NotImplemented"),
}


def module_scope(run: Run, file: File) -> Scope:
    if file.path not in run.modules:
        scope = run.modules[file.path] = LazyScope(file, file.tree, names={"__name__": Path(file.path).stem})
        scope.get(run, CONFIGURATION)
    found: Scope = run.modules[file.path]
    return found


def look_up(run: Run, name: str, scope: Scope) -> Value:
    """The value of a variable. One that nothing binds is a stand-in."""
    inner: Scope | None = scope.declared.get(name, scope)
    while inner:
        if (value := inner.get(run, name)) is not MISSING:
            return value if inner is scope else note_read(run, inner, name, value)
        inner = inner.parent
    if hasattr(builtins, name):
        value = getattr(builtins, name)
        is_exception = isinstance(value, type) and issubclass(value, BaseException)
        return value if name in _PURE_BUILTINS or is_exception else library(f"builtins.{name}")
    value = _from_stars(run, scope.module, name, set())
    return StandIn(digest(scope.file.name, name), name) if value is MISSING else value


def import_module(run: Run, name: str, importer: File, level: int = 0) -> Value:
    parts = name.split(".") if name else []
    if level:
        folders = Path(importer.path).parents
        folder = folders[min(level, len(folders)) - 1]
        return Module(".".join([_package_name(folder), *parts]), folder.joinpath(*parts))
    if name in _PURE_MODULES:
        return importlib.import_module(name)
    stem = None if parts[0] in _NEVER_THE_PROJECT else run.project.top_level(parts[0], importer)
    return Module(name, stem.joinpath(*parts[1:])) if stem else library(name)


def _package_name(folder: Path) -> str:
    is_nested = folder != folder.parent and (folder.parent / "__init__.py").is_file()
    return f"{_package_name(folder.parent)}.{folder.name}" if is_nested else folder.name


def member(run: Run, module: Value, name: str) -> Value:
    """A name from a module of any kind."""
    if isinstance(module, StandIn):
        return False if name == "TYPE_CHECKING" else library(f"{module.name}.{name}")
    full_name = f"{module.__name__ if isinstance(module, ModuleType) else module.name}.{name}"
    if run.interpreter.is_modelled(full_name):
        return library(full_name)
    if isinstance(module, ModuleType):
        if full_name in _PURE_MODULES:
            return importlib.import_module(full_name)
        value = MISSING if name.startswith("_") else getattr(module, name, MISSING)
        return library(full_name) if value is MISSING or isinstance(value, ModuleType) else value
    value = _project_member(run, module, name, set())
    return library(full_name) if value is MISSING else value


def _project_member(run: Run, module: Module, name: str, seen: set[Path]) -> Value:
    file = run.project.module(module.stem)
    if file is None or module.stem in seen:
        return MISSING
    scope = module_scope(run, file)
    if (value := scope.get(run, name)) is not MISSING:
        return value
    stem = module.stem / name
    if file.path.endswith("__init__.py") and (stem.is_dir() or Path(f"{stem}.py").is_file()):
        return Module(f"{module.name}.{name}", stem)
    return _from_stars(run, scope, name, seen | {module.stem})


def _from_stars(run: Run, scope: Scope, name: str, seen: set[Path]) -> Value:
    scope.get(run, STAR)
    for module in reversed(scope.stars):
        if isinstance(module, Module):
            if (value := _project_member(run, module, name, seen)) is not MISSING:
                return value
        elif isinstance(module, StandIn) and run.interpreter.is_modelled(f"{module.name}.{name}"):
            return member(run, module, name)
    return MISSING


def execute_import(run: Run, statement: ast.Import | ast.ImportFrom, scope: Scope) -> None:
    for alias in statement.names:
        if isinstance(statement, ast.Import):
            name = alias.name if alias.asname else alias.name.partition(".")[0]
            scope.set(alias.asname or name, import_module(run, name, scope.file))
            continue
        module = import_module(run, statement.module or "", scope.file, statement.level)
        if alias.name == STAR:
            scope.stars.append(module)
        else:
            scope.set(alias.asname or alias.name, Deferred(partial(member, run, module, alias.name)))


def configure_by_imports(run: Run, file: File) -> None:
    """Set the options that a file's own packages, and the modules that it imports, set as they are imported."""
    stems = list(takewhile(lambda folder: (folder / "__init__.py").is_file(), Path(file.path).parents))[::-1]
    for name, level in file.imports:
        if isinstance(module := import_module(run, name, file, level), Module):
            stems.append(module.stem)
    for stem in stems:
        if run.project.may_configure(stem) and (other := run.project.module(stem)) and other.path != file.path:
            module_scope(run, other)
