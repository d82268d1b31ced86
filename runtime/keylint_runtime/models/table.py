"""The table of modelled functions, by full name."""

from collections.abc import Callable

from keylint_runtime.executor.values import Value

# A model takes the run and then the call's own arguments.
Model = Callable[..., Value]
Models = dict[str, Model]


def under(modules: str, names: str, model: Model) -> Models:
    """One model for each of some names in each of some modules, both separated by spaces."""
    return {f"{module}.{name}": model for module in modules.split() for name in names.split()}
