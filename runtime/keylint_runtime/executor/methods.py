"""Methods of keys, arrays and stand-ins."""

import ast
from collections.abc import Callable

from keylint_runtime.executor.assumptions import note_exposed
from keylint_runtime.executor.attributes import attribute, by_annotation, store
from keylint_runtime.executor.calls import call
from keylint_runtime.executor.cells import is_cell, read, write
from keylint_runtime.executor.elements import item, some_elements
from keylint_runtime.executor.objects import RECORD, Class, Instance, Partial, Transformed, underlying
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.scopes import MISSING
from keylint_runtime.executor.unknowns import is_set_up
from keylint_runtime.executor.unseen import call_unseen
from keylint_runtime.executor.values import Dynamic, StandIn, Value, library

STORING_METHODS = ("append", "appendleft", "extend", "insert", "setdefault", "update")
# Array methods that do what the function of the same name in `jax.numpy` does.
_ARRAY_METHODS = {
    *("astype", "block_until_ready", "copy", "flatten", "item", "ravel", "repeat", "reshape", "squeeze", "tobytes"),
    *("tolist", "view", "all", "any", "argmax", "argmin", "max", "mean", "min", "std", "sum", "transpose"),
}


def call_method(run: Run, receiver: Value, name: str, args: list[Value], kwargs: dict[str, Value]) -> Value:
    if is_cell(receiver) or (isinstance(receiver, StandIn) and not receiver.library and name.endswith("_value")):
        if name in ("get", "get_value") and not args and not kwargs:
            return read(run, receiver)
        if name == "set_value" and len(args) == 1 and not kwargs:
            return write(run, receiver, args[0])
        if is_cell(receiver) and name not in _ARRAY_METHODS:
            return call_unseen(run, library(f"{receiver.kind}.{name}"), [receiver, *args], kwargs)
    if isinstance(receiver, Dynamic) and not (isinstance(receiver, StandIn) and receiver.library):
        if isinstance(receiver, StandIn) and (instance := by_annotation(run, receiver, name)):
            return call(run, attribute(run, instance, name), args, kwargs)
        if name == "copy" and not args and not kwargs:
            return call(run, library("copy.copy"), [receiver])
        if name in _ARRAY_METHODS:
            return call(run, library(f"jax.numpy.{name}"), [receiver, *args], kwargs)
        if isinstance(receiver, StandIn) and name in _METHODS and name not in run.stored.get(receiver.address, ()):
            result = _METHODS[name](run, receiver, args, kwargs)
            if result is not MISSING:
                return result
    if isinstance(receiver, Transformed) and name in ("lower", "trace"):
        # Compiling ahead of time draws nothing, and gives what is called like the function.
        return _staged(receiver)
    if isinstance(receiver, Instance) and name in ("apply", "init") and _is_linen(run, receiver.cls, name):
        return _run_linen(run, receiver, name, args, kwargs)
    method = attribute(run, receiver, name)
    result = call(run, method, args, kwargs)
    if isinstance(method, StandIn) and not method.library and not _is_field(run, receiver, name):
        note_exposed(run, receiver, method.name)
    if name in STORING_METHODS:
        run.last_callee = ""
    return result


def _is_field(run: Run, receiver: Value, name: str) -> bool:
    """Whether an unknown attribute is a callee that the object holds, which gets no `self`."""
    if not isinstance(receiver, Instance) or receiver.cls is RECORD:
        return False
    return not receiver.cls.unseen_bases or name in receiver.cls.all_fields or is_set_up(run, receiver.cls, name)


def _staged(function: Transformed) -> Instance:
    stages = {"lower": lambda *_: _staged(function), "compile": lambda *_: function}
    return Instance(RECORD, {name: Partial(Transformed(None, stage), ()) for name, stage in stages.items()})


def _is_linen(run: Run, cls: Class, name: str) -> bool:
    return "flax.linen.Module" in cls.unseen_bases and cls.find(run, name) is MISSING


def _run_linen(run: Run, module: Instance, name: str, args: list[Value], kwargs: dict[str, Value]) -> Value:
    """Flax's handling of the keys is not run, but a module's own code is, where it holds a site."""
    result = call_unseen(run, attribute(run, module, name), args, kwargs)
    nodes = [(cls.scope.file, cls.scope.node) for cls in module.cls.order if cls.scope]
    if any(isinstance(node, ast.ClassDef) and run.named_rows(file, node) for file, node in nodes):
        if module.cls.find(run, "setup") is not MISSING:
            call_method(run, module, "setup", [], {})
        own = {k: v for k, v in kwargs.items() if k not in ("rngs", "mutable", "method", "capture_intermediates")}
        method = kwargs.get("method") or "__call__"
        function = underlying(method)
        call_method(run, module, function.name.rpartition(".")[2] if function else str(method), args[1:], own)
    return result


def _replace(run: Run, receiver: StandIn, args: list[Value], kwargs: dict[str, Value]) -> Value:
    return MISSING if args else Instance(RECORD, dict(kwargs), receiver)


def _get(run: Run, receiver: StandIn, args: list[Value], kwargs: dict[str, Value]) -> Value:
    return item(run, receiver, args[0]) if args and isinstance(args[0], str) else MISSING


def _items(run: Run, receiver: StandIn, args: list[Value], kwargs: dict[str, Value]) -> Value:
    return MISSING if args else [(name, item(run, receiver, name)) for name in some_elements(run, receiver)]


def _update(run: Run, receiver: StandIn, args: list[Value], kwargs: dict[str, Value]) -> Value:
    if len(args) != 1 or not isinstance(args[0], dict) or kwargs:
        return MISSING
    for name, value in args[0].items():
        store(run, receiver, name, value)
    return call_unseen(run, attribute(run, receiver, "update"), args, kwargs)


_METHODS: dict[str, Callable[[Run, StandIn, list[Value], dict[str, Value]], Value]] = {
    "replace": _replace,
    "_replace": _replace,
    "get": _get,
    "pop": _get,
    "items": _items,
    "update": _update,
}
