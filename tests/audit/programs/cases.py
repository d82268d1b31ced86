"""Each public function is a case. It is given a key, and returns what it computed.

`# expect: CODE SEVERITY` marks a finding's row, and the docstring gives the number of draws that the audit must count.
"""

import copy
import random as python_random
import secrets
import tempfile
from contextlib import redirect_stdout
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.stats
from jax import lax, random
from jax.experimental import checkify
from jax.experimental import pallas as pl
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

LANES = np.arange(4)
GENERATOR = np.random.default_rng(0)


def _mesh():
    return Mesh(np.array(jax.devices()), ("d",))


def _noise(key):
    return random.normal(key, (3,))


def _layers(key, x):
    first, second = random.split(key)
    x = jnp.tanh(x * random.normal(first, x.shape))
    return jnp.sum(jnp.sin(x) * random.uniform(second, x.shape))


def eager(key):
    """2"""
    first = random.normal(key)
    return first, random.uniform(key)  # expect: KEY601 error


def raw_and_typed(key):
    """2"""
    first = random.normal(key)
    return first, random.normal(random.key_data(key))  # expect: KEY601 error


def other_generators(key):
    """4"""
    first = [random.bits(random.key(0, impl=impl)) for impl in ("rbg", "threefry4x32", "threefry2x32")]
    return first, random.bits(random.key(0, impl="rbg"))  # expect: KEY601 error


def equal_folds(key):
    """2"""
    first = random.normal(random.split(key)[1])
    return first, random.normal(random.fold_in(key, 1))  # expect: KEY601 error


def samplers_that_read_other_bits(key):
    """2"""
    first = random.normal(key)
    return first, random.randint(key, (), 0, 9)  # expect: KEY601 warning


def samplers_that_read_one_subkey(key):
    """2"""
    first = random.choice(key, 5, replace=False)
    return first, random.randint(key, (), 0, 9)  # expect: KEY601 error


def choice_with_weights_reads_its_key(key):
    """2"""
    first = random.normal(key)
    return first, random.choice(key, 2, p=jnp.array([0.5, 0.5]))  # expect: KEY601 error


@jax.jit
def subkey_inside_a_sampler(key):
    """2"""
    first = random.randint(key, (), 0, 9)
    return first, random.bits(random.fold_in(key, 1))  # expect: KEY601 error


def subkey_that_the_sampler_does_not_read(key):
    """2"""
    return random.permutation(key, 3), random.bits(random.fold_in(key, 0))


@jax.jit
def one_draw_for_each_sampler_that_calls_others(key):
    """3"""
    keys = random.split(key, 3)
    return random.t(keys[0], 2.0), random.maxwell(keys[1]), jax.nn.initializers.lecun_normal()(keys[2], (2, 2))


def cached_function_with_two_callers(key):
    """2"""
    draw = jax.jit(_noise)
    first = draw(key)
    return first, draw(key)  # expect: KEY601 error


@jax.jit
def cached_function_with_two_callers_under_jit(key):
    """2"""
    draw = jax.jit(_noise)
    first = draw(key)
    return first, draw(key)  # expect: KEY601 error


def replay_of_many_draws_is_one_finding(key):
    """4"""
    first = _layers(key, jnp.ones(3))
    return first, _layers(copy.deepcopy(key), jnp.ones(3))  # expect: KEY601 error


def stuck_key_of_many_draws_is_one_finding(key):
    """6"""

    @jax.jit
    def step(key):
        first, second = random.split(key)
        noise = random.normal(first)  # expect: KEY601 error
        return noise + random.normal(second)

    return [step(key) for _ in range(3)]


def two_stuck_keys_are_two_findings(key):
    """6"""

    @jax.jit
    def step(first, second):
        noise = random.normal(first)  # expect: KEY601 error
        return noise + random.normal(second)  # expect: KEY601 error

    keys = random.split(key)
    return [step(*keys) for _ in range(3)]


