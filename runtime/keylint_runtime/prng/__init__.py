"""The reference PRNG: `jax.random` in NumPy, bit for bit."""

from keylint_runtime.prng.generators import GENERATORS
from keylint_runtime.prng.keys import Key, PRNGKey, clone, fold_in, key, key_data, split, wrap_key_data
from keylint_runtime.prng.samplers import bernoulli, bits, normal, randint, uniform

__all__ = [
    "GENERATORS",
    "Key",
    "PRNGKey",
    "bernoulli",
    "bits",
    "clone",
    "fold_in",
    "key",
    "key_data",
    "normal",
    "randint",
    "split",
    "uniform",
    "wrap_key_data",
]
