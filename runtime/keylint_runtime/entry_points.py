"""Where a run starts, and how that function is called."""

import ast
import re
from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import islice
from types import GeneratorType

from keylint_runtime.claims import Site
from keylint_runtime.executor.bindings import Definition, own_statements, positional
from keylint_runtime.executor.calls import UNKNOWN_KEYWORDS, call, finish
from keylint_runtime.executor.definitions import define_class, define_function
from keylint_runtime.executor.elements import unpack
from keylint_runtime.executor.events import Step, touches
from keylint_runtime.executor.expressions import make_function
from keylint_runtime.executor.imports import configure_by_imports, module_scope
from keylint_runtime.executor.objects import (
    Class,
    Descriptor,
    Instance,
    Partial,
    Transformed,
    bind_member,
    open_parameters,
    underlying,
)
from keylint_runtime.executor.project import File
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.scopes import Scope
from keylint_runtime.executor.statements import execute, note_reached
from keylint_runtime.executor.trees import leaves
from keylint_runtime.executor.unknowns import enclosing_scope, unknown_argument, unknown_self
from keylint_runtime.executor.values import FEW, KeyValue, Value

Nesting = tuple[Definition | ast.ClassDef, ...]
PROCESS_PARAMETER = re.compile(r"(process|host|proc)_?(index|idx|id)\b")
_MAX_LEFTOVERS = 8
_LONG_BODY = 150
_MAX_YIELDS = 32


@dataclass(frozen=True)
class EntryPoint:
    """A function by the definitions that lead to it, or a module's own code if there are none."""

    file: File
    nesting: Nesting = ()

    @property
    def is_long(self) -> bool:
        return _size(self.nesting[-1] if self.nesting else self.file.tree) > _LONG_BODY

    def holds(self, site: Site) -> bool:
        return site.path == self.file.path and (not self.nesting or _spans(self.nesting[-1], site.row))


@cache
def _size(node: ast.Module | Definition | ast.ClassDef) -> int:
    return sum(1 for _ in own_statements(node.body))


def _spans(node: Definition | ast.ClassDef, row: int) -> bool:
    return min(part.lineno for part in (node, *node.decorator_list)) <= row <= (node.end_lineno or 0)


@cache
def _definitions(node: ast.Module | Definition | ast.ClassDef) -> list[Definition | ast.ClassDef]:
    found = [inner for inner in own_statements(node.body) if isinstance(inner, Definition | ast.ClassDef)]
    return sorted(found, key=_last_row)


def _last_row(node: ast.stmt) -> int:
    return node.end_lineno or 0


def _definition_at(outer: ast.Module | Definition | ast.ClassDef, row: int) -> Definition | ast.ClassDef | None:
    definitions = _definitions(outer)
    index = bisect_left(definitions, row, key=_last_row)
    return definitions[index] if index < len(definitions) and _spans(definitions[index], row) else None


def entries_around(file: File, row: int) -> list[EntryPoint]:
    """The functions that hold a row, from the inside out, or else the module."""
    nesting: Nesting = ()
    while inner := _definition_at(nesting[-1] if nesting else file.tree, row):
        nesting = (*nesting, inner)
    ends = [end for end in range(len(nesting), 0, -1) if isinstance(nesting[end - 1], Definition)]
    return [EntryPoint(file, nesting[:end]) for end in ends] or [EntryPoint(file)]


@lru_cache(maxsize=64)
def callers(entry: EntryPoint) -> list[EntryPoint]:
    """The code in the same file that mentions an entry's name, or the class of a method that has no plain call."""
    if not entry.nesting:
        return []
    is_special = entry.nesting[-1].name.startswith("__") and len(entry.nesting) > 1
    rows = sorted(entry.file.mentions.get(entry.nesting[-2 if is_special else -1].name, ()))
    return list(dict.fromkeys(entries_around(entry.file, row)[0] for row in rows))


def enter(run: Run, entry: EntryPoint) -> None:
    """Run the entry, and then whatever it made but did not call on the way to a site."""
    run.stop_before = _after_the_sites(run, entry)
    configure_by_imports(run, entry.file)
    if entry.nesting:
        _call_with_unknowns(run, entry.file, _define(run, entry))
    else:
        scope = run.modules[entry.file.path] = Scope(entry.file, entry.file.tree, names={"__name__": "__main__"})
        finish(execute(run, entry.file.tree.body, scope))
    for _ in range(_MAX_LEFTOVERS if run.scenario.leftovers else 0):
        waiting = [callee for callee in run.uncalled if _is_waiting(run, callee)]
        given_away = {underlying(callee) for callee in run.given_away}
        public = [callee for callee in waiting if not entry.nesting or underlying(callee) in given_away]
        if not public:
            if not waiting or any(touches(event.path, run.claim.primary) for event in run.events):
                return
            # Its call may lie on another path, so it must not meet the uses on this one.
            run.events.clear()
        _call_with_unknowns(run, entry.file, (public or waiting)[-1])


