"""`jax.random`."""

from collections.abc import Callable
from dataclasses import replace

from keylint.knowledge.entry import Effect
from keylint_runtime import prng
from keylint_runtime.executor.choices import BLAMED
from keylint_runtime.executor.counts import wraps
from keylint_runtime.executor.options import option_value
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.scopes import MISSING
from keylint_runtime.executor.tape import bind, pure
from keylint_runtime.executor.trees import leaves
from keylint_runtime.executor.values import (
    Batch,
    KeyValue,
    StandIn,
    Value,
    batch,
    digest,
    first_element,
    plain,
    word_for,
)
from keylint_runtime.models.keys import derived, seeded, single_key, subkeys
from keylint_runtime.models.rows import Effects, Row

_SMALL_COUNTERS = 3


def _generator(run: Run, impl: Value, dtype: Value, unknown: str = "") -> str:
    chosen = dtype if impl is None else impl
    if chosen is None:
        return run.settings.impl
    return unknown if unknown and not isinstance(chosen, str) else str(option_value(run, "impl", chosen))


def _make(run: Run, row: Row, seed: Value, impl: Value = None, dtype: Value = None) -> Value:
    return bind(run, _seed, row.entry.effect is Effect.SEED, seed, _generator(run, impl, dtype), effect=True)


def _seed(run: Run, typed: bool, seed: Value, impl: str) -> KeyValue:
    number = plain(seed)
    if not isinstance(number, int) or not -(2**63) <= number < 2**63:
        number = word_for(seed if isinstance(seed, StandIn) else pure(run, "a seed", seed))
    key = replace(seeded(run, int(number), impl, typed), data=_unknown(run, seed))
    run.record("seed", "key" if typed else "PRNGKey", key, details=seed)
    return key


def _unknown(run: Run, data: Value) -> StandIn | None:
    """What goes into a key, if it is not known. A count that may come back is noted."""
    run.pass_tests += wraps(data)
    return data if isinstance(plain(data), StandIn) else None


def _split(run: Run, row: Row, key: Value, num: Value = 2, salt: Value = None) -> Value:
    if salt is not None:
        return MISSING
    num = num if row.entry.has("num") else run.fresh("local_device_count()")
    sizes = [plain(size) for size in (num if isinstance(num, tuple | list) else [num])]
    shape = tuple(size if isinstance(size, int) and size >= 0 else None for size in sizes)
    return bind(run, _split_key, key, shape, effect=True)


def _split_key(run: Run, key: Value, shape: tuple[int | None, ...]) -> Value:
    parent = single_key(run, "split", key)
    children = subkeys(run, parent, shape)
    run.record("split", "split", parent, details=children)
    return children


def _fold_in(run: Run, key: Value, data: Value) -> Value:
    return bind(run, _fold, key, data, effect=True)


def _fold(run: Run, key: Value, data: Value) -> KeyValue:
    parent, number = single_key(run, "fold_in", key), plain(data)
    if isinstance(number, int | float) and abs(number) < 2**64:
        word = int(number) % 2**32
    else:
        word = _unknown_word(run, data if isinstance(data, StandIn) else pure(run, "data", data))
    child = derived(parent, prng.fold_in(parent.key, word), f"jax.random.fold_in({{}}, {word})", run)
    marks, index = parent.marks | getattr(data, "marks", frozenset()), word if isinstance(number, int) else None
    child = replace(child, data=_unknown(run, data), marks=marks, index=index)
    run.record("fold", "fold_in", child, details=data)
    return child


def _unknown_word(run: Run, data: StandIn) -> int:
    if run.scenario.small_counter and not run.aside:
        if data.formula:
            run.gaps.append("the data that is folded in is not known")
        elif run.counter is None:
            # Only one value is small, or two unrelated ones would be taken for equal.
            choice = run.choices.choose(digest("counter", data.token), _SMALL_COUNTERS + 1, 0, BLAMED)
            if choice:
                run.counter = data.token, choice - 1
                run.caveats.append((0, f"`{data.name}` = {choice - 1}"))
    return run.counter[1] if run.counter and run.counter[0] == data.token else word_for(data)


def _sample(run: Run, row: Row, key: Value, rest: list[Value], options: dict[str, Value]) -> Value:
    return draw(run, "initializer" if row.entry.initialises else row.function, key, *rest, **options)


def draw(run: Run, name: str, key: Value, /, *args: Value, **kwargs: Value) -> Value:
    return bind(run, _draw, name, key, args, kwargs, effect=True)


def _draw(run: Run, name: str, key: Value, args: tuple[Value, ...], kwargs: dict[str, Value]) -> StandIn:
    used = single_key(run, name, key)
    run.record("draw", name, used, details=(args, kwargs))
    parameters = [getattr(leaf, "token", None) for leaf in leaves((args, kwargs))]
    return StandIn(digest(name, used.token, parameters), f"{name}()", guessed=True)


def _each_key(run: Run, change: Callable[[KeyValue], Value], value: Value) -> Value:
    if isinstance(value, Batch):
        return batch([_each_key(run, change, element) for element in value.items], value.length)
    # An unknown value may be one key or many, and stays the same keys.
    return change(value) if isinstance(value, KeyValue) else value


def _unwrap(run: Run, keys: Value) -> Value:
    return _each_key(run, lambda k: derived(k, replace(k.key, typed=False), "jax.random.key_data({})", run), keys)


def _wrap_key_data(run: Run, key: Value, impl: Value = None, dtype: Value = None) -> Value:
    own = first_element(key).key.impl if isinstance(first_element(key), KeyValue) else run.settings.impl
    return bind(run, _wrap, key, _generator(run, impl, dtype, own), effect=True)


def _wrap(run: Run, data: Value, impl: str) -> Value:
    def wrap(raw: KeyValue) -> Value:
        if prng.GENERATORS[impl].width != len(raw.key.words):
            return run.fresh("a key of the wrong width")
        recipe = f"jax.random.wrap_key_data(jax.random.key_data({{}}), impl={impl!r})"
        return derived(raw, replace(raw.key, impl=impl, typed=True), recipe, run)

    run.record("wrap", impl, first_element(data))
    return _each_key(run, wrap, data)


def _generator_of(run: Run, row: Row, key: Value = None) -> Value:
    if row.function == "key_dtype":
        return key
    one = first_element(key)
    return one.key.impl if isinstance(one, KeyValue) and not one.root else MISSING


EFFECTS: Effects = {
    **dict.fromkeys((Effect.SEED, Effect.LEGACY_SEED), _make),
    **dict.fromkeys((Effect.SPLIT, Effect.SALTED_SPLIT), _split),
    Effect.FOLD: _fold_in,
    Effect.DRAW: _sample,
    Effect.CLONE: lambda run, key: key,
    Effect.UNWRAP: lambda run, key: bind(run, _unwrap, key),
    Effect.WRAP: _wrap_key_data,
    Effect.GENERATOR_OF: _generator_of,
}
