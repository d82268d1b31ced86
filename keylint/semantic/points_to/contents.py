"""What an item of a container may be: what it was written with, and what is put into it later."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from keylint.knowledge.conventions import is_class_name
from keylint.semantic.points_to import attributes, callers, changes
from keylint.semantic.points_to.values import (
    ANY,
    UNKNOWN,
    Class,
    Container,
    Instance,
    Library,
    Value,
    Values,
    is_container,
)
from keylint.syntax import ir

if TYPE_CHECKING:
    from keylint.semantic.points_to.solver import PointsTo

TAKERS = frozenset({"get", "pop", "popleft", "setdefault", "get_nowait", "popitem", "__next__", "send"})
_VIEWS = ("zip", "enumerate", "items", "values")
COLLECTORS = frozenset({"dict", "list", "tuple", "set", "frozenset", "sorted", "reversed", "iter", *_VIEWS})
"""The built-ins and methods whose result holds the items of their positional arguments, or of their receiver."""
EACH = ir.Constant(0, 0, None)
"""The index that stands for iteration, which gives a dict's keys."""
HAIKU_PAIRS = ("haiku.transform", "haiku.multi_transform", "haiku.without_", "haiku.with_empty_state")
"""They give a pair of `init` and `apply`."""


def select(solver: PointsTo, base: Value, index: ir.Node | None) -> Values:
    """With no index, any item."""
    if isinstance(index, ir.Operation) and index.operator == "slice":
        return (base,)
    if index is EACH and _is_dict(base):
        return (UNKNOWN,)
    chosen = ir.text_in(index) if ir.number_in(index) is None else ir.number_in(index)
    return solver.ask((base, "item", chosen), lambda: _select(solver, base, chosen))


def _select(solver: PointsTo, base: Value, chosen: int | str | None) -> Iterator[Value]:
    match base:
        case Container():
            yield from _written_in(solver, base, chosen)
        case Library(name="sys.modules"):
            yield UNKNOWN
        case Library(last="apply") if base.name.startswith(HAIKU_PAIRS):
            yield base  # `multi_transform` gives a tree of them
        case Library() if base.name.startswith(HAIKU_PAIRS) and chosen in (0, 1):
            yield from attributes.attribute(solver, base, "apply" if chosen else "init")
        case Library() if is_container(base) or _may_hand_back(solver, base):
            yield UNKNOWN
        case Library():
            yield replace(base, name=base.name if "()" in base.name else base.name + "()", importer=None)
        case Class():
            yield base
        case Instance() if isinstance(chosen, int) and chosen < len(fields := solver.classes.fields(base.node)):
            yield from attributes.attribute(solver, base, fields[chosen])
        case _:
            yield UNKNOWN


def _is_dict(value: Value) -> bool:
    match value.node if isinstance(value, Container) else None:
        case ir.Dict() | ir.Comprehension(results=[_, _]) | ir.Parameter(kind="**"):
            return True
        case ir.Call() as call:
            return ir.last_name(call) == "dict"
    return False


def _may_hand_back(solver: PointsTo, result: Library) -> bool:
    """Whether an item of it may be code of the project's. What goes by keyword is taken for a callback."""
    if result.name.endswith("()") and is_class_name(result.last) and result.name[0] != ".":
        return True  # it may be a container, such as a configuration
    is_named = attributes.may_be_own(result) and result.name[0] != "."
    return is_named and any(given.keyword in (None, "*") for given, _ in solver.handed(result))


def _written_in(solver: PointsTo, base: Container, chosen: int | str | None) -> Iterator[Value]:
    node, bindings, name = base.node, base.bindings, ir.last_name(base.node)
    parts: list[ir.Node] = []
    merged: list[ir.Node] = []
    match node:
        case ir.Parameter():
            yield from callers.arguments_for(solver, node, bindings, chosen if isinstance(chosen, str) else None)
        case ir.Display():
            merged = [each.value for each in node.items if type(each) is ir.Starred]
            parts = [each for each in node.items if type(each) is not ir.Starred]
            if isinstance(chosen, int) and chosen < len(parts) and not merged:
                parts = [parts[chosen]]
        case ir.Dict():
            merged = [each.value for each in node.values if type(each) is ir.Starred]
            pairs = (pair for pair in zip(node.keys, node.values, strict=True) if type(pair[0]) is not ir.Starred)
            parts = [value for key, value in pairs if chosen is None or ir.text_in(key) in (None, chosen)]
        case ir.Comprehension():
            parts = node.results[-1:]
        case ir.Call() if name in _VIEWS:
            parts = [_row(node, name)]
        case ir.Call() if name in COLLECTORS - {"dict"}:
            merged = [ANY if each.keyword else each.value for each in node.arguments[:1]]
        case ir.Call():
            for each in node.arguments:
                if each.keyword in ("*", "**") or (name == "dict" and each.keyword is None):
                    merged.append(each.value)
                elif not isinstance(chosen, str) or each.keyword in (None, chosen):
                    parts.append(each.value)
        case _:
            parts = [node]
    for part in parts:
        yield from solver.of(part, bindings)
    index = ir.Constant(0, 0, chosen) if isinstance(chosen, str) else None
    for value in (value for part in merged for value in solver.of(part, bindings)):
        if _is_dict(base) and isinstance(value, Container) and not _is_dict(value):
            yield from (
                each for pair in select(solver, value, None) for each in select(solver, pair, ir.Constant(0, 0, 1))
            )
        else:
            yield from select(solver, value, index if _is_dict(base) or index else EACH)
    is_blank = isinstance(node, ir.Dict | ir.Display) and not ir.children(node) and getattr(node, "kind", "") != "tuple"
    if is_blank and not changes.added_to(solver, base):
        yield UNKNOWN  # something must fill a table that is read
    for added in changes.added_to(solver, base):
        yield from select(solver, added, index)


def _row(call: ir.Call, view: str) -> ir.Node:
    """An expression for one item of a view."""
    if view in ("items", "values"):
        value = ir.Subscript(0, 0, ir.children(call.callee)[0], ANY)
        return value if view == "values" else ir.Display(0, 0, "tuple", [ANY, value])
    items = [ir.Subscript(0, 0, each.value, EACH) for each in call.arguments]
    is_open = any(each.keyword == "*" for each in call.arguments)
    return ANY if is_open else ir.Display(0, 0, "tuple", [*items] if view == "zip" else [ANY, *items])
