"""Where a file's syntax may select JAX's generator, threefry mode or width of seeds."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from keylint.knowledge.jax import GENERATOR_OPTION, PARTITIONABLE_OPTION, X64_OPTION
from keylint_runtime.prng import GENERATORS

# JAX's names for the fields of `Settings`. In the environment they are in capitals.
OPTIONS = {X64_OPTION: "x64", PARTITIONABLE_OPTION: "partitionable", GENERATOR_OPTION: "impl"}
OPTION_NAME = re.compile("|".join(OPTIONS), re.IGNORECASE)
# The context managers are named like the options.
_MANAGERS = {name.removeprefix("jax_"): option for name, option in OPTIONS.items()}
# The values of each option that give keys which behave differently, the default first.
VALUES: dict[str, tuple[Any, ...]] = {
    "x64": (False, True),
    "partitionable": (True, False),
    "impl": ("threefry2x32", "unsafe_rbg", "rbg"),
}


@dataclass(frozen=True)
class Selection:
    row: int
    option: str
    values: tuple[Any, ...]
    # Whether it is a plain statement of the module, which sets the option for everything after it.
    on_import: bool


def named_options(node: ast.AST) -> Iterator[str]:
    """The options that are named in some code, as `jax.config.update` or the environment takes them."""
    for inner in ast.walk(node):
        if option := _option_named(inner):
            yield option


def _option_named(node: ast.AST) -> str | None:
    name = node.value if isinstance(node, ast.Constant) else node.arg if isinstance(node, ast.keyword) else None
    return OPTIONS.get(name.lower()) if isinstance(name, str) else None


@cache
def selections(tree: ast.Module) -> list[Selection]:
    """Each place that may select something, with all that it may select. Only a run shows what it does."""
    found = []
    plain = [top for top in tree.body if isinstance(top, ast.Expr | ast.Assign) and any(named_options(top))]
    on_import = {node for top in plain for node in ast.walk(top)}
    for node in ast.walk(tree):
        option = _option_named(node)
        if isinstance(node, ast.Call):
            option = _MANAGERS.get(getattr(node.func, "attr", getattr(node.func, "id", "")))
        if option:
            found.append(Selection(getattr(node, "lineno", 0), option, VALUES[option], node in on_import))
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node.value in GENERATORS:
            found.append(Selection(node.lineno, "impl", (node.value,), node in on_import))
    return found
