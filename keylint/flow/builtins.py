"""Python's built-in functions."""

import builtins

from keylint.flow import calls, inference, loops, objects, operators, scopes, sequences, traces
from keylint.flow.destinations import Hazard
from keylint.flow.state import Run
from keylint.flow.trail import Arguments, RegionKind
from keylint.flow.values import (
    Range,
    Record,
    Value,
    Zipped,
    new_identity,
    taint_of,
    text_of,
)
from keylint.knowledge.conventions import is_key_name
from keylint.syntax import ir

_PURE = "int float bool str repr abs round min max sum hash id type callable isinstance issubclass hasattr any all"
PURE = frozenset(_PURE.split())
NAMES = frozenset(dir(builtins))


def call_builtin(run: Run, name: str, arguments: Arguments, node: ir.Node) -> Value:
    values = [given.value for given in arguments.positional]
    first = values[0] if values else None
    if name == "dict":
        return make_dict(run, first, arguments)
    if name == "super":
        return _super(run)
    if name in ("locals", "globals"):
        run.destinations.expose(Hazard.LOST, run.frame, node, *run.frame.variables.values())
    if name == "print":
        run.destinations.expose(Hazard.PRINTED, run.frame, node, *arguments.values())
    elif first is None or arguments.loose:
        if name in ("list", "tuple") and not arguments.loose:
            return run.record("list")
    elif name in PURE:
        return operators.operate(run, name, values, node)
    elif result := _on_iterable(run, name, first, values, arguments, node) or _on_object(run, name, values, node):
        return result
    run.destinations.expose(Hazard.LOST, run.frame, node, *arguments.values())
    return run.fresh(*arguments.values())


def _on_iterable(
    run: Run, name: str, first: Value, values: list[Value], arguments: Arguments, node: ir.Node
) -> Value | None:
    match name:
        case "len":
            if first.origins and not first.rank:
                run.destinations.expose(Hazard.INSPECTED, run.frame, node, first)
            size = sequences.length(first)
            return run.constant(size) if size else operators.compute(run, name, [first], node)
        case "range":
            return indices(run, values)
        case "zip":
            run.destinations.expose(Hazard.INDEXED, run.frame, node, *(value for value in values if value.rank == 0))
            return zipped(values)
        case "enumerate":
            return zipped([_range(arguments.get(1, "start") or run.constant(0), 1, None), first])
        case "list" | "tuple":
            return run.spread(first, lambda option: _listed(run, option, node))
        case "iter" | "reversed" | "sorted" | "set":
            items = sequences.some_items(run, first, node)
            return run.record("iterator", items) if name == "iter" else sequences.vague(run, *items)
        case "next":
            return take(run, first, node)
        case "map" if len(values) > 1:
            results: list[Value] = []

            def one_pass(index: Value) -> None:
                items = (sequences.element(run, iterable, index, node) for iterable in values[1:])
                results.append(calls.call(run, first, Arguments.of(*items)))

            loops.repeat(run, run.region(RegionKind.PYTHON_LOOP, "map", node), sequences.length(values[1]), one_pass)
            return sequences.vague(run, *results)
    return None


def _on_object(run: Run, name: str, values: list[Value], node: ir.Node) -> Value | None:
    attribute = text_of(values[1]) if len(values) > 1 else None
    if name == "getattr" and attribute and attribute.isidentifier():
        return objects.attribute(run, values[0], attribute, node)
    if name == "getattr" and values[0].library == "jax.random":
        return scopes.external(run, "jax.random.bits")  # nearly every function there is a sampler
    if name == "vars" or (name == "getattr" and not values[0].not_key):
        run.destinations.expose_kept(run.frame, node)
    if name == "setattr" and len(values) == 3:
        objects.store(run, values[0], values[1], values[2], node)
        return run.none
    return None


def _range(first: Value, step: int, length: int | None) -> Value:
    indices = Range(first, step, length)
    indices.identity, indices.taint, indices.not_key = new_identity(), first.taint, True
    return indices


def indices(run: Run, bounds: list[Value]) -> Value:
    first, stop = (bounds[0], bounds[1]) if len(bounds) > 1 else (run.constant(0), bounds[0])
    step = bounds[2].number if len(bounds) > 2 else 1
    if not isinstance(step, int) or not step:
        return run.fresh(*bounds)
    if first.fixed and stop.fixed and isinstance(first.number, int) and isinstance(stop.number, int):
        return _range(first, step, max(-((first.number - stop.number) // step), 0))
    return _range(first, step, None)


def zipped(parts: list[Value]) -> Value:
    rows = Zipped(parts)
    rows.identity, rows.taint = new_identity(), taint_of(*parts)
    return rows


def _listed(run: Run, value: Value, node: ir.Node) -> Value:
    if isinstance(value, Record) and value.kind != "dict":
        copy = run.record("list", list(value.items))
        copy.exact = value.exact and value.kind not in ("iterator", "object")
        return copy
    if isinstance(value, Zipped | Range):
        return value
    if value.rank == 0:
        run.destinations.expose(Hazard.INDEXED, run.frame, node, value)
    return sequences.view(run, value, run.constant(0), sequences.length(value), True)


def take(run: Run, source: Value, node: ir.Node) -> Value:
    """The next item of something that gives each one once."""
    source = inference.refine(run, source, node) if run.trace or run.destinations.reached else source
    if source.cls and (method := objects.from_class(run, source, source.cls.lineage, "__next__", node)):
        return calls.call(run, method, Arguments())
    item = run.blend(*sequences.some_items(run, source, node))
    traces.check_taken(run, source, item)
    return item


def make_dict(run: Run, first: Value | None, arguments: Arguments) -> Value:
    record = run.record("dict")
    if isinstance(first, Zipped) and len(first.parts) == 2:
        record.exact = False
        for item in sequences.some_items(run, first.parts[1], ir.Node(0, 0)):
            objects.put(record, run.fresh(), item)
    elif first is not None:
        update(run, record, first)
    for name, given in arguments.keywords.items():
        objects.put(record, run.constant(name), given.value)
        if is_key_name(name):
            run.destinations.keep(name, given.value)
    return record


def update(run: Run, record: Record, other: Value) -> None:
    """Carry out `record.update(other)`."""
    for step, value in (other.fields or {}).values():
        objects.put(record, step, value)
    if isinstance(other, Record) and other.kind == "dict":
        record.exact, record.base = record.exact and other.exact, record.base or other.base
    else:
        record.exact, record.base = False, other
        run.destinations.lose(run.frame, other)


def _super(run: Run) -> Value:
    """A stand-in whose `parent` is `self`, and whose methods are looked up past the current class."""
    proxy = run.fresh()
    proxy.library, frame = "builtins.super()", run.frame
    while frame.parent and not frame.parameters:
        frame = frame.parent
    proxy.parent, proxy.cls = next(iter(frame.parameters.values()), None), frame.owner
    return proxy
