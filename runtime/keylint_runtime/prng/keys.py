"""Keys and arrays of keys, and the operations that make one from another."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from keylint_runtime.prng.ciphers import MASK
from keylint_runtime.prng.generators import GENERATORS, LEGACY_GENERATORS, Generator, Words

DEFAULT_IMPL = "threefry2x32"


@dataclass(frozen=True)
class Key:
    """One key, or an array of keys with their words in row-major order. Keys compare and hash by value.

    `shape` never counts the axis of words, even where the key is raw. `partitionable` is JAX's setting
    `jax_threefry_partitionable`, which derived keys inherit.
    """

    words: tuple[int, ...]
    shape: tuple[int, ...] = ()
    impl: str = DEFAULT_IMPL
    typed: bool = True
    partitionable: bool = True

    @property
    def generator(self) -> Generator:
        return (GENERATORS if self.partitionable else LEGACY_GENERATORS)[self.impl]

    def single(self) -> tuple[int, ...]:
        """The words of this key, which must not be an array of keys."""
        if self.shape:
            raise ValueError(f"expected a single key, but got an array of keys of shape {self.shape}")
        return self.words

    def __getitem__(self, index: int) -> "Key":
        """Index the first axis. As in JAX, an index out of range is clamped."""
        if not self.shape:
            raise IndexError("a single key has no axis to index")
        length = self.shape[0]
        row = min(max(index + length if index < 0 else index, 0), length - 1)
        size = len(self.words) // length
        return replace(self, words=self.words[row * size : (row + 1) * size], shape=self.shape[1:])

    def __iter__(self) -> Iterator["Key"]:
        if not self.shape:
            raise TypeError("a single key has no axis to iterate over")
        return (self[row] for row in range(self.shape[0]))

    def __str__(self) -> str:
        return f"[{' '.join(map(str, self.words))}]"


def key(seed: int, impl: str = DEFAULT_IMPL, *, x64: bool = False, partitionable: bool = True) -> Key:
    """A typed key. Without `x64`, only the low 32 bits of the seed count."""
    if not -(2**63) <= seed < 2**63:
        raise OverflowError(f"seed {seed} does not fit in 64 bits")
    high = seed >> 32 & MASK if x64 else 0
    return Key(tuple(GENERATORS[impl].seed(high, seed & MASK)), impl=impl, partitionable=partitionable)


def PRNGKey(seed: int, impl: str = DEFAULT_IMPL, *, x64: bool = False, partitionable: bool = True) -> Key:
    """A raw key, with the same words as the typed one."""
    return replace(key(seed, impl, x64=x64, partitionable=partitionable), typed=False)


def split(key: Key, num: int | tuple[int, ...] = 2) -> Key:
    """An array of subkeys of shape `num`."""
    shape = (num,) if isinstance(num, int) else num
    words = key.generator.split(key.single(), math.prod(shape))
    return replace(key, words=tuple(words.ravel().tolist()), shape=shape)


def fold_in(key: Key, data: float) -> Key:
    """The subkey for `data`, whose fraction is dropped."""
    if not 0 <= int(data) <= MASK:
        raise OverflowError(f"{data} is out of bounds for uint32")
    return replace(key, words=tuple(key.generator.fold_in(key.single(), int(data))))


def clone(key: Key) -> Key:
    """An equal key."""
    return replace(key)


def key_data(key: Key) -> Words:
    """The words of a key, along a last axis."""
    return np.array(key.words, dtype=np.uint32).reshape(*key.shape, key.generator.width)


def wrap_key_data(data: ArrayLike, impl: str = DEFAULT_IMPL, *, partitionable: bool = True) -> Key:
    """The typed key with these words."""
    words = np.asarray(data, dtype=np.uint32)
    if words.shape[-1:] != (GENERATORS[impl].width,):
        raise TypeError(f"{impl} keys have {GENERATORS[impl].width} words, but the data has shape {words.shape}")
    return Key(tuple(words.ravel().tolist()), words.shape[:-1], impl, partitionable=partitionable)
