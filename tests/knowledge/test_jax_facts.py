"""What the analysis and the PRNGKey fix take for granted about JAX, checked against the installed release."""

import inspect
import io
import pickle

import equinox as eqx
import flax.serialization
import haiku as hk
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax, random
from jax.experimental.random import stateful_rng

NOT_SAMPLERS = {"key", "PRNGKey", "wrap_key_data", "split", "fold_in", "clone", "key_data", "key_impl", "key_dtype"}

# Each sampler that splits its key, with arguments to trace it on.
SPLIT_INSIDE = {
    "ball": (2,),
    "beta": (1.0, 1.0),
    "binomial": (5, 0.5),
    "chisquare": (2.0,),
    "choice": (5,),
    "dirichlet": (np.ones(2),),
    "double_sided_maxwell": (0.0, 1.0),
    "f": (2.0, 2.0),
    "gamma": (1.0,),
    "generalized_normal": (2.0,),
    "loggamma": (1.0,),
    "multinomial": (5, np.full(2, 0.5)),
    "permutation": (5,),
    "poisson": (1.0,),
    "randint": ((), 0, 5),
    "t": (2.0,),
    "wald": (1.0,),
}


def same(first, second):
    return np.array_equal(random.key_data(first), random.key_data(second))


def splits_inside(name, arguments):
    # Some samplers are one primitive in a jaxpr, so their split shows only once they are lowered.
    lowered = jax.jit(lambda key: getattr(random, name)(key, *arguments)).lower(random.key(0))
    return "threefry_split" in lowered.as_text(debug_info=True)


def cases(**functions):
    return pytest.mark.parametrize("use", functions.values(), ids=functions.keys())


class TestSamplers:
    def test_every_other_function_takes_a_key_first(self):
        samplers = [
            function
            for name, function in vars(random).items()
            if inspect.isfunction(function) and not name.startswith("_") and name not in NOT_SAMPLERS
        ]
        assert len(samplers) >= 38
        assert {next(iter(inspect.signature(sampler).parameters)) for sampler in samplers} == {"key"}

    @pytest.mark.parametrize("name", SPLIT_INSIDE)
    def test_some_split_their_key(self, name):
        assert splits_inside(name, SPLIT_INSIDE[name])

    @pytest.mark.parametrize("name", ["bernoulli", "bits", "exponential", "gumbel", "normal", "uniform"])
    def test_the_plain_ones_do_not(self, name):
        assert not splits_inside(name, ())

    def test_different_distributions_map_the_same_bits(self):
        key = random.key(0)
        uniform, normal = np.asarray(random.uniform(key, (4096,))), np.asarray(random.normal(key, (4096,)))
        assert np.corrcoef(uniform, normal)[0, 1] > 0.97
        assert np.array_equal(random.bernoulli(key, 0.5, (4096,)), uniform < 0.5)

    def test_a_plain_draw_is_related_to_the_subkeys_but_not_correlated_with_their_draws(self):
        key = random.key(0)
        subkeys = random.split(key, 4096)
        words = np.asarray(random.key_data(subkeys))
        assert np.array_equal(random.bits(key, (4096,)), words[:, 0] ^ words[:, 1])
        assert abs(np.corrcoef(random.uniform(key, (4096,)), jax.vmap(random.uniform)(subkeys))[0, 1]) < 0.05

    def test_a_sampler_that_splits_repeats_a_draw_from_a_subkey(self):
        key = random.key(0)
        assert np.array_equal(random.randint(key, (16,), 0, 256), random.bits(random.split(key)[1], (16,)) % 256)


