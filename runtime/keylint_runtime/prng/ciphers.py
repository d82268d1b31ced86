"""Threefry and Philox, the counter-based ciphers of Random123, on 32-bit words.

Each maps a key and a counter to a block as long as the counter. A word is a Python int, or a uint64 array that holds
one word for each of many blocks.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

Word: TypeAlias = Any
MASK = 0xFFFFFFFF

_PARITY = 0x1BD11BDA
_ROTATIONS = {
    2: ((13,), (15,), (26,), (6,), (17,), (29,), (16,), (24,)),
    4: ((10, 26), (11, 21), (13, 27), (23, 5), (6, 20), (17, 11), (25, 10), (18, 20)),
}
_MULTIPLIERS = {2: (0xD256D193,), 4: (0xD2511F53, 0xCD9E8D57)}
_KEY_STEPS = (0x9E3779B9, 0xBB67AE85)


def threefry(key: Sequence[int], counter: Sequence[Word]) -> list[Word]:
    """Threefry-2x32 or Threefry-4x32 with 20 rounds. The key is as long as the counter."""
    width = len(counter)
    parity = _PARITY
    for word in key:
        parity ^= word
    schedule = [*key, parity]

    def inject(block: Sequence[Word], count: int) -> list[Word]:
        keyed = [(word + schedule[(count + i) % (width + 1)]) & MASK for i, word in enumerate(block)]
        keyed[-1] = (keyed[-1] + count) & MASK
        return keyed

    x = inject(counter, 0)
    for round_ in range(20):
        pairs = ((0, 3), (2, 1)) if width == 4 and round_ % 2 else ((0, 1), (2, 3))
        for (a, b), distance in zip(pairs, _ROTATIONS[width][round_ % 8], strict=False):
            x[a] = (x[a] + x[b]) & MASK
            x[b] = ((x[b] << distance | x[b] >> (32 - distance)) & MASK) ^ x[a]
        if round_ % 4 == 3:
            x = inject(x, round_ // 4 + 1)
    return x


def philox(key: Sequence[int], counter: Sequence[Word]) -> list[Word]:
    """Philox-2x32 or Philox-4x32 with 10 rounds. The key is half as long as the counter."""
    x = list(counter)
    for _ in range(10):
        products = [word * multiplier for word, multiplier in zip(x[::2], _MULTIPLIERS[len(x)], strict=True)]
        halves = zip(reversed(products), x[1::2], key, strict=True)
        x = [word for product, odd, k in halves for word in (product >> 32 ^ odd ^ k, product & MASK)]
        key = [(k + step) & MASK for k, step in zip(key, _KEY_STEPS, strict=False)]
    return x
