"""Calling anything that is not the user's own code: by its model, for real, or not at all."""

import builtins
import itertools
from collections import deque
from collections.abc import Callable, Iterator
from functools import lru_cache, partial

from keylint.knowledge.entry import Effect
from keylint.knowledge.lookup import canonical, library_entry
from keylint_runtime.executor.assumptions import note_exposed
from keylint_runtime.executor.calls import UNKNOWN_KEYWORDS, call
from keylint_runtime.executor.captures import note_read
from keylint_runtime.executor.cells import is_cell, read, was_written
from keylint_runtime.executor.counts import computed
from keylint_runtime.executor.elements import elements, some_elements
from keylint_runtime.executor.expressions import evaluate
from keylint_runtime.executor.objects import OWN_CALLABLES, Class, Instance, Partial, Stateful, name_of
from keylint_runtime.executor.options import Setting
from keylint_runtime.executor.run import Interpreter, Run
from keylint_runtime.executor.scopes import MISSING
from keylint_runtime.executor.statements import execute
from keylint_runtime.executor.tape import attempt, bind, pure
from keylint_runtime.executor.trees import leaves, map_leaves
from keylint_runtime.executor.unseen import call_unseen
from keylint_runtime.executor.values import FEW, Dynamic, StandIn, Value, first_element, library, plain
from keylint_runtime.models import (
    arrays,
    builtin,
    configuration,
    control,
    frameworks,
    host,
    jax_random,
    lanes,
    nnx,
    pytrees,
    rngs,
    seeded,
    standard,
    transforms,
)
from keylint_runtime.models.rows import Row, call_row

_BY_NAME = {
    name: model
    for module in (arrays, builtin, configuration, lanes, nnx, pytrees, rngs, standard)
    for name, model in module.MODELS.items()
}
_BY_EFFECT = {
    effect: model
    for module in (
        *(arrays, configuration, control, frameworks, host, jax_random, lanes, nnx, pytrees, rngs, seeded, standard),
        transforms,
    )
    for effect, model in module.EFFECTS.items()
}
# Libraries whose functions compute from their arguments alone, and use up no key.
_PURE = ("jax.", "numpy.", "scipy.special.", "einops.", "logging.", "warnings.", "chex.assert", "hashlib.")
_MAY_DRAW = ("jax.experimental.", "jax.example_libraries.", "jax.nn.initializers.", "jax._src.", "jax.extend.")


@lru_cache(maxsize=8192)
def _row(name: str) -> Row | None:
    """The row of a function that has a model."""
    entry = library_entry(name := canonical(name))
    if entry is None or entry.effect not in _BY_EFFECT or name.startswith("itertools."):
        return None
    # Whether another library's function draws may depend on its other arguments, so a verdict only assumes it.
    is_assumed = entry.effect is Effect.DRAW and not (name.startswith("jax.random.") or ".initializers." in name)
    return None if is_assumed else Row(name, entry)


def is_modelled(name: str) -> bool:
    return name in _BY_NAME or _row(name) is not None


def call_foreign(run: Run, callee: Value, args: list[Value], kwargs: dict[str, Value]) -> Value:
    is_import = isinstance(callee, StandIn) and callee.library
    is_builtin = getattr(builtins, name_of(callee), None) is callee
    name = callee.name if is_import else f"builtins.{name_of(callee)}" if is_builtin else ""
    named = {keyword: value for keyword, value in kwargs.items() if keyword != UNKNOWN_KEYWORDS}
    if name and run.at_primary:
        bind(run, _note_arguments, name, args, named, effect=True)
    if name.startswith(("jax.random.", "jax.numpy.")):
        args = [read(run, arg) if is_cell(arg) or was_written(run, arg) else arg for arg in args]
    if name in _BY_NAME:
        return _BY_NAME[name](run, *args, **named)
    if row := _row(name):
        if row.entry.effect in transforms.WRAPPERS and not args and named.keys().isdisjoint(row.entry.at("function")):
            return Partial(callee, (), kwargs)  # it is given its options first, and its function later
        if (result := call_row(run, _BY_EFFECT[row.entry.effect], row, args, kwargs)) is not MISSING:
            return result
    elif is_import and _row(f"{name}()") and getattr(library_entry(name), "effect", None) is not Effect.IGNORE:
        return library(f"{name}()")
    elif is_import and host.is_clock_reading(name):
        return host.call_host(run, name, args)
    return _call_unmodelled(run, callee, name, args, named)


