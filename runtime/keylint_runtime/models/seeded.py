"""Libraries that take a seed where JAX takes a key: NumPyro's handler, Keras, and TensorFlow Probability."""

from functools import partial

from keylint_runtime.executor.calls import call
from keylint_runtime.executor.objects import Partial
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.unseen import call_unseen
from keylint_runtime.executor.values import KeyValue, StandIn, Value, library, plain
from keylint_runtime.models.table import Models


def _is_integer(seed: Value) -> bool:
    return isinstance(plain(seed), int) or (isinstance(seed, StandIn) and seed.formula is not None)


def _seed_handler(run: Run, fn: Value = None, rng_seed: Value = None, **options: Value) -> Value:
    """The model is not run, so it is only known to be handed the key."""
    key = call(run, library("jax.random.key"), [rng_seed]) if _is_integer(rng_seed) else rng_seed
    if fn is None or options:
        return call_unseen(run, library("numpyro.handlers.seed"), [fn], {"rng_key": key})
    return Partial(library("numpyro.handlers.seed()"), (), {"rng_key": key})


def _handler(name: str, run: Run, fn: Value = None, *args: Value, **options: Value) -> Value:
    if isinstance(fn, Partial) and "rng_key" in fn.kwargs:
        return fn
    return call_unseen(run, library(f"numpyro.handlers.{name}"), [fn, *args], options)


def _keras_draw(name: str, sampler: str, run: Run, *args: Value, seed: Value = None, **options: Value) -> Value:
    key = call(run, library("jax.random.PRNGKey"), [seed]) if _is_integer(seed) else seed
    if not isinstance(key, KeyValue):
        return call_unseen(run, library(f"keras.random.{name}"), list(args), options | {"seed": seed})
    return call(run, library(f"jax.random.{sampler}"), [key, run.fresh("the parameters")])


def _split_seed(run: Run, seed: Value = None, n: Value = 2, salt: Value = None, **_: Value) -> Value:
    if salt is not None:
        return call_unseen(run, library("tfp.random.split_seed"), [seed, n, salt], {})
    return call(run, library("jax.random.split"), [seed, n])


_KERAS = "normal uniform truncated_normal categorical randint gamma beta binomial dropout shuffle"
_SAMPLERS = {"dropout": "bernoulli", "shuffle": "permutation"}
_HANDLERS = "trace block condition substitute replay do"

MODELS: Models = {
    "numpyro.handlers.seed": _seed_handler,
    **{f"numpyro.handlers.{name}": partial(_handler, name) for name in _HANDLERS.split()},
    **{f"keras.random.{name}": partial(_keras_draw, name, _SAMPLERS.get(name, name)) for name in _KERAS.split()},
    "tensorflow_probability.substrates.jax.random.split_seed": _split_seed,
}
