"""What an item of a container may be: what it was written with, and what is put into it later."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from keylint.flow.migration import attributes, callers, references, results
from keylint.flow.migration.values import (
    UNKNOWN,
    Bindings,
    Class,
    Container,
    Instance,
    Library,
    Value,
    Values,
    number_in,
    text_in,
)
from keylint.flow.migration.variables import Variable
from keylint.syntax import ir
from keylint.syntax.module import Module

if TYPE_CHECKING:
    from keylint.flow.migration.sources import Sources

ADDERS = frozenset({"append", "appendleft", "add", "insert", "put", "put_nowait", "setdefault"})
MERGERS = frozenset({"extend", "extendleft", "update"})
TAKERS = frozenset({"get", "pop", "popleft", "setdefault", "get_nowait", "popitem", "__next__", "send"})


def select(sources: Sources, base: Value, index: ir.Node | None) -> Values:
    """With no index, any item."""
    if isinstance(index, ir.Operation) and index.operator == "slice":
        return (base,)
    chosen = text_in(index) if number_in(index) is None else number_in(index)
    return sources.ask((base, "item", chosen), lambda: _select(sources, base, chosen))


def _select(sources: Sources, base: Value, chosen: int | str | None) -> Iterator[Value]:
    match base:
        case Container():
            yield from _written_in(sources, base, chosen)
        case Library(name="builtins.zip()" | "builtins.enumerate()" | "sys.modules"):
            yield UNKNOWN
        case Library() if base.name.startswith("haiku.transform") and chosen in (0, 1):
            yield from attributes.attribute(sources, base, "apply" if chosen else "init")
        case Library():
            yield replace(base, name=base.name if "()" in base.name else base.name + "()", importer=None)
        case Class():
            yield base
        case Instance() if isinstance(chosen, int) and chosen < len(fields := sources.classes.fields(base.node)):
            yield from attributes.attribute(sources, base, fields[chosen])
        case _:
            yield UNKNOWN


def _written_in(sources: Sources, base: Container, chosen: int | str | None) -> Iterator[Value]:
    node, bindings = base.node, base.bindings
    parts: list[ir.Node] = []
    merged: list[ir.Node] = []
    match node:
        case ir.Parameter():
            yield from callers.arguments_for(sources, node, bindings)
        case ir.Display():
            merged = [each.value for each in node.items if type(each) is ir.Starred]
            parts = [each for each in node.items if type(each) is not ir.Starred]
            if isinstance(chosen, int) and chosen < len(parts) and not merged:
                parts = [parts[chosen]]
        case ir.Dict():
            merged = [each.value for each in node.values if type(each) is ir.Starred]
            pairs = (pair for pair in zip(node.keys, node.values, strict=True) if type(pair[0]) is not ir.Starred)
            parts = [value for key, value in pairs if chosen is None or text_in(key) in (None, chosen)]
        case ir.Comprehension():
            parts = node.results[-1:]
        case ir.Call():
            is_dict = ir.last_name(node) == "dict"
            for each in node.arguments:
                if each.keyword in ("*", "**") or (is_dict and each.keyword is None):
                    merged.append(each.value)
                elif not isinstance(chosen, str) or each.keyword in (None, chosen):
                    parts.append(each.value)
        case _:
            parts = [node]
    for part in parts:
        yield from sources.of(part, bindings)
    for value in (value for part in merged for value in sources.of(part, bindings)):
        yield from select(sources, value, ir.Constant(0, 0, chosen) if isinstance(chosen, str) else None)
    if _is_empty(node) and not _is_in_variable(sources, node):
        yield UNKNOWN


def _is_empty(node: ir.Node) -> bool:
    is_made = isinstance(node, ir.Call) and not node.arguments
    return is_made or (isinstance(node, ir.Display | ir.Dict) and not ir.children(node) and _is_mutable(node))


def _is_mutable(node: ir.Node) -> bool:
    return not (isinstance(node, ir.Display) and node.kind == "tuple")


def _is_in_variable(sources: Sources, node: ir.Node) -> bool:
    """Whether it is a default or a variable's value, so that what fills it can be found."""
    parent = sources.trees.parent[node]
    if isinstance(parent, ir.Assign):
        return type(parent.targets[0]) is ir.Name and not sources.trees.class_of(parent)
    return isinstance(parent, ir.Operation | ir.Conditional | ir.Parameter)


def added_to(sources: Sources, variable: Variable, bindings: Bindings) -> Values:
    """A container for each value that is put into the variable's own."""
    return sources.ask((variable, bindings, "added"), lambda: _added_to(sources, variable, bindings))


def _added_to(sources: Sources, variable: Variable, bindings: Bindings) -> Iterator[Value]:
    reads: list[ir.Node] = [*variable.reads]
    if isinstance(variable.scope, Module):
        reads += references.foreign_reads(sources, variable)
    starts_empty = any(isinstance(value, Container) and _is_empty(value.node) for value in _initial(sources, variable))
    for read in reads:
        yield from added_at(sources, read, bindings)
        argument = sources.trees.parent[read]
        call = sources.trees.parent[argument] if type(argument) is ir.Argument and argument.keyword is None else None
        if starts_empty and isinstance(call, ir.Call) and not results.is_library_call(sources, call):
            yield UNKNOWN


def _initial(sources: Sources, variable: Variable) -> Iterator[Value]:
    return (value for write in variable.writes for value in sources.written(write))


def added_at(sources: Sources, read: ir.Node, bindings: Bindings = ()) -> Iterator[Value]:
    """What is put into a container where it is read, each as a container."""
    trees = sources.trees
    parent = trees.parent[read]
    if type(parent) is ir.Subscript and parent.value is read:
        statement = trees.assignment_of(parent)
        if isinstance(statement, ir.Assign) and statement.value and parent in statement.targets:
            yield Container(ir.Dict(0, 0, [parent.index], [statement.value]), bindings)
        elif statement or any(added_at(sources, parent, bindings)):
            yield UNKNOWN
    elif type(parent) is ir.Attribute and (call := trees.call_of(parent)) and call.arguments:
        if parent.name in ADDERS:
            yield Container(ir.Display(0, 0, "list", [call.arguments[-1].value]), bindings)
        elif parent.name in MERGERS:
            yield Container(ir.Call(0, 0, ir.Name(0, 0, "dict"), call.arguments), bindings)