class TestDerivation:
    def test_a_subkey_is_its_index_folded_in(self):
        key = random.key(3)
        assert all(same(subkey, random.fold_in(key, i)) for i, subkey in enumerate(random.split(key, 3)))

    def test_a_short_split_is_a_prefix_of_a_long_one(self):
        assert same(random.split(random.key(3)), random.split(random.key(3), 3)[:2])

    def test_neither_holds_without_partitionable_threefry(self):
        key = random.key(3)
        with jax.threefry_partitionable(False):
            assert not same(random.split(key)[1], random.fold_in(key, 1))
            assert not same(random.split(key), random.split(key, 3)[:2])

    def test_unsafe_rbg_splits_and_folds_differently(self):
        key = random.key(3, impl="unsafe_rbg")
        assert not same(random.split(key)[1], random.fold_in(key, 1))

    def test_a_clone_is_equal(self):
        assert same(random.clone(random.key(3)), random.key(3))

    @pytest.mark.parametrize("make", [random.key, random.PRNGKey])
    def test_an_index_past_the_end_gives_the_last_key(self, make):
        keys = random.split(make(3))
        assert same(keys[5], keys[1])

    def test_an_array_of_keys_is_not_a_key(self):
        with pytest.raises(ValueError, match="single key"):
            random.normal(random.split(random.key(0)))

    def test_an_nnx_stream_folds_in_a_count_that_advances(self):
        # nnx imports private names of JAX, so it can lag behind the newest release.
        nnx = pytest.importorskip("flax.nnx", exc_type=ImportError)
        rngs = nnx.Rngs(noise=random.key(3))
        assert all(same(rngs.noise(), random.fold_in(random.key(3), count)) for count in range(3))

    def test_stateful_rng_stays_fresh_under_jit(self):
        rng = stateful_rng(0)
        draw = jax.jit(lambda: rng.uniform())
        assert draw() != draw()


class TestRanges:
    @pytest.mark.parametrize("seed", [2**32 + 7, 2**63 - 1, -1, -(2**63)])
    def test_a_seed_is_cut_to_32_bits(self, seed):
        assert same(random.key(seed), random.key(seed % 2**32))

    def test_x64_keeps_a_wide_seed(self):
        with jax.enable_x64(True):
            assert not same(random.key(2**32 + 7), random.key(7))

    def test_a_seed_past_64_bits_raises(self):
        with pytest.raises(OverflowError):
            random.key(2**63)

    @pytest.mark.parametrize("data", [-1, 2**32])
    def test_fold_in_rejects_a_python_int_out_of_range(self, data):
        with pytest.raises(OverflowError):
            random.fold_in(random.key(0), data)

    def test_fold_in_wraps_an_array_and_drops_a_fraction(self):
        key = random.key(0)
        assert same(random.fold_in(key, jnp.array(-1)), random.fold_in(key, 2**32 - 1))
        assert same(random.fold_in(key, 1.7), random.fold_in(key, 1))


class TestGenerators:
    def test_impl_and_dtype_both_choose_the_generator(self):
        key = random.key(0, impl="rbg")
        assert random.key(0, dtype=key.dtype) == key
        assert random.wrap_key_data(random.key_data(key), dtype=key.dtype) == key
        assert "dtype" not in inspect.signature(random.PRNGKey).parameters

    def test_wrapping_without_impl_changes_the_generator_or_raises(self):
        key = random.key(0, impl="philox4x32")
        assert random.bits(random.wrap_key_data(random.key_data(key))) != random.bits(key)
        with pytest.raises(TypeError):
            random.wrap_key_data(random.key_data(random.key(0, impl="rbg")))

    @pytest.mark.parametrize("impl", ["rbg", "unsafe_rbg"])
    def test_vmap_draws_an_rbg_batch_from_the_first_key(self, impl):
        keys = random.split(random.key(0, impl=impl), 3)
        assert np.array_equal(jax.vmap(random.bits)(keys), random.bits(keys[0], (3,)))