def _after_the_sites(run: Run, entry: EntryPoint) -> ast.stmt | None:
    """Where the entry can stop, if its sites are in its own code. One in a closure may run at any time."""
    rows = [site.row for site in run.claim.sites if entry.holds(site)]
    homes = [entries_around(entry.file, row)[0] for row in rows]
    if run.scenario.follows_keys or not entry.holds(run.claim.primary) or any(home != entry for home in homes):
        return None
    body = entry.nesting[-1].body if entry.nesting else entry.file.tree.body
    # A marimo notebook does not run in the order of its rows.
    last = max(
        (index for index, statement in enumerate(body) if run.named_rows(entry.file, statement)), default=len(body)
    )
    earlier = body[: last + 1]
    lambdas = (node for statement in earlier for node in ast.walk(statement) if isinstance(node, ast.Lambda))
    if len(rows) < 2 or any(run.named_rows(entry.file, node) for node in lambdas):
        return None
    return next(iter(body[len(earlier) :]), None)


def _is_waiting(run: Run, callee: Value) -> bool:
    function = underlying(callee)
    if isinstance(callee, Transformed):
        return True
    # A method that holds a site is an entry of its own.
    is_method = function is not None and isinstance(function.scope.node, ast.ClassDef)
    return function is not None and function.node not in run.entered and not (is_method and callee is function)


def _define(run: Run, entry: EntryPoint) -> Value:
    """The entry with its decorators, in scopes that stand in for the functions and classes around it."""
    scope = module_scope(run, entry.file)
    for node in entry.nesting[:-1]:
        with run.set_aside():
            if isinstance(node, ast.ClassDef):
                cls = scope.get(run, node.name)
                if not (isinstance(cls, Class) and cls.scope and cls.scope.node is node):
                    cls = define_class(run, node, scope)
                assert cls.scope
                scope = cls.scope
            else:
                scope = enclosing_scope(run, make_function(run, node, scope), _receiver(node, scope))
    node = entry.nesting[-1]
    assert isinstance(node, Definition)
    note_reached(run, node, scope)
    callee = define_function(run, node, scope)
    if isinstance(callee, Instance):
        # How the object that a decorator made of it is used is for its callers to show.
        callee = make_function(run, node, scope)
    if not isinstance(scope.node, ast.ClassDef):
        return callee
    if isinstance(callee, Descriptor) and callee.kind == "property":
        callee = callee.function
    return bind_member(callee, unknown_self(scope.owner), scope.owner)


def _receiver(node: Definition, scope: Scope) -> Value:
    decorators = {getattr(decorator, "id", None) for decorator in node.decorator_list}
    if not isinstance(scope.node, ast.ClassDef) or "staticmethod" in decorators:
        return None
    return scope.owner if "classmethod" in decorators else unknown_self(scope.owner)


def _call_with_unknowns(run: Run, file: File, callee: Value) -> None:
    step = Step(file, 0, 0, run.serial(), "call")
    if run.scenario.twice and (function := underlying(callee)):
        run.repeated[step.serial] = function.node
    for index in range(2 if run.scenario.twice or run.scenario.two_processes else 1):
        run.process = index if run.scenario.two_processes else 0
        args, kwargs = _unknown_arguments(run, callee, index)
        with run.inside(replace(step, index=index)):
            result = call(run, callee, args, kwargs)
            run.given_away += leaves(result)
            if isinstance(result, GeneratorType):
                run.cut_short |= len(list(islice(result, _MAX_YIELDS))) == _MAX_YIELDS


def _unknown_arguments(run: Run, callee: Value, index: int) -> tuple[list[Value], dict[str, Value]]:
    function = underlying(callee)
    if function is None:
        return [run.fresh("an argument", guessed=False)], {}

    def unknown(parameter: ast.arg) -> Value:
        is_shared = run.scenario.two_processes and not PROCESS_PARAMETER.search(parameter.arg)
        return unknown_argument(run, function, parameter, 0 if is_shared else index)

    # A key that is a default value is left to apply.
    defaults = {name for name, value in function.defaults.items() if isinstance(value, KeyValue)}
    signature, given = function.node.args, _given_keywords(callee) | defaults
    names = [parameter.arg for parameter in positional(function.node)]
    # After one parameter has been given by keyword, so must the rest be.
    limit = min((names.index(name) for name in given if name in names), default=len(names))
    left = [parameter for parameter in open_parameters(callee) if parameter.arg not in given]
    args = [unknown(parameter) for parameter in left if names.index(parameter.arg) < limit]
    by_keyword = [*left[len(args) :], *(p for p in signature.kwonlyargs if p.arg not in given)]
    kwargs = {parameter.arg: unknown(parameter) for parameter in by_keyword}
    if signature.vararg:
        args += unpack(run, unknown(signature.vararg), FEW)
    if signature.kwarg:
        kwargs[UNKNOWN_KEYWORDS] = unknown(signature.kwarg)
    return args, kwargs


def _given_keywords(callee: Value) -> set[str]:
    if not isinstance(callee, Partial | Transformed):
        return set()
    return _given_keywords(callee.function) | set(callee.kwargs if isinstance(callee, Partial) else ())
