"""What is put into a list, set or dict after it is made, under any of the names that it gets."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from keylint import bounds
from keylint.semantic.lookup.trees import Unread
from keylint.semantic.points_to import references
from keylint.semantic.points_to.values import UNKNOWN, Bindings, Container, Library, Value, Values, Wrapped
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
    reads = _reads(solver, start) if isinstance(start, ir.Parameter) else [start]
    pending: list[tuple[ir.Node | None, Bindings]] = [(each, container.bindings) for each in reads]
    seen = set(pending)
    for node, bindings in pending:
        if node is None or type(node) is Unread or len(seen) > bounds.ALIASES.limit:
            yield UNKNOWN
            return
        yield from _added_at(solver, node, bindings)
        for alias in _aliases(solver, node):
            # Another run of the function that made it may get at it through an attribute.
            if (step := (alias, () if isinstance(alias, ir.Attribute | ir.Call) else bindings)) not in seen:
                seen.add(step)
                pending.append(step)


def _added_at(solver: PointsTo, read: ir.Node, bindings: Bindings) -> Iterator[Value]:
    trees = solver.trees
    parent = trees.parent[read]
    if type(parent) is ir.Subscript and parent.value is read:
        statement = trees.assignment_of(parent)
        if isinstance(statement, ir.Assign) and statement.value and parent in statement.targets:
            yield Container(ir.Dict(0, 0, [parent.index], [statement.value]), bindings)
        elif statement or any(_added_at(solver, parent, bindings)):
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
                    reads = solver.program.attribute_reads(target.name)
                    yield from [None] if solver.is_rough else (read for read, _ in reads)
        case ir.Conditional() | ir.Operation(operator="or" | "and"):
            yield parent
        case ir.Parameter() if parent.default is node:
            yield from _reads(solver, parent)
        case ir.Argument() if parent.keyword not in ("*", "**") and (call := trees.call_taking(parent)):
            yield from (None for each in solver.of(call.callee) if not isinstance(each, Library | Wrapped))
        case ir.Return():
            yield None
