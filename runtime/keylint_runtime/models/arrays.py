"""The array functions that move keys about. Every other one gives a stand-in."""

import operator

from keylint.knowledge.entry import Effect
from keylint_runtime.executor.calls import call
from keylint_runtime.executor.counts import counted
from keylint_runtime.executor.elements import item
from keylint_runtime.executor.objects import Partial
from keylint_runtime.executor.operators import arithmetic, truth
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.scopes import MISSING
from keylint_runtime.executor.tape import bind, pure
from keylint_runtime.executor.tracing import lift
from keylint_runtime.executor.trees import branches, map_leaves, rebuild
from keylint_runtime.executor.values import (
    FEW,
    MANY,
    Batch,
    Dynamic,
    KeyValue,
    StandIn,
    Value,
    batch,
    first_element,
    known,
    plain,
)
from keylint_runtime.models.rows import Effects, Models, Row, under

_NUMPY = "jax.numpy numpy"


def stack_trees(run: Run, trees: list[Value], length: int | None) -> Value:
    """Trees of one structure as one tree of arrays, of which they are the first elements."""
    children = [branches(tree) for tree in trees]
    if children[0] is None:
        rows = [lift(tree) for tree in trees]
        return bind(run, _stack, length, *rows) if isinstance(rows[0], Dynamic) else trees[0]
    alike = [found for found in children if found is not None and found.keys() == children[0].keys()]
    stacked = {name: stack_trees(run, [found[name] for found in alike], length) for name in children[0]}
    return rebuild(trees[0], stacked)


def _stack(run: Run, length: int | None, *rows: Value) -> Batch:
    return batch(list(rows), length)


def _array(run: Run, value: Value = None, *_: Value, **__: Value) -> Value:
    """`asarray`, and whatever else leaves the elements as they are."""
    if isinstance(value, list | tuple | range):
        rows = [lift(_array(run, row)) for row in value[: MANY * MANY]]
        is_array = all(isinstance(row, Dynamic) for row in rows)
        return bind(run, _stack, len(value), *rows) if is_array else pure(run, "array()", value)
    return lift(value) if isinstance(lift(value), Dynamic) else pure(run, "array()", value)


def _stack_along(run: Run, arrays: Value = None, axis: Value = 0, *_: Value, **__: Value) -> Value:
    return _array(run, arrays) if plain(axis) == 0 else pure(run, "stack()", arrays, axis)


def _as_integer(run: Run, value: Value = None, *_: Value, **__: Value) -> Value:
    return arithmetic(run, int, lift(value)) if isinstance(plain(value), float) else _array(run, value)


def _unchanged(run: Run, row: Row, value: Value, rest: list[Value], options: dict[str, Value]) -> Value:
    """A handler of NumPyro may do anything to a model, but leaves a seeded one its key."""
    is_seeded = isinstance(value, Partial) and "rng_key" in value.kwargs
    return MISSING if row.entry.yields_to_source and not is_seeded else value


def _indices(run: Run, row: Row, rest: list[Value], options: dict[str, Value]) -> Value:
    return _arange(run, *rest, **options) if row.function == "arange" else call(run, range, rest)


def _arange(run: Run, *ends: Value, **options: Value) -> Value:
    numbers = [plain(end) for end in ends[:3]]
    if numbers and all(isinstance(number, int) for number in numbers) and numbers[2:] != [0]:
        rows = range(*numbers)[: 2**62]
        return batch([known(counted(row)) for row in rows[:FEW]], len(rows), lambda index: known(counted(rows[index])))
    if len(ends) not in (1, 2) or "step" in options:
        return pure(run, "arange()", ends, options)
    start = ends[0] if len(ends) == 2 else 0
    return bind(run, _stack, None, *(lift(arithmetic(run, operator.add, start, index)) for index in range(FEW)))


def _expand_dims(run: Run, value: Value = None, axis: Value = None, **_: Value) -> Value:
    return bind(run, _stack, 1, value) if axis == 0 else pure(run, "expand_dims()", value, axis)


def _repeat(run: Run, row: Row, value: Value, rest: list[Value], options: dict[str, Value]) -> Value:
    """The first rows of the result are equal if there was one row to begin with."""
    if not row.name.startswith("jax.numpy."):
        return map_leaves(
            lambda leaf: bind(run, _stack, None, *[leaf] * FEW) if isinstance(leaf, Dynamic) else leaf, value
        )
    axis = plain(options.get("axis", rest[1] if len(rest) > 1 else 0))
    if not isinstance(value, Dynamic) or axis not in (0, None):
        return MISSING
    return bind(run, _copy_rows, row.function, value, plain(options.get("repeats", next(iter(rest), None))))


def _copy_rows(run: Run, name: str, value: Value, times: Value) -> Value:
    if isinstance(value, Batch):
        if name == "repeat" and value.items and value.length != 1 and isinstance(times, int | StandIn) and times != 0:
            # The copies of one row come next to one another.
            each = min(times, FEW) if isinstance(times, int) else FEW
            return batch([row for row in value.items for _ in range(each)][:FEW], None)
        if value.length != 1:
            return pure(run, f"{name}()", value)
        value = value.items[0]
    return batch([value] * FEW, None, lambda _: value)


def _unreplicate(run: Run, tree: Value = None) -> Value:
    return map_leaves(lambda leaf: item(run, leaf, 0) if isinstance(leaf, Dynamic) else leaf, tree)


def _reshape(run: Run, value: Value = None, *shape: Value, **named: Value) -> Value:
    sizes = shape[0] if len(shape) == 1 and isinstance(shape[0], tuple | list) else shape
    if isinstance(value, KeyValue | StandIn) and sizes and sizes[0] == 1 and len(sizes) <= 2:
        return bind(run, _stack, 1, value)
    return pure(run, "reshape(keys)" if run.is_key(first_element(value)) else "reshape()", value, shape, named)


def _squeeze(run: Run, value: Value = None, *_: Value, **__: Value) -> Value:
    return item(run, value, 0) if isinstance(value, Batch) and value.length == 1 else _array(run, value)


def _select(run: Run, rest: list[Value]) -> Value:
    """`where` on keys keeps one of two, as a conditional does."""
    keys = [isinstance(o, KeyValue) or (isinstance(o, StandIn) and o.token in run.keys) for o in rest[1:]]
    if len(keys) == 2 and any(keys) and isinstance(rest[0], StandIn) and rest[0].number is None:
        return rest[1] if truth(run, rest[0]) else rest[2]
    return MISSING


EFFECTS: Effects = {
    **dict.fromkeys((Effect.SAME, Effect.CONSTRAIN, Effect.AWAIT), _unchanged),
    Effect.INDICES: _indices,
    Effect.REPEAT: _repeat,
    Effect.SELECT: _select,
}
# A row says only that these move a key or convert it. A run needs the very elements that they give.
MODELS: Models = {
    **under(_NUMPY, "array asarray vstack copy astype item block_until_ready", _array),
    **under(_NUMPY, "stack", _stack_along),
    **under(_NUMPY, "int32 int64 uint32 uint64", _as_integer),
    **under(_NUMPY, "expand_dims", _expand_dims),
    **under(_NUMPY, "reshape", _reshape),
    **under(_NUMPY, "squeeze", _squeeze),
    "jax.device_get": lambda run, x=None: x,
    "jax.device_put_sharded": _array,
    "flax.jax_utils.unreplicate": _unreplicate,
}
