"""The values that a run gives to JAX's options."""

from dataclasses import dataclass

from keylint_runtime.executor.choices import NEAR
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.selections import VALUES
from keylint_runtime.executor.values import StandIn, Value, plain
from keylint_runtime.prng import GENERATORS

_TRUE = ("y", "yes", "t", "true", "on", "1")


@dataclass(frozen=True)
class Setting:
    """A context manager that sets an option."""

    option: str
    value: Value


def option_value(run: Run, option: str, given: Value) -> Value:
    """What an option becomes. Where the value is unknown, each path tries another."""
    given = plain(given)
    if isinstance(given, StandIn) and given.library and given.name.endswith("_prng_impl"):
        given = given.name.rpartition(".")[2].removesuffix("_prng_impl")
        given = "threefry2x32" if given == "threefry" else given
    if isinstance(given, StandIn):
        value = VALUES[option][run.choices.choose(given.token, len(VALUES[option]), 0, NEAR)]
        run.caveats.append((0, f"`{given.name}` = {value!r}"))
        return value
    if option == "impl":
        return given if isinstance(given, str) and given in GENERATORS else run.settings.impl
    return given.lower() in _TRUE if isinstance(given, str) else bool(given)