def scan_that_advances(key):
    """10"""

    def step(key, _):
        key, subkey = random.split(key)
        return key, _layers(subkey, jnp.ones(5))

    return lax.scan(step, key, length=5)[1]


def scan_that_is_stuck(key):
    """5"""
    return lax.scan(lambda key, _: (key, random.normal(key)), key, length=5)[1]  # expect: KEY601 error


def gradient_of_a_stuck_scan(key):
    """5"""

    def step(x, _):
        return jnp.sin(x * random.normal(key)), None  # expect: KEY601 error

    return jax.grad(lambda x: lax.scan(step, x, length=5)[0])(1.0)


def gradient_of_a_checkpointed_scan(key):
    """6"""
    step = jax.checkpoint(lambda x, key: (x + _layers(key, x), None))
    loss = lambda x: lax.scan(step, x, random.split(key, 3))[0].sum()  # noqa: E731
    return jax.jit(jax.value_and_grad(loss))(jnp.ones(8))


def gradient_of_a_checkpoint(key):
    """2"""
    return jax.grad(jax.checkpoint(_layers), 1)(key, jnp.ones(8))


def gradient_of_checkpointed_loops(key):
    """6"""
    stuck, advancing = random.split(key)

    def count(carry):
        return carry[0] + 1, carry[1] + _noise(random.fold_in(advancing, carry[0]))

    def loss(x):
        x += lax.while_loop(lambda t: t[0] < 3, count, (0, jnp.zeros(3)))[1]
        step = lambda x, _: (jnp.sin(x * random.normal(stuck)), None)  # expect: KEY601 error  # noqa: E731
        return lax.scan(step, x, length=3)[0].sum()

    return jax.jit(jax.value_and_grad(jax.checkpoint(loss)))(jnp.ones(3))


def jacobians(key):
    """6"""
    keys = random.split(key, 3)
    return [d(_layers, 1)(k, jnp.ones(3)) for d, k in zip((jax.jacfwd, jax.jacrev, jax.hessian), keys, strict=True)]


def lanes_with_their_own_keys(key):
    """12"""
    keys = random.split(key, (2, 3))
    return jax.jit(jax.vmap(jax.vmap(jax.grad(_layers, 1), (0, None)), (1, None)))(keys, jnp.ones(7))


def wide_lanes_whose_subkeys_repeat(key):
    """1200"""
    wide, keys = jax.jit(jax.vmap(jax.vmap(_layers, (0, None)), (1, None))), random.split(key, (3, 100))
    first = wide(keys, jnp.ones(2))
    return first, wide(keys, jnp.ones(2))  # expect: KEY601 error


def one_key_for_all_lanes(key):
    """4"""
    return jax.vmap(lambda x: x + random.normal(key))(LANES)  # expect: KEY601 warning


