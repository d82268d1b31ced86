"""The transforms of Flax and Haiku that have no twin in JAX."""

from keylint.knowledge.entry import Effect
from keylint.knowledge.flax import CARRY
from keylint_runtime.executor.calls import call
from keylint_runtime.executor.elements import unpack
from keylint_runtime.executor.objects import RECORD, Instance, Partial, Transformed, holds_site, name_of
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.stateful import broadcast, known_streams
from keylint_runtime.executor.trees import map_leaves
from keylint_runtime.executor.unseen import call_unseen
from keylint_runtime.executor.values import Value, library, plain
from keylint_runtime.models.control import scan
from keylint_runtime.models.rows import Effects, Row
from keylint_runtime.models.transforms import transformed

_CARRY = library(CARRY)


def _nnx_scan(
    run: Run,
    row: Row,
    function: Value,
    in_axes: Value = (_CARRY, 0),
    out_axes: Value = (_CARRY, 0),
    length: Value = None,
) -> Value:
    """The axes say which argument and which result is the carry, and which arguments are scanned."""
    is_single = not isinstance(out_axes, tuple | list)
    outs = [out_axes] if is_single else list(out_axes)

    def apply(args: list[Value], kwargs: dict[str, Value]) -> Value:
        axes = list(in_axes) if isinstance(in_axes, tuple | list) else [in_axes] * len(args)
        if len(axes) != len(args) or not all(axis in (_CARRY, None) or plain(axis) == 0 for axis in axes):
            return call_unseen(run, library(row.name), [function, *args], kwargs)
        scanned = {index: args[index] for index, axis in enumerate(axes) if plain(axis) == 0}
        shared = known_streams(run, [arg for arg, axis in zip(args, axes, strict=True) if axis is None])

        def body(pair: list[Value], _: dict[str, Value]) -> Value:
            carry, rows = pair
            given = [carry if axis == _CARRY else rows.get(index, args[index]) for index, axis in enumerate(axes)]
            with broadcast(run, shared, threads_state=False):
                result = call(run, function, given, kwargs)
            results = [result] if is_single else unpack(run, result, len(outs))
            return results[outs.index(_CARRY)] if _CARRY in outs else carry, results

        start = args[axes.index(_CARRY)] if _CARRY in axes else None
        last, stacked = scan(run, row, Transformed(function, body), start, scanned, length)
        results = [
            last if axis == _CARRY else part for axis, part in zip(outs, unpack(run, stacked, len(outs)), strict=True)
        ]
        return results[0] if is_single else tuple(results)

    return transformed(run, function, apply)


def _pair(run: Run, f: Value, states: int) -> Instance:
    """Haiku's handling of the key is not run, but the function is, where it holds a site."""

    def method(name: str, own_arguments: int) -> Partial:
        def apply(args: list[Value], kwargs: dict[str, Value]) -> Value:
            result = call_unseen(run, library(f"{name_of(f)}.{name}"), args, kwargs)
            if holds_site(run, f):
                passed_on = {key: value for key, value in kwargs.items() if key not in ("params", "state", "rng")}
                call(run, f, args[own_arguments:], passed_on)
            return result

        return Partial(Transformed(f, apply), ())

    return Instance(RECORD, {"init": method("init", 1), "apply": method("apply", 2 + states)})


def _haiku_transform(run: Run, row: Row, function: Value) -> Instance:
    states = row.entry.with_state
    if not row.function.startswith("multi_"):
        return _pair(run, function, states)
    template, functions = unpack(run, call(run, function, []), 2)
    applied = map_leaves(lambda each: _pair(run, each, states).fields["apply"], functions)
    return Instance(RECORD, {"init": _pair(run, template, states).fields["init"], "apply": applied})


EFFECTS: Effects = {Effect.AXES_SCAN: _nnx_scan, Effect.HAIKU_TRANSFORM: _haiku_transform}
