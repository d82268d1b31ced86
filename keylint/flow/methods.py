"""The methods of containers, records and arrays."""

from keylint.flow import (
    arrays,
    builtins,
    calls,
    objects,
    representation,
    sequences,
)
from keylint.flow.destinations import Hazard
from keylint.flow.state import Run
from keylint.flow.trail import Arguments, Given
from keylint.flow.values import (
    Class,
    External,
    Imported,
    Member,
    Record,
    Value,
    contents,
)
from keylint.syntax import ir

_ADDERS = frozenset({"append", "appendleft", "add", "insert", "extend", "put"})
MAX_UPDATED = 3
_TAKERS = frozenset({"pop", "popleft"})


def call_method(run: Run, receiver: Value, name: str, arguments: Arguments, node: ir.Node) -> Value | None:
    """None unless it is a method that containers, records or arrays have."""
    if isinstance(receiver, (External, Imported, Class)):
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
        item = builtins.take(run, receiver, node)
        if isinstance(receiver, Record):
            receiver.exact = False
        return item
    if name == "update" and not isinstance(receiver, Record) and len(arguments.all()) > 0 and _are_entries(arguments):
        for step, value in (builtins.make_dict(run, first, arguments).fields or {}).values():
            objects.store(run, receiver, step, value, node)
        return receiver
    if name == "items" and first is None and not isinstance(receiver, Record):
        labels = run.fresh(receiver)
        labels.not_key = True
        return builtins.zipped([labels, sequences.member(run, receiver, run.constant(...))])
    if isinstance(receiver, Record) and receiver.kind == "dict":
        return _dict_method(run, receiver, name, arguments, node)
    return None


def _are_entries(arguments: Arguments) -> bool:
    """Whether these are arguments for `dict.update`, and not for an optimiser's or an agent's."""
    dicts = [isinstance(given.value, Record) and given.value.kind == "dict" for given in arguments.positional]
    return dicts == [True] or (not dicts and len(arguments.keywords) <= MAX_UPDATED)


def _dict_method(run: Run, mapping: Record, name: str, arguments: Arguments, node: ir.Node) -> Value:
    if name == "update":
        changes = builtins.make_dict(run, arguments.get(0), arguments)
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
        return builtins.call_builtin(run, "setattr", Arguments([Given(receiver)]).then(arguments), node)
    return calls.call(run, method or sequences.member(run, run.fresh(), run.constant(name)), arguments)
