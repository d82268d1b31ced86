"""The attributes and methods of a value that holds a key."""

from keylint.knowledge import conventions, passage
from keylint.knowledge.entry import Effect
from keylint.migration.forwards import calls, shapes, stores, streams, uses
from keylint.migration.walk.access_paths import DEEP, ITEM, RESULT, AccessPath, Kind, Step, item
from keylint.migration.walk.graph import Graph
from keylint.migration.walk.obstacles import Hazard
from keylint.semantic.lookup.trees import function_of
from keylint.semantic.points_to import contents
from keylint.semantic.points_to.values import Function, Library
from keylint.syntax import ir


def attribute(graph: Graph, node: ir.Node, name: str | None, path: AccessPath) -> None:
    """`node` reads an attribute of the value. None is a computed name."""
    if not isinstance(graph.trees.assignment_of(node), ir.AugmentedAssign | None):
        return
    call = graph.trees.call_of(node)
    for case in path.cases():
        if not case.steps:
            if case is path or name is None or name in passage.ARRAY_ATTRIBUTES:
                _of_array(graph, node, name, case)
        elif case.kind is Kind.STREAM:
            _of_stream(graph, node, name, case)
        elif case.kind in (Kind.RESULT, Kind.MADE):
            _of_function(graph, node, name, case)
        elif name == "__dict__":
            graph.go(uses.value, node, as_dict(case))
        else:
            is_own = name is not None and _of_class(graph, node, name, case)
            if call and name and not is_own:
                _of_container(graph, call, name, case)
            elif case.kind in (Kind.ITEM, Kind.ENTRY) and name in contents.TAKERS | {"__getitem__"}:
                graph.go(uses.value, node, case.rest.inside(RESULT))
            if not (call and case.kind is Kind.GUESS):
                graph.go(uses.value, node, case.at_name(name))


def as_dict(path: AccessPath) -> AccessPath:
    is_named = path.kind in (Kind.FIELD, Kind.ATTRIBUTE)
    return path.rest.inside(Step(Kind.ENTRY, path.steps[0].name)) if is_named else path


def _of_array(graph: Graph, node: ir.Node, name: str | None, path: AccessPath) -> None:
    call = graph.trees.call_of(node)
    if name in ("block_until_ready", "copy") and call:
        graph.go(uses.value, call, path)
    elif name == "reshape" and call and (reshaped := shapes.reshaped(call, path)):
        graph.go(uses.value, call, reshaped)
    elif not (name == "shape" and shapes.is_alike(graph, node, path)):
        # An attribute that no array has is not read of a key in a program that works.
        if name is None or name[0] == "_" or name in passage.ARRAY_ATTRIBUTES | passage.RARE_ARRAY_ATTRIBUTES:
            graph.stop(Hazard.INSPECTED, node)


def _of_stream(graph: Graph, node: ir.Node, name: str | None, path: AccessPath) -> None:
    entry, call = Library(f"jax.random.{name}").entry, graph.trees.call_of(node)
    if name in passage.STREAM_INTERNALS:
        graph.stop(Hazard.LOST, node)
    elif call and name in ("fork", "split"):
        graph.go(uses.value, call, path)
    elif call and name in ("items", "values", "keys"):
        graph.go(uses.value, call, {"items": path.inside(ITEM, item(1)), "values": path.inside(ITEM)}.get(name))
    elif not (call and ((entry and entry.effect is Effect.DRAW) or name == "reserve")):
        graph.go(uses.value, node, path)


def _of_function(graph: Graph, node: ir.Node, name: str | None, path: AccessPath) -> None:
    call = graph.trees.call_of(node)
    if name in ("lower", "compile", "bind", "clone") and call:
        graph.go(uses.value, call, path)
    elif name in passage.SAME_FUNCTION:
        graph.go(uses.value, node, None if streams.is_paired(graph, call) else path)
        if name in ("apply", "init_with_output") and path.kind is Kind.RESULT:
            # A model's output may come in a pair with its variables.
            graph.go(uses.value, node, path.rest.inside(RESULT, item(0)))
    elif name == "create" and path.rest.kind is Kind.FIELD:
        graph.go(uses.value, node, path)


def _of_class(graph: Graph, node: ir.Node, name: str, path: AccessPath) -> bool:
    """Follow the object into its method or property, and say whether it has one."""
    cls = path.steps[0].cls
    if cls:
        writes = graph.solver.classes.members(cls, name, is_exact=False)
    elif path.kind is Kind.FIELD:
        writes = [each for each in graph.program.find(name, "provider") if function_of(each)]
        writes = list(filter(graph.trees.class_of, writes))
    else:
        return False
    methods = [*filter(None, map(function_of, writes))]
    for method in methods:
        if method.parameters and not ir.is_decorated(method, "staticmethod", "classmethod"):

            def resume(result: AccessPath, is_read: bool = ir.is_property(method)) -> None:
                graph.go(uses.value, node, result if is_read else result.inside(RESULT))

            graph.enter(stores.written, Function(method), method.parameters[0], path, resume)
    if cls and not methods and name in ("apply", "init_with_output"):
        calls.call_object(graph, path, lambda result: graph.go(uses.value, node, result.scattered().inside(RESULT)))
    return bool(cls and methods)


def _of_container(graph: Graph, call: ir.Call, name: str, path: AccessPath) -> None:
    first = call.arguments[0].value if call.arguments else None
    step = path.steps[0]
    if name in passage.SAME_OBJECT:
        is_replaced = step.name is not None and any(each.keyword == step.name for each in call.arguments)
        graph.go(uses.value, call, None if is_replaced else path)
    elif name in passage.AS_DICT:
        graph.go(uses.value, call, as_dict(path))
    elif path.kind is Kind.ATTRIBUTE:
        return
    elif name in contents.TAKERS:
        named = first is not None and name != "send" and ir.number_in(first) is None
        found = path.at_name(ir.text_in(first)) if named else path.at_index(None) or path.at_name(None)
        graph.go(uses.value, call, path.at_index(None) if found is None and ir.text_in(first) is None else found)
        if name == "popitem" and found:
            graph.go(uses.value, call, found.inside(item(1)))
    elif name in ("values", "items") and (inner := path.at_name(None)):
        if path.kind is Kind.GUESS:
            graph.stop(Hazard.MAPPED, call)
        graph.go(uses.value, call, inner.inside(ITEM) if name == "values" else inner.inside(ITEM, item(1)))
    elif name in ("index", "count", "remove", "sort") and path.is_array_like:
        graph.stop(Hazard.ARITHMETIC, call)
    elif name in ("insert", "reverse", "appendleft", "rotate") and path.kind is Kind.ITEM:
        assert isinstance(call.callee, ir.Attribute | ir.Call)
        graph.go(stores.hold, getattr(call.callee, "value", call), path.rest.inside(ITEM))
    elif path.kind is Kind.FIELD and conventions.only_records(name):
        graph.stop(Hazard.SAVED, call)
    elif path.kind in (Kind.DEEP, Kind.FIELD) and not call.arguments and name != "keys":
        graph.go(uses.value, call, path if step == DEEP else path.rest.inside(DEEP))  # as `result` or `to_tuple` would
