"""Assigning to targets, and noting the keys that leave a function at the primary site."""

import ast
import operator
from collections.abc import Iterator

from keylint_runtime.executor.attributes import set_attribute
from keylint_runtime.executor.calls import call
from keylint_runtime.executor.elements import is_endless, item, length, set_item, some_elements, unpack
from keylint_runtime.executor.objects import Instance
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.scopes import Scope
from keylint_runtime.executor.tape import attempt, bind
from keylint_runtime.executor.trees import branches
from keylint_runtime.executor.values import MANY, Dynamic, StandIn, Value, library, plain


def assign(run: Run, target: ast.expr, value: Value, scope: Scope) -> None:
    evaluate = run.interpreter.evaluate
    match target:
        case ast.Name(name):
            if name in scope.declared:
                note_escape(run, "stored", value, scope)
            scope.set(name, value)
        case ast.Attribute(owner, name):
            note_escape(run, "stored", value, scope)
            set_attribute(run, evaluate(run, owner, scope), name, value)
        case ast.Subscript(owner, index):
            note_escape(run, "stored", value, scope)
            container, selector = evaluate(run, owner, scope), evaluate(run, index, scope)
            if isinstance(container, StandIn) and container.name == "os.environ":
                with run.inside(run.step(scope.file, target)):
                    call(run, library("os.environ.__setitem__"), [selector, value])
            set_item(run, container, selector, value)
        case ast.Tuple(targets) | ast.List(targets):
            for inner, part in zip(targets, _spread(run, targets, value), strict=True):
                assign(run, inner.value if isinstance(inner, ast.Starred) else inner, part, scope)
        case _:
            run.no_case(f"an assignment to a `{type(target).__name__}`")


def delete(run: Run, target: ast.expr, scope: Scope) -> None:
    """A variable that is deleted is not read again, so only a container or an object changes."""
    if isinstance(target, ast.Tuple | ast.List):
        for inner in target.elts:
            delete(run, inner, scope)
    elif isinstance(target, ast.Subscript):
        container, index = (run.interpreter.evaluate(run, node, scope) for node in (target.value, target.slice))
        if isinstance(container, list | dict) and not isinstance(plain(index), Dynamic):
            attempt(run, operator.delitem, container, plain(index))
        else:
            run.no_case("`del` on an unknown container")
    elif isinstance(target, ast.Attribute):
        set_attribute(run, run.interpreter.evaluate(run, target.value, scope), target.attr, run.fresh(target.attr))


def _spread(run: Run, targets: list[ast.expr], value: Value) -> list[Value]:
    star = next((index for index, target in enumerate(targets) if isinstance(target, ast.Starred)), None)
    if star is None:
        return unpack(run, value, len(targets))
    after = len(targets) - star - 1
    if isinstance(value, Dynamic) and (is_endless(run, value) or (length(value) or 0) > MANY):
        tail = [item(run, value, index) for index in range(-after, 0)]
        return [*unpack(run, value, star), item(run, value, slice(star, -after or None)), *tail]
    found = list(some_elements(run, value))
    found = unpack(run, found, max(len(found), star + after))
    return [*found[:star], found[star : len(found) - after], *found[len(found) - after :]]


def note_escape(run: Run, how: str, value: Value, scope: Scope) -> None:
    """Record that `value` is returned or stored by the scope's current statement."""
    if run.scenario.escapes and scope.statement and run.is_primary(scope.file, scope.statement):
        with run.inside(run.step(scope.file, scope.statement)):
            bind(run, _escape, how, value, effect=True)


def _escape(run: Run, how: str, value: Value) -> None:
    run.record("escape", how, *contents(run, value))


def contents(run: Run, value: Value, hidden: frozenset[Value] = frozenset(), depth: int = 6) -> Iterator[Value]:
    """The dynamic values in a value, with the parts of a stand-in that have been read and not replaced."""
    if isinstance(value, Dynamic):
        yield value
    if not depth:
        return
    if isinstance(value, StandIn):
        parts = run.parts.get(value.token, {}) | run.stored.get(value.address, {})
        children = [part for name, part in parts.items() if name not in hidden]
    elif isinstance(value, Instance):
        yield from contents(run, value.rest, hidden | set(value.fields), depth - 1)
        children = [part for name, part in value.fields.items() if name not in hidden]
    else:
        children = list((branches(value) or {}).values())
    for child in children:
        yield from contents(run, child, frozenset(), depth - 1)
