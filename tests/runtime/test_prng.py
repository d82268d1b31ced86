"""The reference PRNG against Random123's known answers and against the installed JAX."""

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keylint_runtime import prng
from keylint_runtime.prng.ciphers import philox, threefry

ONES = 0xFFFFFFFF
PI = (0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344, 0xA4093822, 0x299F31D0, 0x082EFA98, 0xEC4E6C89)
MODES = [(impl, True) for impl in prng.GENERATORS] + [("threefry2x32", False), ("rbg", False)]

seeded = settings(max_examples=20, derandomize=True, deadline=None, database=None)
every_mode = pytest.mark.parametrize(("impl", "partitionable"), MODES)
seeds = st.integers(-(2**63), 2**63 - 1)
# JAX compiles once for each shape, so there are few.
shapes = st.sampled_from([(), (7,), (2, 3)])


@pytest.mark.parametrize(
    ("cipher", "key", "counter", "block"),
    [
        (threefry, (0, 0), (0, 0), (0x6B200159, 0x99BA4EFE)),
        (threefry, (ONES,) * 2, (ONES,) * 2, (0x1CB996FC, 0xBB002BE7)),
        (threefry, PI[2:4], PI[:2], (0xC4923A9C, 0x483DF7A0)),
        (threefry, (0,) * 4, (0,) * 4, (0x9C6CA96A, 0xE17EAE66, 0xFC10ECD4, 0x5256A7D8)),
        (threefry, (ONES,) * 4, (ONES,) * 4, (0x2A881696, 0x57012287, 0xF6C7446E, 0xA16A6732)),
        (threefry, PI[4:], PI[:4], (0x59CD1DBB, 0xB8879579, 0x86B5D00C, 0xAC8B6D84)),
        (philox, (0,), (0, 0), (0xFF1DAE59, 0x6CD10DF2)),
        (philox, (ONES,), (ONES,) * 2, (0x2C3F628B, 0xAB4FD7AD)),
        (philox, PI[2:3], PI[:2], (0xDD7CE038, 0xF62A4C12)),
        (philox, (0, 0), (0,) * 4, (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)),
        (philox, (ONES,) * 2, (ONES,) * 4, (0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD)),
        (philox, PI[4:6], PI[:4], (0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1)),
    ],
)
def test_ciphers_give_the_known_answers(cipher, key, counter, block):
    assert tuple(cipher(key, counter)) == block


def assert_same_key(ours, theirs):
    np.testing.assert_array_equal(prng.key_data(ours), jax.random.key_data(theirs), strict=True)


@pytest.mark.parametrize("impl", prng.GENERATORS)
@seeded
@given(seed=seeds, x64=st.booleans())
def test_seeding(impl, seed, x64):
    with jax.enable_x64(x64):
        assert_same_key(prng.key(seed, impl, x64=x64), jax.random.key(seed, impl=impl))


@every_mode
@seeded
@given(seed=seeds, num=st.sampled_from([2, (3, 2)]), data=st.integers(0, ONES))
def test_deriving(impl, partitionable, seed, num, data):
    ours, theirs = prng.key(seed, impl, partitionable=partitionable), jax.random.key(seed, impl=impl)
    with jax.threefry_partitionable(partitionable):
        assert_same_key(prng.split(ours, num), jax.random.split(theirs, num))
        assert_same_key(prng.fold_in(ours, data), jax.random.fold_in(theirs, data))
        assert_same_key(prng.clone(ours), jax.random.clone(theirs))


@every_mode
@seeded
@given(words=st.lists(st.integers(0, ONES) | st.just(ONES), min_size=4, max_size=4), shape=shapes)
def test_bits_of_any_key(impl, partitionable, words, shape):
    data = np.array(words[: prng.GENERATORS[impl].width], dtype=np.uint32)
    ours = prng.bits(prng.wrap_key_data(data, impl, partitionable=partitionable), shape)
    with jax.threefry_partitionable(partitionable):
        np.testing.assert_array_equal(ours, jax.random.bits(jax.random.wrap_key_data(data, impl=impl), shape))


@every_mode
@seeded
@given(seed=seeds, p=st.floats(0, 1), bounds=st.tuples(*[st.integers(-(2**31), 2**31 - 1) | st.integers(-9, 99)] * 2))
def test_samplers(impl, partitionable, seed, p, bounds):
    ours, theirs = prng.key(seed, impl, partitionable=partitionable), jax.random.key(seed, impl=impl)
    shape, same = (2, 3), np.testing.assert_array_equal
    with jax.threefry_partitionable(partitionable):
        same(prng.uniform(ours, shape), jax.random.uniform(theirs, shape), strict=True)
        same(prng.uniform(ours, shape, -3.0, p + 0.1), jax.random.uniform(theirs, shape, minval=-3.0, maxval=p + 0.1))
        same(prng.bernoulli(ours, p, shape), jax.random.bernoulli(theirs, p, shape), strict=True)
        same(prng.randint(ours, shape, *bounds), jax.random.randint(theirs, shape, *bounds), strict=True)
        np.testing.assert_allclose(prng.normal(ours, shape), jax.random.normal(theirs, shape), rtol=0, atol=5e-5)


@pytest.mark.parametrize("index", [0, 2, -1, 3, 50])
def test_indexing_clamps(index):
    assert_same_key(prng.split(prng.key(4), (3, 2))[index], jax.random.split(jax.random.key(4), (3, 2))[index])


def test_raw_keys_stay_raw():
    ours = list(prng.split(prng.PRNGKey(9)))
    assert [key.typed for key in ours] == [False, False]
    assert [list(key.words) for key in ours] == jax.random.split(jax.random.PRNGKey(9)).tolist()


def test_a_fraction_is_dropped_from_folded_data():
    assert_same_key(prng.fold_in(prng.key(1), 1.7), jax.random.fold_in(jax.random.key(1), 1.7))


@pytest.mark.parametrize("random", [prng, jax.random], ids=["reference", "jax"])
@pytest.mark.parametrize(
    ("error", "misuse"),
    [
        (OverflowError, lambda random: random.key(2**63)),
        (OverflowError, lambda random: random.fold_in(random.key(0), -1)),
        (OverflowError, lambda random: random.fold_in(random.key(0), 2**32)),
        (ValueError, lambda random: random.normal(random.split(random.key(0)))),
        (TypeError, lambda random: random.wrap_key_data(np.zeros(4, np.uint32))),
        (IndexError, lambda random: random.key(0)[0]),
    ],
)
def test_both_raise_alike(random, error, misuse):
    with pytest.raises(error):
        misuse(random)
