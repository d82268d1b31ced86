"""Where names live. A scope that the snippet does not run through binds each name when it is first needed."""

import ast
import math
from collections.abc import Callable
from dataclasses import dataclass, field

from keylint_runtime.executor.bindings import (
    Definition,
    ScopeNode,
    bindings,
    bound_names,
    own_statements,
    rebound_names,
)
from keylint_runtime.executor.errors import NotRun, Raised
from keylint_runtime.executor.project import File
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.values import StandIn, Value, digest, is_setting

MISSING: Value = object()


@dataclass(eq=False)
class Deferred:
    """An imported name, whose module is not read until the name is used."""

    compute: Callable[[], Value] | None
    value: Value = MISSING


def _resolve(value: Value) -> Value:
    if not isinstance(value, Deferred):
        return value
    # While it is computed it is missing, which ends cycles and lets a package import its own submodule.
    compute, value.compute = value.compute, None
    if compute:
        value.value = compute()
    return value.value


@dataclass(eq=False)
class Scope:
    """`declared` maps each `global` or `nonlocal` name to its home. `stars` are the modules imported with `*`."""

    file: File
    node: ScopeNode | None
    parent: "Scope | None" = None
    names: dict[str, Value] = field(default_factory=dict)
    declared: dict[str, "Scope"] = field(default_factory=dict)
    stars: list[Value] = field(default_factory=list)
    # The class that a method was defined in, or that a class body builds.
    owner: Value = None
    statement: ast.stmt | None = None
    # Whether a condition has been tested here.
    branched: bool = False
    # Whether a `while` loop here has had its few passes.
    overdue: bool = False

    def get(self, run: Run, name: str) -> Value:
        return _resolve(self.names.get(name, MISSING))

    def set(self, name: str, value: Value) -> None:
        if name in self.declared:
            self.declared[name].set(name, value)
        else:
            self.names[name] = value

    def home(self, run: Run, name: str) -> "Scope":
        """The nearest scope that binds the name, or else the module's."""
        scope = self
        while scope.parent and scope.get(run, name) is MISSING:
            scope = scope.parent
        return scope

    @property
    def module(self) -> "Scope":
        return self.parent.module if self.parent else self

    @property
    def for_closures(self) -> "Scope":
        """A class body is invisible to the functions in it."""
        return self.parent.for_closures if isinstance(self.node, ast.ClassDef) and self.parent else self


@dataclass(eq=False)
class LazyScope(Scope):
    """Runs only the statements that bind the names asked for.

    They may run out of order, so each name keeps all its values by row, and a statement sees those from above it.
    """

    versions: dict[str, dict[float, Value]] = field(default_factory=dict)
    done: set[ast.stmt] = field(default_factory=set)
    row: float = math.inf

    def get(self, run: Run, name: str) -> Value:
        assert self.node
        statements = bindings(self.node).get(name, ())
        for statement in statements:
            if statement.lineno < self.row:
                self._run(run, statement)
        earlier = [row for row in self.versions.get(name, ()) if row <= self.row]
        if earlier:
            return _resolve(self.versions[name][max(earlier)])
        if name in self.names or isinstance(self.node, ast.ClassDef):
            return self.names.get(name, MISSING)
        # A cycle of imports can ask for a name from further down.
        for statement in statements:
            if isinstance(statement, Definition | ast.ClassDef | ast.Import | ast.ImportFrom):
                self._run(run, statement)
        if name in self.versions:
            return _resolve(self.versions[name][max(self.versions[name])])
        return MISSING

    def set(self, name: str, value: Value) -> None:
        assert self.node
        if self.row != math.inf and is_setting(value) and name in rebound_names(self.node):
            # A function that has run before the snippet may have changed it.
            value = StandIn(digest(self.file.name, name), name)
        self.versions.setdefault(name, {})[self.row] = value

    def _run(self, run: Run, statement: ast.stmt) -> None:
        if statement in self.done:
            return
        self.done.add(statement)
        outer, self.row = self.row, statement.lineno
        try:
            if isinstance(statement, ast.For | ast.While):
                raise NotRun("a loop outside the snippet")
            with run.set_aside():
                for _ in run.interpreter.execute(run, [statement], self):
                    pass
        except (Raised, NotRun):
            for name in {name for inner in own_statements([statement]) for name in bound_names(inner)}:
                self.set(name, run.fresh(name))
        finally:
            self.row = outer
