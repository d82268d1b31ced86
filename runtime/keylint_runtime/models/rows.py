"""Calling a model: by the name of a function of Python's own, or by the effect that a library's row gives."""

import inspect
from collections.abc import Callable, Mapping
from functools import cache
from typing import NamedTuple

from keylint.knowledge.entry import Effect, Entry
from keylint_runtime.executor.calls import UNKNOWN_KEYWORDS
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.scopes import MISSING
from keylint_runtime.executor.values import Value

Model = Callable[..., Value]
# Each of these takes the run and then the call's own arguments.
Models = dict[str, Model]
# Each of these takes the run, and by name whichever it wants of: the `row`, the arguments by their roles, other
# keywords, the positional arguments past the signature (`rest`), and all the keywords without a role (`options`).
# It gives MISSING for a call that it has no case for.
Effects = dict[Effect, Model]

# The options of transforms that change no key, and not how often a function runs.
_HARMLESS = """
    allow_int argnums axis_names backend batch_size check_rep check_vma compiler_options device devices donate
    donate_argnames donate_argnums graph holomorphic in_shardings inline keep_unused mesh n name nondiff_argnames
    nondiff_argnums out_sharding policy prevent_cse spmd_axis_name static_argnums unroll
"""


class Row(NamedTuple):
    name: str
    entry: Entry

    @property
    def function(self) -> str:
        return self.name.removesuffix("()").rpartition(".")[2]


def under(modules: str, names: str, model: Model) -> Models:
    """One model for each of some names in each of some modules, both separated by spaces."""
    return {f"{module}.{name}": model for module in modules.split() for name in names.split()}


@cache
def _parameters(model: Model) -> Mapping[str, inspect.Parameter]:
    return dict(list(inspect.signature(model).parameters.items())[1:])


def call_row(run: Run, model: Model, row: Row, args: list[Value], kwargs: dict[str, Value]) -> Value:
    """An argument that the model does not ask for is one that it has no case for."""
    roles, rest, options = row.entry.signature.bind(args, kwargs)
    wanted, given = _parameters(model), dict[str, Value](roles.items())
    if "options" in wanted:
        given["options"] = options
        options.pop(UNKNOWN_KEYWORDS, None)
    else:
        given |= options
    if rest or "rest" in wanted:
        given["rest"] = rest
    for name, value in given.items():
        if name not in wanted and value is not None and name not in _HARMLESS.split():
            which = "further arguments" if name in ("rest", UNKNOWN_KEYWORDS) else f"`{name}`"
            run.unmodelled.append(f"keylint cannot run `{row.function}` with {which}")
    given["row"] = row
    if any(name not in given and parameter.default is parameter.empty for name, parameter in wanted.items()):
        return MISSING
    return model(run, **{name: value for name, value in given.items() if name in wanted})