def equal_keys_in_the_lanes(key):
    """4"""
    return jax.vmap(lambda x: random.normal(random.fold_in(key, x // 2)))(LANES)  # expect: KEY601 error


def weights_that_all_lanes_share(key):
    """1"""
    return jax.vmap(lambda x: x * jax.nn.initializers.normal()(key, (2,)))(LANES)


def branches_under_vmap(key):
    """4"""
    branches = [_noise, jax.jit(_noise), lambda key: lax.scan(lambda *_: (None, _noise(key)), None, length=1)[1][0]]
    return jax.vmap(lambda x, key: lax.switch(x, branches, key))(LANES, random.split(key, 4))


def nested_branches_under_two_vmaps(key):
    """12"""

    def lane(x, y, key):
        return lax.cond(x > 1, lambda: lax.cond(y > 0, _noise, jax.checkpoint(_noise), key), lambda: _noise(key))

    return jax.vmap(jax.vmap(lane, (None, 0, 0)), (0, None, 0))(LANES, np.arange(3), random.split(key, (4, 3)))


def repeat_in_the_live_lanes(key):
    """2"""
    return jax.vmap(lambda x: lax.cond(x > 1, lambda: random.normal(key), lambda: 0.0))(LANES)  # expect: KEY601 error


def while_loop_under_vmap(key):
    """6"""

    def lane(steps, key):
        def step(carry):
            count, key, total = carry
            key, subkey = random.split(key)
            return count + 1, key, total + _noise(subkey)

        return lax.while_loop(lambda carry: carry[0] < steps, step, (0, key, jnp.zeros(3)))[2]

    return jax.vmap(lane)(LANES, random.split(key, 4))


def while_loop_in_a_branch_under_vmap(key):
    """5"""

    def loop(steps, key):
        return lax.fori_loop(0, steps, lambda index, total: total + _noise(random.fold_in(key, index)), jnp.zeros(3))

    lane = lambda x, key: lax.cond(x > 1, loop, lambda *_: jnp.zeros(3), x, key)  # noqa: E731
    return jax.vmap(lane)(LANES, random.split(key, 4))


@partial(jax.jit, keep_unused=True)
def dead_draws_under_jit(key):
    """1"""
    shape = random.normal(key, (2,)).shape
    count = lax.while_loop(lambda count: count < 3, lambda count: count + random.normal(key, (1,)).size, 0)
    return random.normal(key, shape) + count


def shapes_only(key):
    """1"""
    return jax.eval_shape(lambda: _noise(key) + np.random.rand()).shape, _noise(key)


def devices_with_their_own_keys(key):
    """8"""
    return jax.pmap(lambda key: lax.psum(_layers(key, jnp.ones(5)), "d"), "d")(random.split(key, 4))


def one_key_for_all_devices(key):
    """4"""
    return jax.pmap(lambda x: x + random.normal(key))(LANES)  # expect: KEY601 warning


def replicas_start_alike(key):
    """4"""
    return jax.pmap(lambda x: x * jax.nn.initializers.normal()(key, (2,)))(LANES)


def shards_with_their_own_keys(key):
    """4"""

    @partial(jax.shard_map, mesh=_mesh(), in_specs=P(), out_specs=P("d"))
    def shard(key):
        return random.randint(random.fold_in(key, lax.axis_index("d")), (2,), 0, 99)

    return jax.jit(shard)(key)


def one_key_for_all_shards_without_jit(key):
    """4"""

    @partial(jax.shard_map, mesh=_mesh(), in_specs=(P(), P("d")), out_specs=P("d"))
    def shard(key, x):
        return x + random.normal(key)  # expect: KEY601 warning

    return shard(key, jnp.zeros(4))


def sharded_keys(key):
    """8"""
    keys = jax.device_put(random.split(key, 4), NamedSharding(_mesh(), P("d")))
    return jax.jit(lambda keys: jax.vmap(_layers, (0, None))(keys, jnp.ones(9)).mean())(keys)


def explicitly_sharded_keys(key):
    """4"""
    with jax.set_mesh(jax.make_mesh((4,), ("d",), axis_types=(jax.sharding.AxisType.Explicit,))):
        keys = jax.device_put(random.split(key, 4), P("d"))
        return jax.jit(jax.vmap(lambda key: random.randint(key, (), 0, 99)))(keys)


def clone_allows_one_more_draw(key):
    """2"""
    return random.normal(random.clone(key)), random.normal(key)


def clone_allows_no_third_draw(key):
    """3"""
    both = random.normal(key), random.normal(random.clone(key))
    return both, random.normal(key)  # expect: KEY601 error


def clone_covers_the_subkeys(key):
    """4"""
    layers, raw = jax.jit(_layers), random.key_data(key)
    return layers(raw, jnp.ones(3)), layers(random.clone(raw), jnp.ones(3))


def clone_in_each_lane(key):
    """8"""
    return jax.jit(jax.vmap(lambda x: _layers(random.clone(key), x)))(jnp.ones((4, 3)))


def comments_silence(key):
    """3"""
    first = _noise(key)
    return first, _noise(key), random.uniform(key)  # noqa: KEY601


def with_the_checker_of_jax(key):
    """2"""
    with jax.debug_key_reuse(True):
        first, second = random.split(random.key(1))
        results = random.randint(first, (), 0, 9), jax.jit(_noise)(second)
        with pytest.raises(jax.errors.KeyReuseError):
            random.split(first)
        with pytest.raises(jax.errors.KeyReuseError):
            jax.jit(lambda key: (_noise(key), _noise(key)))(random.key(2))
        return results


def search_for_a_nan(key):
    """3"""
    logarithm, keys = jax.jit(lambda key, sign: jnp.log(sign * random.uniform(key))), random.split(key, 3)
    with jax.debug_nans(True), redirect_stdout(None):
        results = logarithm(keys[0], 1.0), logarithm(keys[1], 1.0)
        with pytest.raises(FloatingPointError):
            logarithm(keys[2], -1.0)
    return results


def with_checkify(key):
    """2"""
    return jax.jit(checkify.checkify(_layers, checkify.float_checks))(key, jnp.ones(3))[1]


def while_loop_under_checkify(key):
    """3 in the condition of a `while_loop` under `checkify`"""
    first, second = random.split(key)

    def goes_on(state):
        return state[0] + random.uniform(random.fold_in(first, state[0])) < 3

    def step(state):
        return state[0] + 1, state[1] + random.normal(random.fold_in(second, state[0]))

    return jax.jit(checkify.checkify(lambda: lax.while_loop(goes_on, step, (0, 0.0))))()[1]


def compiled_ahead_of_time(key):
    """2"""
    draw = jax.jit(_noise).lower(key).compile()
    first = draw(key)
    return first, draw(key)  # expect: KEY601 error


def cleared_cache_traces_again(key):
    """4"""
    traces, keys = [], random.split(key, 4)
    draw = jax.jit(lambda key: traces.append(1) or _noise(key))
    results = [draw(key) for key in keys[:3]]
    draw.clear_cache()
    results.append(draw(keys[3]))
    assert len(traces) == 2
    return results


def exported(key):
    """0 in exported functions"""
    data = random.key_data(key)
    return jax.export.export(jax.jit(_noise))(data).call(data)


def in_a_kernel(key):
    """0 in Pallas kernels"""

    def kernel(data, out):
        out[...] = _noise(data[...])

    return pl.pallas_call(kernel, jax.ShapeDtypeStruct((3,), jnp.float32), interpret=True)(random.key_data(key))


def host_randomness_in_traces(key):
    """0"""
    np.random.seed(0)
    python_random.seed(0)

    @jax.jit
    def traced(x):
        x += np.random.normal()  # expect: KEY202 error
        x += python_random.random()  # expect: KEY202 error
        x += python_random.choice([1, 2])  # expect: KEY202 error
        x += 0 * np.random.default_rng().normal()  # expect: KEY202 error
        x += 0 * secrets.randbelow(2)  # expect: KEY202 error
        return x + np.random.rand()  # noqa: KEY202

    return traced(1.0), jax.vmap(lambda x: x + GENERATOR.normal())(LANES)  # expect: KEY202 error


def host_randomness_that_is_not_frozen(key):
    """0"""
    np.random.seed(0)

    @jax.jit
    def traced(x):
        tempfile.NamedTemporaryFile().close()
        np.random.set_state(np.random.get_state())
        table = np.random.default_rng(1).normal() + np.random.RandomState(1).rand() + python_random.Random(1).random()
        table += scipy.stats.norm.rvs(random_state=1)
        return x + table + jax.experimental.io_callback(lambda: np.float32(np.random.rand()), jnp.float32(0))

    return traced(np.random.rand()), jax.jacfwd(lambda x: x * np.random.rand())(1.0)
