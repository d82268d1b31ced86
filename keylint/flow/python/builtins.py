"""Python's built-in functions."""

import builtins

from keylint.flow.domain.choices import blend, spread
from keylint.flow.domain.fates import Sink
from keylint.flow.domain.run import Run
from keylint.flow.domain.stack import Argument, Arguments, RegionKind
from keylint.flow.domain.streams import Stream
from keylint.flow.domain.structure import length, taint_of
from keylint.flow.domain.trail import Taken
from keylint.flow.domain.values import Member, Parameter, Range, Record, Super, Value, Zipped, text_of
from keylint.flow.python import calls, inference, loops, objects, operators, sequences
from keylint.knowledge.conventions import ARRAY_METHODS
from keylint.syntax import ir

_PURE = "int float bool str repr abs round min max sum hash id type callable isinstance issubclass hasattr any all"
PURE = frozenset(_PURE.split())
NAMES = frozenset({*dir(builtins), "frozendict"})  # the checked code may be for a newer Python
_FUNCTIONS = {f"builtins.{name}": name for name in NAMES} | {"builtins.object.__setattr__": "setattr"}
_FUNCTIONS |= dict.fromkeys(("frozendict.frozendict", "immutabledict.immutabledict"), "dict")

function_named = _FUNCTIONS.get


def call_builtin(run: Run, name: str, arguments: Arguments, node: ir.Node) -> Value:
    values = [argument.value for argument in arguments.positional]
    first = values[0] if values else None
    if name in ("dict", "frozendict"):
        return make_dict(run, first, arguments)
    if name == "super":
        return _super(run)
    if first is None or arguments.loose:
        if name in ("list", "tuple") and not arguments.loose:
            return run.record("list")
    elif name in PURE:
        if name == "hasattr" and isinstance(first, Parameter | Member) and _is_foreign_to_keys(values[-1]):
            run.trail.asked_for_methods.add(first)
        return operators.operate(run, name, values, node)
    elif result := _on_iterable(run, name, values, arguments, node) or _on_object(run, name, values, node):
        return result
    run.observe(*arguments.values(), sink=Sink.SHOWN if name == "print" else Sink.HANDED)
    return run.fresh(*arguments.values())


def _is_foreign_to_keys(attribute: Value) -> bool:
    name = text_of(attribute)
    return name is not None and not name.startswith("_") and name not in objects.SHAPE_ATTRIBUTES | ARRAY_METHODS


def _on_iterable(run: Run, name: str, values: list[Value], arguments: Arguments, node: ir.Node) -> Value | None:
    first = values[0]
    match name:
        case "len":
            size = length(first)
            return run.terms.constant(size) if size else operators.compute(run, name, [first], node)
        case "range":
            return indices(run, values)
        case "zip":
            return zipped(values)
        case "enumerate":
            return zipped([Range(arguments.get(1, "start") or run.terms.constant(0), 1, None), first])
        case "list" | "tuple":
            return spread(run, first, lambda option: _listed(run, option, node))
        case "iter" | "reversed" | "sorted" | "set":
            items = sequences.some_items(run, first, node)
            return run.record("iterator", items) if name == "iter" else sequences.vague(run, *items)
        case "next":
            return take(run, first, node)
        case "map" if len(values) > 1:
            return mapped(run, first, values[1:], node)
        case "divmod" if len(values) == 2:
            return run.record("tuple", [operators.operate(run, each, values, node) for each in ("//", "%")])
    return None


def mapped(run: Run, function: Value, iterables: list[Value], node: ir.Node, *, unpacks: bool = False) -> Value:
    """`map`, or with `unpacks`, `starmap`."""
    results: list[Value] = []

    def iterate(index: Value) -> None:
        row = [sequences.element(run, iterable, index, node) for iterable in iterables]
        items = sequences.items(run, row[0], node) if unpacks else row
        arguments = Arguments(loose=[Argument(row[0])], open=True) if items is None else Arguments.of(*items)
        results.append(calls.call(run, function, arguments))

    loops.repeat(run, run.region(RegionKind.PYTHON_LOOP, "map", node), length(iterables[0]), iterate)
    return sequences.vague(run, *results)


def _on_object(run: Run, name: str, values: list[Value], node: ir.Node) -> Value | None:
    attribute = text_of(values[1]) if len(values) > 1 else None
    if name == "getattr" and attribute and attribute.isidentifier():
        return objects.attribute(run, values[0], attribute, node)
    if name == "getattr" and values[0].type.library == "jax.random":
        return run.terms.external("jax.random.bits")  # nearly every function there is a sampler
    if name == "setattr" and len(values) == 3:
        objects.store(run, values[0], values[1], values[2], node)
        return run.none
    return None


def indices(run: Run, limits: list[Value]) -> Value:
    first, stop = (limits[0], limits[1]) if len(limits) > 1 else (run.terms.constant(0), limits[0])
    step = limits[2].number if len(limits) > 2 else 1
    if not isinstance(step, int) or not step:
        return run.fresh(*limits)
    if first.fixed and stop.fixed and isinstance(first.number, int) and isinstance(stop.number, int):
        return Range(first, step, max(-((first.number - stop.number) // step), 0))
    counted = Range(first, step, None)
    counted.stop = stop
    return counted


def zipped(parts: list[Value]) -> Value:
    return Zipped(taint_of(*parts), parts)


def _listed(run: Run, value: Value, node: ir.Node) -> Value:
    if isinstance(value, Record) and value.kind != "dict":
        return run.record("list", list(value.items), exact=value.exact and value.kind not in ("iterator", "object"))
    if isinstance(value, Zipped | Range):
        return value
    return sequences.view(value, run.terms.constant(0), length(value))


def take(run: Run, source: Value, node: ir.Node) -> Value:
    """The next item of something that gives each one once."""
    if isinstance(source, Stream):
        return calls.call(run, source, Arguments())
    source = inference.refine(run, source, node)
    if method := objects.method_of(run, source, "__next__", node):
        return calls.call(run, method, Arguments())
    item = blend(run, *sequences.some_items(run, source, node))
    if run.varying:
        run.note(Taken(run.now(), source, item))
    return item


def make_dict(run: Run, first: Value | None, arguments: Arguments) -> Record:
    record = run.record("dict")
    if isinstance(first, Zipped) and len(first.parts) == 2:
        record.exact = False
        for item in sequences.some_items(run, first.parts[1], ir.Node(0, 0)):
            record.put(run.fresh(), item)
    elif first is not None:
        update(record, first)
    for name, argument in arguments.keywords.items():
        record.put(run.terms.constant(name), argument.value)
    return record


def update(record: Record, other: Value) -> None:
    """Carry out `record.update(other)`."""
    record.fields.update(other.fields or {})
    if isinstance(other, Record) and other.kind == "dict":
        record.exact, record.base = record.exact and other.exact, record.base or other.base
    else:
        record.exact, record.base = False, other


def _super(run: Run) -> Value:
    frame = run.frame
    while frame.parent and not frame.parameters:
        frame = frame.parent
    return Super(next(iter(frame.parameters.values()), None) or run.fresh(), frame.owner)
