"""A key as one 64-bit number, its print. For a generator with keys of two words, no two keys share a print."""

import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
MAX_WORDS = 4
GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
"""Multiplying by it spreads even consecutive numbers evenly over the high bits."""


@dataclass(frozen=True)
class Generator:
    name: str
    words: int

    @cached_property
    def _salt(self) -> np.uint64:
        """Equal words give other numbers under another generator."""
        return np.uint64(mixed(np.array([zlib.crc32(self.name.encode())], np.uint64))[0])

    def prints(self, words: Array) -> tuple[Array, Array | int]:
        """For keys whose last axis holds their words: the prints, and the words that a print has no room for."""
        if self.words % 2:
            words = np.concatenate([words, np.zeros_like(words[..., :1])], axis=-1)
        halves = np.ascontiguousarray(words).view(np.uint64)
        if self.words <= 2:
            return halves[..., 0] ^ self._salt, 0
        return halves[..., 0] ^ self._salt ^ mixed(halves[..., 1:])[..., 0], halves[..., 1]

    def key(self, print_: int, rest: int) -> tuple[int, ...]:
        """The inverse of `prints`."""
        halves = np.array([print_, rest], np.uint64)
        halves[:1] ^= self._salt ^ mixed(halves[1:])
        return tuple(halves.view(np.uint32)[: self.words].tolist())


def mixed(numbers: Array) -> Array:
    """A one-to-one scramble that keeps 0, and whose high bits depend on every bit."""
    numbers = numbers * GOLDEN_RATIO
    numbers ^= numbers >> np.uint64(32)
    numbers *= np.uint64(0xD6E8FEB86659FD93)
    return numbers


def find(ordered: Array, wanted: Array) -> Array:
    """The index of each wanted print among sorted ones, or -1."""
    if not len(ordered):
        return np.full(len(wanted), -1)
    index = np.minimum(np.searchsorted(ordered, wanted), len(ordered) - 1)
    return np.where(ordered[index] == wanted, index, -1)


def doubled(prints: Array) -> Array:
    """The indices of the prints that occur more than once. Half prints sort three times as fast, and rule most out."""
    is_suspect = np.zeros(2**16, bool)  # By a print's first two bytes.
    is_suspect[_doubles(prints.view(np.uint32)[::2]).view(np.uint16)[::2]] = True
    suspects = np.flatnonzero(is_suspect[prints.view(np.uint16)[::4]])
    return suspects[find(_doubles(prints[suspects]), prints[suspects]) >= 0]


def _doubles(numbers: Array) -> Array:
    ordered = np.sort(numbers)
    doubles = ordered[1:][ordered[1:] == ordered[:-1]]
    return np.asarray(doubles[run_starts(doubles)])


def run_starts(*columns: Array) -> Array:
    """Where each run of equal rows starts."""
    changes = np.ones(len(columns[0]), bool)
    changes[1:] = np.logical_or.reduce([column[1:] != column[:-1] for column in columns])
    return np.flatnonzero(changes)
