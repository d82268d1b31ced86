"""The five samplers whose values a witness may show, in JAX's default 32-bit types."""

import math
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from keylint_runtime.prng.generators import Words
from keylint_runtime.prng.keys import Key, split

Shape = tuple[int, ...]


def bits(key: Key, shape: Shape = ()) -> Words:
    """Random words."""
    return key.generator.bits(key.single(), math.prod(shape)).reshape(shape)


def uniform(key: Key, shape: Shape = (), minval: float = 0.0, maxval: float = 1.0) -> NDArray[np.float32]:
    """The top 23 bits of each word as a fraction, scaled to [minval, maxval)."""
    fraction = (bits(key, shape) >> 9) / 2**23
    low, high = np.float32(minval), np.float32(maxval)
    # XLA fuses the multiplication and the addition. Working in float64 also rounds only once.
    scaled = fraction * np.float64(high - low) + np.float64(low)
    return np.asarray(np.maximum(low, scaled.astype(np.float32)))


def bernoulli(key: Key, p: float = 0.5, shape: Shape = ()) -> NDArray[np.bool_]:
    """True with probability `p`."""
    return np.asarray(uniform(key, shape) < np.float32(p))


def normal(key: Key, shape: Shape = ()) -> NDArray[np.float32]:
    """The normal quantile of a uniform draw on (-1, 1). JAX approximates the quantile, to within 5e-5."""
    signed = uniform(key, shape, float(np.nextafter(np.float32(-1), np.float32(0))), 1.0)
    quantiles = [NormalDist().inv_cdf((1 + u) / 2) for u in signed.ravel().tolist()]
    return np.array(quantiles, dtype=np.float32).reshape(shape)


def randint(key: Key, shape: Shape, minval: int, maxval: int) -> NDArray[np.int32]:
    """Two words from two subkeys, reduced to [minval, maxval) in arithmetic that wraps at 32 bits."""
    if not (-(2**31) <= minval < 2**31 and -(2**31) <= maxval < 2**31):
        raise OverflowError("the bounds of randint must fit in int32")
    high, low = (bits(subkey, shape).astype(np.uint64) for subkey in split(key))
    span = max(maxval - minval, 1)
    weight = (2**16 % span) ** 2 % 2**32 % span
    offset = (high % span * weight + low % span) % 2**32 % span
    return np.asarray(minval + offset.astype(np.int64), dtype=np.int32)
