"""`vmap`, `pmap`, `shard_map` and `pallas_call`: one trace, replayed for each lane."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial

from keylint.knowledge.entry import Effect
from keylint_runtime.executor.attributes import attribute
from keylint_runtime.executor.calls import call
from keylint_runtime.executor.captures import kept_trace
from keylint_runtime.executor.counts import counted
from keylint_runtime.executor.cuts import Passes
from keylint_runtime.executor.elements import item
from keylint_runtime.executor.events import Step
from keylint_runtime.executor.objects import Instance, open_parameters
from keylint_runtime.executor.operators import truth
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.scopes import MISSING
from keylint_runtime.executor.stateful import broadcast, known_streams, streams_in
from keylint_runtime.executor.tape import bind, pure
from keylint_runtime.executor.tracing import matters, replay, trace
from keylint_runtime.executor.trees import branches, leaves, map_leaves, rebuild
from keylint_runtime.executor.values import FEW, Batch, Dynamic, KeyValue, StandIn, Value, digest, known, plain
from keylint_runtime.models.arrays import stack_trees
from keylint_runtime.models.rows import Effects, Models, Row, under
from keylint_runtime.models.transforms import as_tuple, repetitions, transformed

_ANY_AXIS = object()
_BLOCK = "block"


@dataclass(frozen=True)
class Partition:
    """A `PartitionSpec`, by the axes of the mesh over which it spreads an array."""

    axes: tuple[Value, ...]


def run_lanes(
    run: Run,
    body: Callable[[list[Value], dict[str, Value]], Value],
    arguments: tuple[list[Value], dict[str, Value]],
    axes: tuple[Value, Value],
    step: Step,
    axis_name: Value = None,
    size: Value = None,
    threads_state: bool = False,
) -> Value:
    """Map `body` over the leaves of its arguments for which `axes`, a prefix of them, is not None."""
    mapped: list[tuple[Value, Value]] = []
    _fill(run, arguments, axes, lambda leaf, axis: mapped.append((leaf, axis)))
    sizes = [plain(size), *(leaf.length for leaf, axis in mapped if isinstance(leaf, Batch) and axis == 0)]
    length = next((n for n in sizes if isinstance(n, int)), None)

    whole = [arg for arg, axis in zip(arguments[0], as_tuple(axes[0]), strict=False) if axis is None]
    shared = known_streams(run, whole)
    for stream in streams_in(run, arguments):
        stream.is_input = True

    def lane(index: int) -> Value:
        with run.inside(step):
            return known(counted(index), "axis_index()"), [_slice(run, leaf, axis, index) for leaf, axis in mapped]

    def one_lane(inputs: Value) -> Value:
        slices, outer = iter(inputs[1]), run.axes
        run.axes = (*outer, (axis_name, inputs[0]))
        try:
            args, kwargs = _fill(run, arguments, axes, lambda *_: next(slices))
            with broadcast(run, shared, threads_state):
                return body(list(args), kwargs)
        finally:
            run.axes = outer

    lanes = Passes(run, length, are_lanes=True)
    first = trace(run, one_lane, lane(0), step, threads_state)
    relevant = matters(run, first)
    count = 1 if not relevant else FEW if length is None else min(length, lanes.limit())
    outputs = [replay(run, first, lane(index), replace(step, index=index)) for index in range(1, count)]
    if relevant and count != length:
        lanes.cut(count)
    return stack_trees(run, [first.outputs, *outputs], length if step.kind == "lane" else None)


def _fill(run: Run, tree: Value, axes: Value, take: Callable[[Value, Value], Value]) -> Value:
    """The tree with `take(leaf, axis)` in place of each mapped leaf."""
    if isinstance(axes, Partition):
        axes = _BLOCK if axes.axes else None
    if axes is None:
        return tree
    specs = branches(axes)
    if specs is None:
        if isinstance(axes, StandIn) and axes.number is None and not axes.name.startswith("equinox.if_array"):
            run.gaps.append("it is not known which arguments are mapped")
        axis = plain(axes) if isinstance(plain(axes), int | str) else 0
        return map_leaves(lambda leaf: take(leaf, axis) if _is_array(leaf) else leaf, tree)
    children = branches(tree)
    if children is not None:
        return rebuild(tree, {name: _fill(run, child, specs.get(name, 0), take) for name, child in children.items()})
    # The axes show the structure of an unknown argument.
    select: Callable[[Run, Value, Value], Value] = attribute if isinstance(axes, Instance) else item
    named = {name: spec for name, spec in specs.items() if isinstance(name, str | int)}
    return rebuild(axes, {name: _fill(run, select(run, tree, name), spec, take) for name, spec in named.items()})


def _is_array(leaf: Value) -> bool:
    return isinstance(leaf, Dynamic) and not (isinstance(leaf, StandIn) and leaf.library)


def _slice(run: Run, array: Value, axis: Value, index: int) -> Value:
    if axis == _BLOCK and isinstance(array, Batch):
        return stack_trees(run, [item(run, array, index)], None)
    is_row = isinstance(array, Batch) and array.items and isinstance(array.items[0], KeyValue)
    if (isinstance(array, KeyValue) and axis != _BLOCK) or (is_row and axis in (1, -1)):
        bind(run, _note_buffer_axis, array, axis, effect=True)
    return item(run, array, index) if axis in (0, _BLOCK) else pure(run, "a lane", array, axis, index)


def _note_buffer_axis(run: Run, array: Value, axis: int) -> None:
    run.record("buffer axis", "vmap", array, details=axis)


def _vmap(
    run: Run,
    row: Row,
    function: Value,
    in_axes: Value = 0,
    out_axes: Value = 0,
    axis_name: Value = None,
    axis_size: Value = None,
    static_argnums: Value = None,
    split_rng: Value = True,
) -> Value:
    origin = run.path
    if any(plain(axis) != 0 for axis in leaves(out_axes)):
        run.unmodelled.append(f"keylint cannot run `{row.function}` with `out_axes`")

    def apply(args: list[Value], kwargs: dict[str, Value]) -> Value:
        axes = in_axes if isinstance(in_axes, tuple | list) else [in_axes] * len(args)
        names = [parameter.arg for parameter in open_parameters(function)]
        if row.entry.axes_by_name and isinstance(in_axes, dict) and in_axes.keys() <= set(names):
            axes = [in_axes.get(name, 0) for name in names]
        axes = [None if index in as_tuple(static_argnums) else axis for index, axis in enumerate(axes)]
        step = repetitions(run, origin, "device" if row.entry.on_devices else "lane")
        threads_state = row.entry.threads_state and truth(run, split_rng, False)
        body, static = partial(call, run, function), [a for i, a in enumerate(args) if i in as_tuple(static_argnums)]
        with kept_trace(run, function, static) if row.entry.on_devices else nullcontext():
            return run_lanes(run, body, (args, kwargs), (axes, 0), step, axis_name, axis_size, threads_state)

    return transformed(run, function, apply)


def _shard_map(run: Run, row: Row, function: Value, in_axes: Value = MISSING, out_axes: Value = None) -> Value:
    origin, specs = run.path, run.fresh("in_specs") if in_axes is MISSING else in_axes
    if len({axis for spec in leaves(specs) if isinstance(spec, Partition) for axis in spec.axes}) > 1:
        run.unmodelled.append("the devices of a mesh with several axes were run as one row")

    def apply(args: list[Value], kwargs: dict[str, Value]) -> Value:
        step, body = repetitions(run, origin, "device"), partial(call, run, function)
        return run_lanes(run, body, (args, kwargs), (specs, None), step, _ANY_AXIS, None, row.entry.threads_state)

    return transformed(run, function, apply)


def _kernel(run: Run, row: Row, function: Value, rest: list[Value], options: dict[str, Value]) -> Value:
    """A kernel gets blocks of its arguments. Under `vectorize` a single key is broadcast, as any scalar is."""
    origin, body, whole = run.path, partial(call, run, function), as_tuple(options.get("excluded"))

    def apply(args: list[Value], kwargs: dict[str, Value]) -> Value:
        if not row.entry.on_devices:
            axes = [None if index in whole or isinstance(arg, KeyValue) else 0 for index, arg in enumerate(args)]
            return run_lanes(run, body, (args, kwargs), (axes, None), repetitions(run, origin, "lane"))
        refs = [run.fresh(parameter.arg) for parameter in open_parameters(function)]
        run_lanes(run, body, (refs, {}), (0, None), repetitions(run, origin, "device"), _ANY_AXIS)
        return pure(run, f"{row.function}()", args)

    return transformed(run, function, apply)


def _axis_index(run: Run, axis_name: Value = None, *_: Value, **__: Value) -> Value:
    for name, index in reversed(run.axes):
        if name is _ANY_AXIS or name == axis_name:
            return index
    if any(name is not None and StandIn in (type(name), type(axis_name)) for name, _ in run.axes):
        return bind(run, lambda run: run.fresh("axis_index()"), effect=True)
    # The map lies around the whole run, which is one of its lanes.
    return StandIn(digest("axis", axis_name), "axis_index()")


def _partition(run: Run, rest: list[Value], options: dict[str, Value]) -> Partition:
    return Partition(tuple(axis for axis in leaves(rest) if axis is not None))


EFFECTS: Effects = {Effect.VMAP: _vmap, Effect.SHARD_MAP: _shard_map, Effect.TRACE: _kernel, Effect.SPEC: _partition}
MODELS: Models = under("jax.lax jax.experimental.pallas", "axis_index program_id", _axis_index)
