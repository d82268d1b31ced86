"""What docs/confirmation.md says that `jax_debug_key_reuse` catches and misses."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import random


def reused(key):
    return random.normal(key), random.normal(key)


def captured(key):
    step = jax.jit(lambda: random.normal(key))
    return step(), step()


def stale_carry(key):
    return jax.lax.scan(lambda key, _: (key, random.normal(key)), key, length=2)[1]


def raw(key):
    return reused(random.PRNGKey(0))


def folded(key):
    return random.normal(random.fold_in(key, 7)), random.normal(random.fold_in(key, 7))


def broadcast(key):
    return jax.vmap(lambda x: x + random.normal(key))(jnp.zeros(2))


def seeds(key):
    return [random.normal(random.key(seed + index)) for seed, index in ((0, 1), (1, 0))]


def frozen(key):
    step = jax.jit(lambda x: x + np.random.default_rng().normal())
    return step(0.0), step(0.0)


@pytest.mark.parametrize("fault", [reused, captured, stale_carry])
def test_caught(fault):
    with jax.debug_key_reuse(True), pytest.raises(jax.errors.KeyReuseError):
        fault(random.key(0))


@pytest.mark.parametrize("fault", [raw, folded, broadcast, seeds, frozen])
def test_missed(fault):
    with jax.debug_key_reuse(True):
        first, second = fault(random.key(0))
    assert first == second
