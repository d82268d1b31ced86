"""Python's built-in functions, and the methods of its containers and of arrays."""

import builtins

from keylint.flow import arrays, calls, loops, objects, operators, representation, scopes, sequences, traces
from keylint.flow.destinations import Hazard
from keylint.flow.state import Run
from keylint.flow.trail import Arguments, Given, RegionKind
from keylint.flow.values import (
    Class,
    External,
    Imported,
    Member,
    Range,
    Record,
    Value,
    Zipped,
    contents,
    new_identity,
    taint_of,
    text_of,
)
from keylint.knowledge.conventions import is_key_name
from keylint.syntax import ir

_PURE = "int float bool str repr abs round min max sum hash id type callable isinstance issubclass hasattr any all"
PURE = frozenset(_PURE.split())
NAMES = frozenset(dir(builtins))
_ADDERS = frozenset({"append", "appendleft", "add", "insert", "extend", "put"})
MAX_UPDATED = 3
_TAKERS = frozenset({"pop", "popleft"})


def call_builtin(run: Run, name: str, arguments: Arguments, node: ir.Node) -> Value:
    values = [given.value for given in arguments.positional]
    first = values[0] if values else None
    if name == "dict":
        return _dict(run, first, arguments)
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
            return _zipped(values)
        case "enumerate":
            return _zipped([_range(arguments.get(1, "start") or run.constant(0), 1, None), first])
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


def _zipped(parts: list[Value]) -> Value:
    zipped = Zipped(parts)
    zipped.identity, zipped.taint = new_identity(), taint_of(*parts)
    return zipped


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
    source = objects.refine(run, source, node) if run.trace or run.destinations.reached else source
    if source.cls and (method := objects.from_class(run, source, source.cls.lineage, "__next__", node)):
        return calls.call(run, method, Arguments())
    item = run.blend(*sequences.some_items(run, source, node))
    traces.check_taken(run, source, item)
    return item


def _dict(run: Run, first: Value | None, arguments: Arguments) -> Value:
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


def call_method(run: Run, receiver: Value, name: str, arguments: Arguments, node: ir.Node) -> Value | None:
    """None unless it is a method that containers, records or arrays have."""
    if isinstance(receiver, External | Imported | Class):
        return None
    if receiver.library == "builtins.super()":
        return _call_inherited(run, receiver, name, arguments, node)
    first = arguments.get(0)
    if name in ("replace", "_replace") and first is None:
        return objects.replace(run, receiver, arguments.keywords)
    if receiver.cls and any(name in cls.scope.binders for cls in receiver.cls.lineage):
        return None
    if name == "apply_gradients" and first is None:
        changed = {field: Given(run.fresh(*arguments.values())) for field in ("step", "params", "opt_state")}
        return objects.replace(run, receiver, changed | arguments.keywords)
    if name in ("copy", "_asdict") and first is None:
        return receiver if receiver.looks_like_key() else objects.replace(run, receiver, {})
    if name in ("reshape", "squeeze", "block_until_ready") and receiver.looks_like_key():
        return receiver if name == "block_until_ready" else arrays.move(run, receiver, arguments, node)
    if name in ("tolist", "tobytes", "astype", "item"):
        representation.check_host_array(run, f".{name}()", [receiver])
    if isinstance(receiver, Member) and receiver.parent and receiver.parent.name == "at":
        run.destinations.expose(Hazard.MEETS_RAW, run.frame, node, *arguments.values())
        return run.fresh(receiver, *arguments.values())
    if name in _ADDERS and first is not None and (name not in ("add", "insert", "put") or isinstance(receiver, Record)):
        added = sequences.some_items(run, first, node) if name == "extend" else [arguments.positional[-1].value]
        if isinstance(receiver, Record):
            receiver.items, receiver.exact = [*receiver.items, *added][-sequences.MAX_ITEMS :], False
        objects.hold(run, receiver, sequences.vague(run, *added), node)
        return run.none
    if name in ("get", "pop", "setdefault") and first is not None and first.number is None:
        found = sequences.subscript(run, receiver, first, node)
        default = arguments.get(1)
        if default and name == "setdefault":
            objects.store(run, receiver, first, run.blend(found, default), node)
        return run.blend(found, default) if default and default.is_key else found
    if name in _TAKERS:
        item = take(run, receiver, node)
        if isinstance(receiver, Record):
            receiver.exact = False
        return item
    if name == "update" and not isinstance(receiver, Record) and len(arguments.all()) > 0 and _are_entries(arguments):
        for step, value in (_dict(run, first, arguments).fields or {}).values():
            objects.store(run, receiver, step, value, node)
        return receiver
    if name == "items" and first is None and not isinstance(receiver, Record):
        labels = run.fresh(receiver)
        labels.not_key = True
        return _zipped([labels, sequences.member(run, receiver, run.constant(...))])
    if isinstance(receiver, Record) and receiver.kind == "dict":
        return _dict_method(run, receiver, name, arguments, node)
    return None


def _are_entries(arguments: Arguments) -> bool:
    """Whether these are arguments for `dict.update`, and not for an optimiser's or an agent's."""
    dicts = [isinstance(value, Record) and value.kind == "dict" for value, _ in arguments.positional]
    return dicts == [True] or (not dicts and len(arguments.keywords) <= MAX_UPDATED)


def _dict_method(run: Run, mapping: Record, name: str, arguments: Arguments, node: ir.Node) -> Value:
    if name == "update":
        changes = _dict(run, arguments.get(0), arguments)
        for step, value in (changes.fields or {}).values():
            objects.store(run, mapping, step, value, node)
        if not (isinstance(changes, Record) and changes.exact):
            objects.unsettle(mapping)
            mapping.exact = False
        return run.none
    if name not in ("items", "values"):
        return run.fresh()
    pairs = [run.record("tuple", list(pair)) for pair in (mapping.fields or {}).values()]
    listing = run.record("list", [*pairs] if name == "items" else list(contents(mapping)))
    listing.exact = mapping.exact
    return listing


def _call_inherited(run: Run, proxy: Value, name: str, arguments: Arguments, node: ir.Node) -> Value:
    receiver = proxy.parent or proxy
    method = proxy.cls and objects.from_class(run, receiver, proxy.cls.lineage[1:], name, node)
    if name == "__setattr__" and len(arguments.positional) == 2:
        return call_builtin(run, "setattr", Arguments([Given(receiver)]).then(arguments), node)
    return calls.call(run, method or sequences.member(run, run.fresh(), run.constant(name)), arguments)
