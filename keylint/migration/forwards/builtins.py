"""What Python's built-in functions do with a key."""

from keylint.migration.forwards import annotations, calls, methods, stores, transforms, uses
from keylint.migration.walk.access_paths import ENTRY, ITEM, AccessPath, Kind, Step, item
from keylint.migration.walk.arguments import Handing, Slot
from keylint.migration.walk.graph import Graph
from keylint.migration.walk.obstacles import Hazard
from keylint.syntax import ir

_ALIKE_FOR_ANY_KEY = frozenset({"isinstance", "issubclass", "id", "callable", "super", "dir", "delattr"})
_SAME_ITEMS = frozenset({"list", "tuple", "iter", "reversed", "set", "frozenset", "sorted"})


def call(graph: Graph, name: str, handing: Handing) -> None:
    node, slot, path, given = handing.node, handing.slot, handing.path, handing.given or ()
    is_first, text = slot.position == 0, ir.text_in(ir.argument(given, 1))
    if name in _ALIKE_FOR_ANY_KEY:
        annotations.check(graph, ir.argument(given, 1) if name == "isinstance" else None, path)
        return
    if name in ("print", "str", "repr", "format", "ascii") or name.endswith(("Error", "Exception", "Warning")):
        if path.is_exposed and not uses.is_failing(graph, node):
            graph.stop(Hazard.PRINTED, node)
    elif name in ("len", "type", "hasattr", "bool"):
        is_alike = path.rank if name == "len" else name == "hasattr" and text in ("shape", "dtype")
        if any(not case.steps for case in path.cases()) and not is_alike and not uses.is_failing(graph, node):
            graph.stop(Hazard.ARITHMETIC if name == "bool" else Hazard.INSPECTED, node)
    elif name in _SAME_ITEMS and is_first and len(given) < 2:
        keeps_order = name in ("list", "tuple") and path.kind is Kind.ITEM
        for each in uses.items(graph, node, path):
            handing.resume(path if keeps_order else each.inside(ITEM))
    elif name in ("zip", "enumerate", "next") and slot.position is not None and (is_first or name == "zip"):
        inner = {"zip": (ITEM, item(None if slot.is_open else slot.position)), "enumerate": (ITEM, item(1))}
        for each in uses.items(graph, node, path):
            handing.resume(each.inside(*inner.get(name, ())))
    elif name == "map" and given:
        each_item(graph, handing)
    elif name == "dict":
        _dict(handing)
    elif name == "getattr" and is_first and given:
        methods.attribute(graph, node, text, path)
    elif name == "vars":
        handing.resume(methods.as_dict(path))
    elif name in ("setattr", "__setattr__") and len(given) == 3:
        if slot.position == 2:
            stores.set_attribute(graph, given[0].value, text, path, node)
    elif name in ("getattr", "next", "staticmethod", "classmethod"):
        handing.resume(path)
    elif path.kind is not Kind.ATTRIBUTE:
        graph.stop(Hazard.ARITHMETIC if path.is_array_like else Hazard.LOST, node)


def each_item(graph: Graph, handing: Handing, *, unpacks: bool = False) -> None:
    """What `map` does, or `starmap`, which `unpacks` each item."""
    assert handing.given
    node, path = handing.node, handing.path

    def resume(result: AccessPath) -> None:
        handing.resume(result.inside(ITEM))

    if handing.slot.position == 0:
        transforms.given_back(graph, handing, resume)
        return
    for each in uses.items(graph, node, path):
        for slot, inner in (
            calls.unpacked(graph, node, Slot(0), each) if unpacks else [(handing.slot.shifted(-1), each)]
        ):
            calls.invoke_all(graph, handing.given[0].value, handing.onward(slot, inner, resume))


def _dict(handing: Handing) -> None:
    path, slot = handing.path, handing.slot
    if slot.position is None:
        handing.resume(path.inside(Step(Kind.ENTRY, slot.keyword)))
    elif [step.kind for step in path.steps[:2]] == [Kind.ITEM, Kind.ITEM]:
        handing.resume(path.rest.rest.inside(ENTRY))
    else:
        handing.resume(path if path.kind is Kind.ENTRY else path.scattered())
