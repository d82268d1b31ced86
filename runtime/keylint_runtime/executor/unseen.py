"""Calling code that is not run."""

import re
from collections.abc import Iterator

from keylint_runtime.executor.assumptions import note_exposed
from keylint_runtime.executor.bindings import rebound_names
from keylint_runtime.executor.events import touches
from keylint_runtime.executor.objects import (
    OWN_CALLABLES,
    RECORD,
    Class,
    Instance,
    holds_site,
    is_code,
    name_of,
    underlying,
)
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.stateful import give_away
from keylint_runtime.executor.tape import bind
from keylint_runtime.executor.trees import leaves
from keylint_runtime.executor.values import Dynamic, StandIn, Value

_CONSTRUCTOR = re.compile(r"(^|\.)([A-Z]\w*|create)$")
_KEY_KEYWORD = re.compile(r"(\w+_)?(p?rngs?|p?rng_?key|random_key)|key")


def call_unseen(run: Run, callee: Value, args: list[Value], kwargs: dict[str, Value]) -> Value:
    """Record what the callee is handed, and give a result that differs by call, lane and pass."""
    name = name_of(callee)
    handed = [*_handed([args, kwargs]), *give_away(run, [args, kwargs])]
    functions = [value for value in handed if holds_site(run, value)]
    run.given_away += functions
    takes_code = any(isinstance(arg, (*OWN_CALLABLES, Class)) for arg in (*args, *kwargs.values()))
    if functions or (takes_code and touches(run.path[-1:], *run.claim.sites)):
        run.gaps.append(f"`{name}` was not run, and decides how the function that it is given runs")
    elif code := list(filter(is_code, handed)):
        run.given_away += code
        run.unmodelled.append(f"`{name}` was not run, and may run code that it is given")
    run.unseen_moments.append(len(run.events))
    for function in filter(None, map(underlying, (*args, *kwargs.values()))):
        if rebound_names(function.node):
            run.assume(f"`{name}`, which was not run, does not call `{function.name}`", between=True)
    for keyword, value in kwargs.items():
        if _KEY_KEYWORD.fullmatch(keyword):
            run.keys.update(leaf.token for leaf in _handed(value) if isinstance(leaf, Dynamic))
    dynamic = [value for value in handed if isinstance(value, Dynamic)]
    for value in (callee, *args, *kwargs.values()):
        note_exposed(run, value, name)
    # What is given a result of the program is there to use it, and not to end the program.
    has_data = any(isinstance(v, StandIn) and v.guessed and v.name != "a string" for v in dynamic)
    run.last_callee = "" if has_data else name
    if run.scenario.frozen_callee and run.at_primary:
        bind(run, _hand_over, name, *dynamic, effect=True)
        return bind(run, _result, name, callee, *dynamic, effect=run.threads_state)
    result = bind(run, _hand_over, name, *dynamic, effect=True)
    if kwargs and _CONSTRUCTOR.search(name):
        return Instance(RECORD, dict(kwargs), result)
    return result


def note_kept(run: Run, cls: Value, args: list[Value], kwargs: dict[str, Value]) -> None:
    """A new object may use the keys that it is given later on, in code that this run does not reach."""
    dynamic = [value for value in _handed([args, kwargs]) if isinstance(value, Dynamic)]
    bind(run, _hand_over, f"{name_of(cls)}(...)", *dynamic, effect=True)


def _handed(tree: Value) -> Iterator[Value]:
    """The leaves of the arguments. A callee is not taken to use what an object with behaviour holds."""
    if isinstance(tree, tuple | list | dict):
        for child in tree.values() if isinstance(tree, dict) else tree:
            yield from (child,) if isinstance(child, Dynamic) else _handed(child)
    elif not isinstance(tree, Instance) or tree.constructed:
        yield from leaves(tree)


def _hand_over(run: Run, name: str, *values: Value) -> Value:
    if values:
        run.record("handoff", name, *leaves(values))
    if touches(run.path[-1:], *run.claim.sites):
        run.record("unseen", name, *leaves(values))
    return _result(run, name)


def _result(run: Run, name: str, *_: Value) -> Value:
    return run.fresh(f"{name}()")
