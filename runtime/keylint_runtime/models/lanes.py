"""`vmap`, `pmap`, `shard_map` and `pallas_call`: one trace, replayed for each lane."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from keylint_runtime.executor.attributes import attribute
from keylint_runtime.executor.calls import call
from keylint_runtime.executor.elements import item
from keylint_runtime.executor.events import Step, StepKind
from keylint_runtime.executor.objects import Instance, open_parameters
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.tape import bind, pure
from keylint_runtime.executor.tracing import matters, replay, trace
from keylint_runtime.executor.trees import branches, leaves, map_leaves, rebuild
from keylint_runtime.executor.values import FEW, LONG, Batch, Dynamic, KeyValue, StandIn, Value, known, plain
from keylint_runtime.models.arrays import stack_trees
from keylint_runtime.models.table import Models, under
from keylint_runtime.models.transforms import as_tuple, decorator, repetitions, transformed

_ANY_AXIS = object()
_BLOCK = "block"


@dataclass(frozen=True)
class Partition:
    """A `PartitionSpec`, by whether it spreads an array over devices."""

    spreads: bool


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

    def lane(index: int) -> Value:
        with run.inside(step):
            return known(index, "axis_index()"), [_slice(run, leaf, axis, index) for leaf, axis in mapped]

    def one_lane(inputs: Value) -> Value:
        slices, outer = iter(inputs[1]), run.axes
        run.axes = (*outer, (axis_name, inputs[0]))
        try:
            args, kwargs = _fill(run, arguments, axes, lambda *_: next(slices))
            return body(list(args), kwargs)
        finally:
            run.axes = outer

    inputs, tests, indexes = lane(0), run.pass_tests, len(run.indexed_lengths)
    first = trace(run, one_lane, inputs, step, threads_state)
    relevant = matters(run, first)
    is_uneven = relevant and run.pass_tests > tests
    most = LONG if is_uneven and length and run.scenario.long_loops else FEW
    count = min(FEW if length is None else length, most) if relevant else 1
    if relevant and count != length:
        run.note_outrun(length, indexes)
        if is_uneven and not run.aside:
            run.cut_too_soon = True
            run.gaps.append(f"a map was cut to {count} lanes, and what happens to the keys depends on the lane")
    outputs = [replay(run, first, lane(index), replace(step, index=index)) for index in range(1, count)]
    return stack_trees(run, [first.outputs, *outputs], length if step.kind == "lane" else None)


def _fill(run: Run, tree: Value, axes: Value, take: Callable[[Value, Value], Value]) -> Value:
    """The tree with `take(leaf, axis)` in place of each mapped leaf."""
    if isinstance(axes, Partition):
        axes = _BLOCK if axes.spreads else None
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


def _vmap(kind: StepKind, threads_state: bool, run: Run, function: Value, *more: Value, **options: Value) -> Value:
    origin = run.path
    options = (
        dict(zip(("in_axes", "out_axes", "axis_name") if kind == "lane" else ("axis_name",), more, strict=False))
        | options
    )

    def apply(args: list[Value], kwargs: dict[str, Value]) -> Value:
        axes = options.get("in_axes", 0)
        if isinstance(axes, dict) and len(args) != 1:
            axes = [axes.get(parameter.arg, 0) for parameter in open_parameters(function)]
        elif not isinstance(axes, tuple | list):
            axes = [axes] * len(args)
        static = as_tuple(options.get("static_broadcasted_argnums"))
        by_position = [None if index in static else axis for index, axis in enumerate(axes)]
        return run_lanes(
            run,
            partial(call, run, function),
            (args, kwargs),
            (by_position, 0),
            repetitions(run, origin, kind),
            options.get("axis_name"),
            options.get("axis_size"),
            threads_state,
        )

    return transformed(run, function, apply)


def _vectorize(run: Run, function: Value, excluded: Value = (), **_: Value) -> Value:
    """A single key is broadcast, as any scalar is."""
    origin = run.path

    def apply(args: list[Value], kwargs: dict[str, Value]) -> Value:
        whole = as_tuple(excluded)
        axes = [None if index in whole or isinstance(arg, KeyValue) else 0 for index, arg in enumerate(args)]
        step = repetitions(run, origin, "lane")
        return run_lanes(run, partial(call, run, function), (args, kwargs), (axes, None), step)

    return transformed(run, function, apply)


def _shard_map(threads_state: bool, run: Run, function: Value, *more: Value, **options: Value) -> Value:
    origin, specs = run.path, options.get("in_specs", more[1] if len(more) > 1 else run.fresh("in_specs"))

    def apply(args: list[Value], kwargs: dict[str, Value]) -> Value:
        step = repetitions(run, origin, "device")
        return run_lanes(
            run, partial(call, run, function), (args, kwargs), (specs, None), step, _ANY_AXIS, None, threads_state
        )

    return transformed(run, function, apply)


def _pallas_call(run: Run, kernel: Value, *_: Value, **__: Value) -> Value:
    origin = run.path

    def apply(args: list[Value], kwargs: dict[str, Value]) -> Value:
        refs = [run.fresh(parameter.arg) for parameter in open_parameters(kernel)]
        step = repetitions(run, origin, "device")
        run_lanes(run, partial(call, run, kernel), (refs, {}), (0, None), step, _ANY_AXIS)
        return pure(run, "pallas_call()", args)

    return transformed(run, kernel, apply)


def _axis_index(run: Run, axis_name: Value = None, *_: Value, **__: Value) -> Value:
    for name, index in reversed(run.axes):
        if name is _ANY_AXIS or name == axis_name:
            return index
    return bind(run, lambda run: run.fresh("axis_index()", guessed=False), effect=True)


def _partition(run: Run, *axes: Value, **_: Value) -> Partition:
    return Partition(any(axis is not None for axis in leaves(axes)))


MODELS: Models = {
    "jax.vmap": decorator(partial(_vmap, "lane", False)),
    "equinox.filter_vmap": decorator(partial(_vmap, "lane", False)),
    **under("flax.nnx haiku", "vmap", decorator(partial(_vmap, "lane", True))),
    "jax.pmap": decorator(partial(_vmap, "device", False)),
    "equinox.filter_pmap": decorator(partial(_vmap, "device", False)),
    "flax.nnx.pmap": decorator(partial(_vmap, "device", True)),
    **under("jax jax.experimental.shard_map", "shard_map", decorator(partial(_shard_map, False))),
    "jax.smap": decorator(partial(_vmap, "device", False)),
    "flax.nnx.shard_map": decorator(partial(_shard_map, True)),
    "jax.numpy.vectorize": decorator(_vectorize),
    **under("jax.experimental.pallas", "pallas_call kernel", decorator(_pallas_call)),
    **under("jax.lax jax.experimental.pallas", "axis_index program_id", _axis_index),
    **under("jax jax.sharding jax.experimental jax.interpreters.pxla", "P PartitionSpec", _partition),
}
