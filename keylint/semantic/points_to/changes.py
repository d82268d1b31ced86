"""What is put into a list, set or dict after it is made, under any of the names that it gets."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from keylint import bounds
from keylint.semantic.lookup.trees import Unread
from keylint.semantic.points_to import attributes, references
from keylint.semantic.points_to.values import UNKNOWN, Class, Container, Function, Library, Value, Values, Wrapped
from keylint.syntax import ir

if TYPE_CHECKING:
    from keylint.semantic.points_to.solver import PointsTo

ADDERS = frozenset({"append", "appendleft", "add", "insert", "put", "put_nowait", "setdefault"})
MERGERS = frozenset({"extend", "extendleft", "update"})


def added_to(solver: PointsTo, container: Container) -> Values:
    """A container for each addition, and `UNKNOWN` if it gets to code that cannot be found."""
    node = container.node
    if node not in solver.trees.parent or (isinstance(node, ir.Display) and node.kind == "tuple"):
        return ()
    return solver.ask((container, "added"), lambda: _added_to(solver, container))


def _added_to(solver: PointsTo, container: Container) -> Iterator[Value]:
    start = container.node
    pending: list[ir.Node | None] = [*_reads(solver, start)] if isinstance(start, ir.Parameter) else [start]
    seen = set(pending)
    for node in pending:
        if node is None or type(node) is Unread or len(seen) > bounds.ALIASES.limit:
            yield UNKNOWN
            return
        yield from _added_at(solver, node, container)
        for alias in _aliases(solver, node):
            if alias not in seen:
                seen.add(alias)
                pending.append(alias)


def _added_at(solver: PointsTo, read: ir.Node, container: Container) -> Iterator[Value]:
    trees, bindings = solver.trees, container.bindings
    parent = trees.parent[read]
    if type(parent) is ir.Subscript and parent.value is read:
        statement = trees.assignment_of(parent)
        if isinstance(statement, ir.Assign) and statement.value and parent in statement.targets:
            yield Container(ir.Dict(0, 0, [parent.index], [statement.value]), bindings)
        elif statement or any(_added_at(solver, parent, container)):
            yield UNKNOWN
    elif type(parent) is ir.AugmentedAssign and parent.target is read:
        yield from solver.of(parent.value, bindings)
    elif type(parent) is ir.Attribute and (call := trees.call_of(parent)) and call.arguments:
        if parent.name in ADDERS:
            yield Container(ir.Display(0, 0, "list", [call.arguments[-1].value]), bindings)
        elif parent.name in MERGERS:
            yield Container(ir.Call(0, 0, ir.Name(0, 0, "dict"), call.arguments), bindings)


def _reads(solver: PointsTo, write: ir.Node) -> Iterator[ir.Node]:
    return references.reads_of(solver, write, references.name_of(write))


def _aliases(solver: PointsTo, node: ir.Node) -> Iterator[ir.Node | None]:
    """The expressions that give the same object next. None stands for those that cannot be found."""
    trees = solver.trees
    match parent := trees.parent[node]:
        case ir.Assign() if parent.value is node:
            for target in parent.targets:
                if type(target) is ir.Name:
                    yield from _reads(solver, target)
                elif type(target) is ir.Attribute:
                    yield from _attribute_reads(solver, target.name)
        case ir.Conditional() | ir.Operation(operator="or" | "and"):
            yield parent
        case ir.Parameter() if parent.default is node:
            yield from _reads(solver, parent)
        case ir.Argument() if parent.keyword not in ("*", "**") and (call := trees.call_taking(parent)):
            yield from _in_callees(solver, call, parent)
        case ir.Return():
            function = trees.function_around(parent)
            if solver.is_rough or function not in trees.definition:
                yield None
            else:
                reads = _reads(solver, trees.definition[function])
                yield from reads if function and ir.is_property(function) else map(trees.call_of, reads)


def _attribute_reads(solver: PointsTo, name: str) -> Iterator[ir.Node | None]:
    yield from [None] if solver.is_rough else (read for read, _ in solver.program.attribute_reads(name))


def _in_callees(solver: PointsTo, call: ir.Call, given: ir.Argument) -> Iterator[ir.Node | None]:
    position = call.arguments.index(given)
    callees = list(solver.of(call.callee))
    for callee in callees:
        if isinstance(callee, Library | Wrapped):
            continue
        if isinstance(callee, Class) and not solver.is_rough:
            callees += (each for each in attributes.attribute(solver, callee, "__init__") if type(each) is Function)
            fields = solver.classes.fields(callee.node)
            for name in [given.keyword] if given.keyword else fields[position : position + 1]:
                yield from _attribute_reads(solver, name) if name in fields else ()
        elif isinstance(callee, Function) and not solver.is_rough:
            parameters = callee.node.parameters[callee.is_bound or callee.node.name == "__init__" :]
            named = [each for each in parameters if each.name == given.keyword]
            for parameter in named if given.keyword else parameters[position : position + 1]:
                yield from _reads(solver, parameter)
        else:
            yield None