def _call_unmodelled(run: Run, callee: Value, name: str, args: list[Value], kwargs: dict[str, Value]) -> Value:
    is_pure = name.startswith(_PURE) and not name.startswith(_MAY_DRAW)
    if is_pure and not any(isinstance(leaf, (*OWN_CALLABLES, Stateful)) for leaf in leaves((args, kwargs))):
        return pure(run, f"{name}()", args, kwargs)
    if name.removeprefix("builtins.") in ("eval", "exec", "globals", "locals", "vars"):
        run.unmodelled.append(f"keylint cannot run `{name.removeprefix('builtins.')}`")
    if isinstance(callee, Setting) and args:
        return configuration.decorated(run, callee, args[0])
    if isinstance(callee, Dynamic) or not callable(callee):
        return call_unseen(run, callee, args, kwargs)
    return _call_native(run, callee, args, kwargs)


def _note_arguments(run: Run, name: str, args: list[Value], kwargs: dict[str, Value]) -> None:
    run.record("convert", name, *leaves((args, kwargs)), details=(args, kwargs))


def _call_native(run: Run, callee: Callable[..., Value], args: list[Value], kwargs: dict[str, Value]) -> Value:
    """A method of a container, or a function of the pure standard library."""
    name, owner = name_of(callee), getattr(callee, "__self__", None)
    if isinstance(owner, list | dict | set | deque):
        if (
            name in ("get", "pop")
            and isinstance(owner, dict)
            and args
            and isinstance(args[0], Dynamic)
            and args[0] not in owner
        ):
            return pure(run, "an element", owner, args[0])
        if kwargs.get("key") is not None and name == "sort":
            return call_unseen(run, library("list.sort"), [owner], kwargs)
        if name in ("insert", "pop", "update") and args and isinstance(plain(args[0]), Dynamic | Instance):
            if isinstance(owner, list) or name == "update":
                note_exposed(run, owner, f"{type(owner).__name__}.{name}")
        if name == "extend":
            args = [list(some_elements(run, arg)) for arg in args]
        elif name == "update" and any(isinstance(arg, Dynamic | Instance) for arg in args):
            args = [arg.fields for arg in args if isinstance(arg, Instance)]
    elif callee is itertools.cycle and len(args) == 1:
        return _cycle(run, args[0])
    elif owner is itertools.chain or getattr(callee, "__module__", None) in ("itertools", "collections"):
        args = [_for_iteration(run, name, position, arg) for position, arg in enumerate(args)]
    elif any(isinstance(plain(leaf), (Dynamic, Instance, Class, *OWN_CALLABLES)) for leaf in leaves((args, kwargs))):
        return pure(run, f"{name}()", args, kwargs)
    else:
        args = [plain(arg) for arg in args]
        result = attempt(run, partial(callee, **kwargs), *args)
        return map_leaves(partial(computed, callee, args), result)
    result = attempt(run, partial(callee, **kwargs), *args)
    return note_read(run, owner, name, result) if name.startswith("pop") else result


def _cycle(run: Run, source: Value) -> Iterator[Value]:
    """`cycle` repeats keys later, so a truncated loop cannot refute a finding."""
    for element in itertools.cycle(elements(run, source)):
        run.pass_tests += run.is_key(first_element(element))
        yield element


def _for_iteration(run: Run, name: str, position: int, arg: Value) -> Value:
    if isinstance(arg, (*OWN_CALLABLES, Class)):
        return lambda *given: call(run, arg, list(given))
    if (name == "repeat" and position == 0) or not isinstance(plain(arg), Dynamic | Instance):
        return arg if name == "repeat" and position == 0 else plain(arg)
    if name == "count":
        return position
    return FEW if name in ("repeat", "islice", "tee", "batched") and position else list(some_elements(run, arg))


INTERPRETER = Interpreter(execute, evaluate, call_foreign, is_modelled)
