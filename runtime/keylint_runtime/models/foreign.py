"""Calling anything that is not the user's own code: by its model, for real, or not at all."""

import builtins
import itertools
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial

from keylint_runtime.executor.calls import call
from keylint_runtime.executor.elements import elements, some_elements
from keylint_runtime.executor.expressions import evaluate
from keylint_runtime.executor.objects import OWN_CALLABLES, Class, Instance, name_of
from keylint_runtime.executor.options import Setting
from keylint_runtime.executor.run import Interpreter, Run
from keylint_runtime.executor.statements import execute
from keylint_runtime.executor.tape import attempt, bind, pure
from keylint_runtime.executor.trees import leaves
from keylint_runtime.executor.unseen import call_unseen
from keylint_runtime.executor.values import FEW, Dynamic, StandIn, Value, first_element, plain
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
    seeded,
    standard,
    streams,
    transforms,
)

_MODELS = {
    name: model
    for module in (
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
        seeded,
        standard,
        streams,
        transforms,
    )
    for name, model in module.MODELS.items()
}
# Libraries whose functions compute from their arguments alone, and use up no key.
_PURE = ("jax.", "numpy.", "scipy.special.", "einops.", "logging.", "warnings.", "chex.assert")
_MAY_DRAW = ("jax.experimental.", "jax.example_libraries.", "jax.nn.initializers.", "jax._src.", "jax.extend.")


def call_foreign(run: Run, callee: Value, args: list[Value], kwargs: dict[str, Value]) -> Value:
    is_import = isinstance(callee, StandIn) and callee.library
    is_builtin = getattr(builtins, name_of(callee), None) is callee
    name = callee.name if is_import else f"builtins.{name_of(callee)}" if is_builtin else ""
    if name and run.at_primary:
        bind(run, _note_arguments, name, args, kwargs, effect=True)
    if name in _MODELS:
        return _MODELS[name](run, *args, **kwargs)
    if is_import and name.startswith(host.SOURCES):
        return host.call_host(run, name, args)
    is_pure = name.startswith(_PURE) and not name.startswith(_MAY_DRAW)
    if is_pure and not any(isinstance(leaf, OWN_CALLABLES) for leaf in leaves((args, kwargs))):
        return pure(run, f"{name}()", args, kwargs)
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
    return attempt(run, partial(callee, **kwargs), *args)


def _cycle(run: Run, source: Value) -> Iterator[Value]:
    """Keys come round after all of them, so a loop's first passes do not speak for the rest."""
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


INTERPRETER = Interpreter(execute, evaluate, call_foreign, _MODELS.__contains__)
