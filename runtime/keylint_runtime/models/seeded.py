"""Libraries that take a seed where JAX takes a key: NumPyro's handler, and Keras."""

from keylint.knowledge.entry import Effect
from keylint_runtime.executor.calls import call
from keylint_runtime.executor.objects import Partial, holds_site, name_of
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.scopes import MISSING
from keylint_runtime.executor.unseen import call_unseen
from keylint_runtime.executor.values import KeyValue, StandIn, Value, library, plain
from keylint_runtime.models.jax_random import draw
from keylint_runtime.models.rows import Effects, Row


def _is_integer(seed: Value) -> bool:
    return isinstance(plain(seed), int) or (isinstance(seed, StandIn) and seed.formula is not None)


def _seed_handler(run: Run, row: Row, key: Value, function: Value = None) -> Value:
    """The model is not run, so it is only known to be handed the key."""
    key = call(run, library("jax.random.key"), [key]) if _is_integer(key) else key
    if function is None:
        return call_unseen(run, library(row.name), [], {"rng_key": key})
    if holds_site(run, function):
        run.unmodelled.append(f"`{name_of(function)}` was not run under `{row.function}`")
    return Partial(library(f"{row.name}()"), (), {"rng_key": key})


def _seeded_draw(run: Run, row: Row, key: Value, rest: list[Value], options: dict[str, Value]) -> Value:
    key = call(run, library("jax.random.PRNGKey"), [key]) if _is_integer(key) else key
    if not isinstance(key, KeyValue):
        return MISSING
    sampler = "bernoulli" if row.entry.dropout else "permutation" if row.entry.keeps_order else row.function
    return draw(run, sampler, key, run.fresh("the parameters"))


EFFECTS: Effects = {Effect.SEED_HANDLER: _seed_handler, Effect.SEEDED_DRAW: _seeded_draw}
