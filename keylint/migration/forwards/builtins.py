"""What Python's built-in functions do with a key."""

from __future__ import annotations

from typing import TYPE_CHECKING

from keylint.migration.forwards import calls, methods, stores, uses
from keylint.migration.walk.graph import Graph
from keylint.migration.walk.holding import ENTRY, ITEM, Kind, Step, item
from keylint.migration.walk.obstacles import Hazard
from keylint.semantic.points_to.values import text_in
from keylint.syntax import ir

if TYPE_CHECKING:
    from keylint.migration.forwards.calls import Handing

_ALIKE_FOR_ANY_KEY = frozenset({"isinstance", "issubclass", "id", "callable", "super", "dir", "delattr"})
_SAME_ITEMS = frozenset({"list", "tuple", "iter", "reversed", "set", "frozenset", "sorted", "filter"})


def call(graph: Graph, name: str, handing: Handing) -> None:
    node, slot, held, given = handing.node, handing.slot, handing.held, handing.given or ()
    is_first, text = slot.position == 0, text_in(ir.argument(given, 1))
    if name in _ALIKE_FOR_ANY_KEY:
        return
    if name in ("print", "str", "repr", "format", "ascii") or name.endswith(("Error", "Exception", "Warning")):
        if held.is_exposed:
            graph.stop(Hazard.PRINTED, node)
    elif name in ("len", "type", "hasattr", "bool"):
        is_alike = held.rank if name == "len" else name == "hasattr" and text in ("shape", "dtype")
        if any(not case.steps for case in held.cases()) and not is_alike and not uses.is_failing(graph, node):
            graph.stop(Hazard.ARITHMETIC if name != "len" else Hazard.INSPECTED, node)
    elif name in _SAME_ITEMS and slot.position == (name == "filter"):
        keeps_order = name in ("list", "tuple") and held.kind is Kind.ITEM
        for each in uses.items(graph, node, held):
            handing.resume(held if keeps_order else each.inside(ITEM))
            if name in ("sorted", "filter", "set", "frozenset") and (name == "filter" or len(given) > 1):
                calls.invoke_all(
                    graph, given[-(name != "filter")].value, handing.onward(calls.Slot(0), each, calls.ignore)
                )
    elif name in ("zip", "enumerate", "next") and slot.position is not None and (is_first or name == "zip"):
        inner = {"zip": (ITEM, item(None if slot.is_open else slot.position)), "enumerate": (ITEM, item(1))}
        for each in uses.items(graph, node, held):
            handing.resume(each.inside(*inner.get(name, ())))
    elif name == "map" and given:
        _map(graph, handing)
    elif name == "dict":
        _dict(handing)
    elif name == "getattr" and is_first and given:
        methods.attribute(graph, node, text, held)
    elif name == "vars":
        handing.resume(methods.as_dict(held))
    elif name in ("setattr", "__setattr__") and len(given) == 3:
        if slot.position == 2:
            stores.set_attribute(graph, given[0].value, text, held, node)
    elif name in ("getattr", "next", "staticmethod", "classmethod"):
        handing.resume(held)
    elif held.kind is not Kind.ATTRIBUTE:
        graph.stop(Hazard.ARITHMETIC if held.is_array_like else Hazard.LOST, node)


def _map(graph: Graph, handing: Handing) -> None:
    assert handing.given
    held = handing.held
    if handing.slot.position == 0:
        if held.kind in (Kind.RESULT, Kind.MADE):
            handing.resume(held.rest.inside(ITEM))
        return
    for each in uses.items(graph, handing.node, held):
        onward = handing.onward(handing.slot.shifted(-1), each, lambda result: handing.resume(result.inside(ITEM)))
        calls.invoke_all(graph, handing.given[0].value, onward)


def _dict(handing: Handing) -> None:
    held, slot = handing.held, handing.slot
    if slot.position is None:
        handing.resume(held.inside(Step(Kind.ENTRY, slot.keyword)))
    elif [step.kind for step in held.steps[:2]] == [Kind.ITEM, Kind.ITEM]:
        handing.resume(held.rest.rest.inside(ENTRY))
    else:
        handing.resume(held if held.kind is Kind.ENTRY else held.scattered())
