"""Randomness and state that live in Python, and so are constants of any trace that reads them."""

from dataclasses import replace

from keylint.knowledge.entry import Effect
from keylint.knowledge.lookup import library_entry
from keylint_runtime.executor.assumptions import note_exposed
from keylint_runtime.executor.calls import call
from keylint_runtime.executor.errors import Halt
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.tape import bind
from keylint_runtime.executor.values import StandIn, Value, digest, library, plain, word_for
from keylint_runtime.models.keys import seeded
from keylint_runtime.models.rows import Effects, Row

# One moment, so that a verdict does not depend on the day.
_NOW = 1_750_000_000
_CLOCKS = {"time.time": _NOW + 0.5, "time.time_ns": _NOW * 10**9, "datetime.datetime.now().timestamp": _NOW + 0.5}


def is_clock_reading(name: str) -> bool:
    """Whether it is a method of a date that a clock gave."""
    maker, call, _ = name.partition("().")
    return bool(call) and getattr(library_entry(maker), "effect", None) is Effect.CLOCK


def call_host(run: Run, name: str, args: list[Value], has_methods: bool = False) -> StandIn:
    """The value may equal another, since a generator can be seeded twice and a clock is coarse."""
    value = replace(run.fresh(f"{name}()"), typical=_typical(name, [plain(arg) for arg in args]))
    bind(run, _read, name, value, effect=True)
    return replace(value, name=f"{name}()", library=True) if has_methods else value


def _host(run: Run, row: Row, rest: list[Value], options: dict[str, Value]) -> StandIn:
    if row.function == "shuffle" and rest:
        note_exposed(run, rest[0], row.name)
    return call_host(run, row.name, rest, row.entry.effect is Effect.HOST_GENERATOR or row.name.startswith("datetime."))


def _exit(run: Run, rest: list[Value], options: dict[str, Value]) -> None:
    raise Halt("the snippet exits")


def _process_index(run: Run, rest: list[Value]) -> StandIn:
    return StandIn(digest("process", run.process), "jax.process_index()")


def _read(run: Run, name: str, value: StandIn) -> None:
    run.record("host", name, value)


def _typical(name: str, args: list[Value]) -> float | None:
    bounds = [arg for arg in args[:2] if isinstance(arg, int)]
    if bounds and name.endswith("randbits") and 0 < bounds[0] <= 128:
        return int(2 ** bounds[0] - 1)
    if bounds and name.endswith(("randint", "randrange", "randbelow", "integers")):
        return max(bounds) - 1
    return _CLOCKS.get(name)


def _next_key(run: Run, row: Row, rest: list[Value], num: Value = 2) -> Value:
    """The key sequences of Haiku and NumPyro are Python state, unless one of their own transforms threads it."""
    if run.threads_state and not all(run.threading):
        run.unmodelled.append(f"a transform around the one that threads `{row.function}` does not thread it")
    key = bind(run, _fresh_key, effect=True) if run.threads_state else _fresh_key(run)
    return call(run, library("jax.random.split"), [key, *rest, num][:2]) if row.function.endswith("keys") else key


def _fresh_key(run: Run) -> Value:
    source = run.fresh("the next key", guessed=False)
    return seeded(run, word_for(source), run.settings.impl, root=source)


EFFECTS: Effects = {
    **dict.fromkeys((Effect.HOST_RANDOM, Effect.HOST_GENERATOR, Effect.HOST_SEEDING, Effect.CLOCK), _host),
    **dict.fromkeys((Effect.NEXT_KEY, Effect.MAKE), _next_key),
    Effect.EXIT: _exit,
    Effect.PROCESS_INDEX: _process_index,
}