class TestMigration:
    """Each `use` is given `PRNGKey(7)` and then `key(7)`."""

    @cases(
        reshape=lambda key: random.split(key, 4).reshape(-1, 2).shape[0],
        tile=lambda key: jnp.tile(key, (3, 1)).shape,
        ndim=lambda key: key.ndim,
        shape=lambda key: key.shape,
        dtype=lambda key: key.dtype == jnp.uint32,
        where_column=lambda key: jnp.where(jnp.ones(3, bool)[:, None], random.split(key, 3), key).shape,
        equality=lambda key: (key == key).tolist(),
        text=str,
        formatting=lambda key: f"{key}",
    )
    def test_changes_silently(self, use):
        assert use(random.PRNGKey(7)) != use(random.key(7))

    def test_a_raw_key_forgets_its_impl(self):
        raw, typed = random.PRNGKey(7, impl="philox4x32"), random.key(7, impl="philox4x32")
        assert random.bits(raw) != random.bits(typed)

    @cases(
        index=lambda key: key[0],
        unpack=lambda key: [*key],
        arithmetic=lambda key: key + 1,
        tree_arithmetic=lambda key: jax.tree.map(lambda leaf: leaf * 2, {"key": key}),
        tolist=lambda key: key.tolist(),
        tobytes=lambda key: key.tobytes(),
        astype=lambda key: key.astype(jnp.int32),
        pad=lambda key: jnp.pad(random.split(key), ((0, 1), (0, 0))),
        trailing_two=lambda key: random.split(key, 4).reshape(2, 2, 2),
        np_array=np.array,
        np_asarray=np.asarray,
        np_save=lambda key: np.save(io.BytesIO(), key),
        np_random_state=np.random.RandomState,
        assert_allclose=lambda key: np.testing.assert_allclose(key, key),
        flax_to_bytes=lambda key: flax.serialization.to_bytes({"key": key}),
        equinox_serialise=lambda key: eqx.tree_serialise_leaves(io.BytesIO(), {"key": key}),
        compiled_for_raw=lambda key: jax.jit(random.bits).lower(random.PRNGKey(0)).compile()(key),
        cond_with_raw=lambda key: lax.cond(True, lambda: key, lambda: random.PRNGKey(0)),
        where_with_raw=lambda key: jnp.where(True, key, random.PRNGKey(0)),
        concatenate_with_raw=lambda key: jnp.concatenate([random.split(key), jax.vmap(random.PRNGKey)(jnp.arange(2))]),
        placeholder_carry=lambda key: lax.fori_loop(0, 2, lambda i, carry: key, jnp.zeros(2, jnp.uint32)),
    )
    def test_starts_to_raise(self, use):
        use(random.PRNGKey(7))
        typed = random.key(7)
        with pytest.raises((TypeError, ValueError, IndexError, AttributeError, NotImplementedError, RuntimeError)):
            use(typed)

    @cases(
        draw=random.normal,
        split=lambda key: random.normal(random.split(key, 3)[2]),
        fold_in=lambda key: random.normal(random.fold_in(key, 5)),
        key_data=random.key_data,
        jit=jax.jit(random.normal),
        vmap=lambda key: jax.vmap(random.normal)(random.split(key)),
        pmap=lambda key: jax.pmap(random.normal)(random.split(key, 1)),
        vjp=lambda key: jax.vjp(lambda x, k: x * random.normal(k), 1.0, key)[1](1.0)[0],
        export=lambda key: jax.export.export(jax.jit(random.normal))(key).call(key),
        pickle=lambda key: random.normal(pickle.loads(pickle.dumps(key))),
        zeros_like=lambda key: random.key_data(jnp.zeros_like(key)),
        haiku=lambda key: hk.transform(lambda: random.normal(hk.next_rng_key())).apply({}, key),
    )
    def test_is_unharmed(self, use):
        assert np.array_equal(use(random.PRNGKey(7)), use(random.key(7)))

    def test_issubdtype_tells_the_two_apart(self):
        assert jax.dtypes.issubdtype(random.key(7).dtype, jax.dtypes.prng_key)
        assert not jax.dtypes.issubdtype(random.PRNGKey(7).dtype, jax.dtypes.prng_key)

    def test_key_data_and_impl_restore_a_key(self):
        key = random.key(7, impl="rbg")
        assert random.wrap_key_data(np.asarray(random.key_data(key)), impl=random.key_impl(key)) == key

    def test_jax_can_reject_the_raw_keys_that_remain(self):
        raw = random.PRNGKey(7)
        with jax.legacy_prng_key("error"), pytest.raises(ValueError, match="Legacy"):
            random.normal(raw)

    @pytest.mark.parametrize("name", ["KeyArray", "PRNGKeyArray"])
    def test_the_old_key_types_are_gone(self, name):
        assert not hasattr(random, name)
