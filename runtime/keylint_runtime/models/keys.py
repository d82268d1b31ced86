"""Making and deriving keys on the reference PRNG, each with the JAX expression that gives it."""

import math
from dataclasses import replace
from functools import lru_cache

from keylint_runtime import prng
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.stateful import Rngs, Stream
from keylint_runtime.executor.tape import pure
from keylint_runtime.executor.values import (
    FEW,
    MANY,
    Batch,
    KeyValue,
    StandIn,
    Value,
    batch,
    digest,
    first_element,
    word_for,
)

# Paths repeat each other's operations.
_split = lru_cache(maxsize=4096)(prng.split)
_LARGEST_SPLIT = 2**16


def seeded(run: Run, seed: int, impl: str, typed: bool = True, root: StandIn | None = None) -> KeyValue:
    make = prng.key if typed else prng.PRNGKey
    key = make(seed, impl, x64=run.settings.x64, partitionable=run.settings.partitionable)
    option = "" if impl == run.settings.impl else f", impl={impl!r}"
    return KeyValue(
        digest(key.words), key, f"jax.random.{make.__name__}({seed}{option})", run.path, run.settings, root=root
    )


def derived(parent: KeyValue, key: prng.Key, recipe: str, run: Run) -> KeyValue:
    return KeyValue(digest(key.words), key, recipe, run.path, run.settings, parent, parent.root)


def key_of(run: Run, value: StandIn) -> KeyValue:
    """The real key that a stand-in is, once it is used as one."""
    return replace(seeded(run, word_for(value), run.settings.impl, root=value), path=(), marks=value.marks)


def single_key(run: Run, name: str, value: Value) -> KeyValue:
    """The key argument of the function `name`."""
    if isinstance(value, KeyValue):
        # The threefry mode is that of the moment, and not that in which the key was made.
        mode = run.settings.partitionable
        return value if value.key.partitionable == mode else replace(value, key=replace(value.key, partitionable=mode))
    if isinstance(value, Batch) and isinstance(first_element(value), KeyValue):
        run.record("array", name, value)
    if isinstance(value, Stream | Rngs):
        value = run.fresh("a stream in place of a key")
    stand_in = value if isinstance(value, StandIn) else pure(run, "a key", value)
    run.keys.add(stand_in.token)
    return key_of(run, stand_in)


def subkeys(run: Run, parent: KeyValue, shape: tuple[int | None, ...]) -> Value:
    """The result of a split, where None is an unknown length. Subkeys past the first few are computed on demand."""
    sizes = [FEW if size is None else size for size in shape]
    path, settings = run.path, run.settings

    def subkey(index: int) -> KeyValue:
        count = max(math.prod(sizes), index + 1)
        # In every generator but legacy threefry, a shorter split is a prefix of a longer one.
        computed = max(index + 1, min(count, MANY)) if parent.key.partitionable else count
        if computed > _LARGEST_SPLIT:
            return key_of(run, StandIn(digest(parent.token, index), "a subkey of a large split", guessed=True))
        key = _split(parent.key, computed)[index]
        shown = count if count <= _LARGEST_SPLIT else computed
        child = derived(parent, key, f"jax.random.split({{}}, {shown})[{index}]", run)
        return replace(child, path=path, settings=settings, index=index)

    def block(axis: int, offset: int) -> Value:
        if axis == len(shape):
            return subkey(offset)

        def row(index: int) -> Value:
            return block(axis + 1, offset + index * math.prod(sizes[axis + 1 :]))

        # Past the supposed length of an inner axis, rows would run into each other.
        more = row if axis == 0 or shape[axis] is not None else None
        return batch([row(index) for index in range(min(sizes[axis], FEW))], shape[axis], more)

    return block(0, 0)
