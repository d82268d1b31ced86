"""Randomness and state that live in Python, and so are constants of any trace that reads them."""

from dataclasses import replace

from keylint_runtime.executor.calls import call
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.tape import bind
from keylint_runtime.executor.values import StandIn, Value, library, plain, word_for
from keylint_runtime.models.keys import seeded
from keylint_runtime.models.table import Models, under

SOURCES = ("numpy.random.", "random.", "secrets.", "time.", "uuid.", "datetime.", "os.urandom", "os.getpid")
_GENERATORS = ("default_rng", "Generator", "RandomState", "Random", "SystemRandom", "now", "utcnow", "today")
# One moment, so that a verdict does not depend on the day.
_NOW = 1_750_000_000
_CLOCKS = {"time.time": _NOW + 0.5, "time.time_ns": _NOW * 10**9, "datetime.datetime.now().timestamp": _NOW + 0.5}


def call_host(run: Run, name: str, args: list[Value]) -> StandIn:
    value = replace(run.fresh(f"{name}()", guessed=False), typical=_typical(name, [plain(arg) for arg in args]))
    bind(run, _read, name, value, effect=True)
    return replace(value, name=f"{name}()", library=True) if name.endswith(_GENERATORS) else value


def _read(run: Run, name: str, value: StandIn) -> None:
    run.record("host", name, value)


def _typical(name: str, args: list[Value]) -> float | None:
    bounds = [arg for arg in args[:2] if isinstance(arg, int)]
    if bounds and name.endswith("randbits") and 0 < bounds[0] <= 128:
        return int(2 ** bounds[0] - 1)
    if bounds and name.endswith(("randint", "randrange", "randbelow", "integers")):
        return max(bounds) - 1
    return _CLOCKS.get(name)


def _next_key(run: Run, *_: Value, **__: Value) -> Value:
    """The key sequences of Haiku and NumPyro are Python state, unless one of their own transforms threads it."""
    return bind(run, _fresh_key, effect=True) if run.threads_state else _fresh_key(run)


def _fresh_key(run: Run) -> Value:
    source = run.fresh("the next key", guessed=False)
    return seeded(run, word_for(source), run.settings.impl, root=source)


def _next_keys(run: Run, num: Value = 2) -> Value:
    return call(run, library("jax.random.split"), [_next_key(run), num])


MODELS: Models = {
    **under("haiku", "next_rng_key maybe_next_rng_key", _next_key),
    "haiku.next_rng_keys": _next_keys,
    **under("numpyro numpyro.primitives", "prng_key", _next_key),
}
