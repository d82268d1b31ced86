"""JAX's six generators: how each lays seeds and counters out on its cipher."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from keylint_runtime.prng.ciphers import MASK, Word, philox, threefry

Words = NDArray[np.uint32]


class Generator(Protocol):
    """The four operations that define a generator. A key is `width` words."""

    @property
    def width(self) -> int: ...

    def seed(self, high: int, low: int) -> Sequence[int]:
        """The key for a 64-bit seed."""

    def split(self, key: Sequence[int], count: int) -> Words:
        """`count` keys, one a row."""

    def fold_in(self, key: Sequence[int], data: int) -> Sequence[int]:
        """The key for one word of data."""

    def bits(self, key: Sequence[int], count: int) -> Words:
        """`count` random words."""


def _indices(count: int) -> tuple[Word, Word]:
    """The high and the low words of 0 to `count` - 1."""
    index = np.arange(count, dtype=np.uint64)
    return index >> 32, index & MASK


def _rows(block: Sequence[Word]) -> Words:
    return np.stack(block, axis=-1).astype(np.uint32)


@dataclass(frozen=True)
class Counting:
    """A generator whose n-th subkey and n-th draw depend on n alone, so `split(k, n)[i]` is `fold_in(k, i)`.

    With four counter words, draws count in the first two and subkeys in the last two.
    """

    width: int
    counter_width: int
    cipher: Callable[[Sequence[int], Sequence[Word]], list[Word]]
    seed: Callable[[int, int], Sequence[int]]

    def _subkey(self, key: Sequence[int], high: Word, low: Word) -> list[Word]:
        return self.cipher(key, (0, 0, high, low)[-self.counter_width :])[: self.width]

    def split(self, key: Sequence[int], count: int) -> Words:
        return _rows(self._subkey(key, *_indices(count)))

    def fold_in(self, key: Sequence[int], data: int) -> Sequence[int]:
        return self._subkey(key, 0, data)

    def bits(self, key: Sequence[int], count: int) -> Words:
        block = self.cipher(key, (*_indices(count), 0, 0)[: self.counter_width])
        return np.asarray(reduce(operator.xor, block), dtype=np.uint32)


@dataclass(frozen=True)
class LegacyThreefry:
    """threefry2x32 with `jax_threefry_partitionable` off: the two halves of 0 to n - 1 are the two counter words."""

    width: int = 2

    def seed(self, high: int, low: int) -> Sequence[int]:
        return high, low

    def split(self, key: Sequence[int], count: int) -> Words:
        return self.bits(key, 2 * count).reshape(count, 2)

    def fold_in(self, key: Sequence[int], data: int) -> Sequence[int]:
        return threefry(key, (0, data))

    def bits(self, key: Sequence[int], count: int) -> Words:
        counters = np.pad(np.arange(count, dtype=np.uint64), (0, count % 2))
        return np.concatenate(threefry(key, np.split(counters, 2)))[:count].astype(np.uint32)


def _xla_bits(key: Sequence[int], count: int) -> Words:
    """XLA's bit generator on a CPU: Philox-4x32, counting up from the 128-bit number in words 2, 3, 0, 1."""
    carry: Word = np.arange((count + 3) // 4, dtype=np.uint64)
    counter = []
    for word in (key[2], key[3], key[0], key[1]):
        carry = carry + word
        counter.append(carry & MASK)
        carry = carry >> 32
    return _rows(philox(key[:2], counter)).ravel()[:count]


@dataclass(frozen=True)
class Rbg:
    """Draws with XLA's bit generator, and derives each half of a key with threefry2x32."""

    halves: Generator
    width: int = 4

    def seed(self, high: int, low: int) -> Sequence[int]:
        return high, low, high, low

    def split(self, key: Sequence[int], count: int) -> Words:
        return np.hstack([self.halves.split(key[:2], count), self.halves.split(key[2:], count)])

    def fold_in(self, key: Sequence[int], data: int) -> Sequence[int]:
        return *self.halves.fold_in(key[:2], data), *self.halves.fold_in(key[2:], data)

    def bits(self, key: Sequence[int], count: int) -> Words:
        return _xla_bits(key, count)


class UnsafeRbg(Rbg):
    """Derives keys with XLA's bit generator too, keeping one block in ten."""

    def split(self, key: Sequence[int], count: int) -> Words:
        return _xla_bits(key, 40 * count).reshape(-1, 4)[::10]

    def fold_in(self, key: Sequence[int], data: int) -> Sequence[int]:
        block = _xla_bits(self.seed(0, data), 40)[-4:]
        return [word ^ int(other) for word, other in zip(key, block, strict=True)]


_THREEFRY = Counting(2, 2, threefry, lambda high, low: (high, low))

GENERATORS: dict[str, Generator] = {
    "threefry2x32": _THREEFRY,
    "threefry4x32": Counting(4, 4, threefry, lambda high, low: threefry((high, low, 0, 0), (0, 0, 0, 0))),
    "philox2x32": Counting(1, 2, philox, lambda high, low: philox((0,), (high, low))[:1]),
    "philox4x32": Counting(2, 4, philox, lambda high, low: philox((0, 0), (high, low, 0, 0))[:2]),
    "rbg": Rbg(_THREEFRY),
    "unsafe_rbg": UnsafeRbg(_THREEFRY),
}

# What `jax_threefry_partitionable = False` selects.
LEGACY_GENERATORS: dict[str, Generator] = {
    **GENERATORS,
    "threefry2x32": LegacyThreefry(),
    "rbg": Rbg(LegacyThreefry()),
}
