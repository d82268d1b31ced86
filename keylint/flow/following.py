"""Decide whether a call is worth following. One that is not uses no key, and its callee need not be parsed."""

import re

from keylint.flow import calls
from keylint.flow.relevance import mentions_keys, relevance
from keylint.flow.state import Run
from keylint.flow.trail import Arguments
from keylint.flow.values import NO_ORIGINS, Callable, Closure, Value, origins_of, within
from keylint.knowledge.conventions import CONSTRUCTORS

_TESTS_A_KEY = re.compile(r"_*(?:is|assert)_\w*(?:key|rng)")


def worth_following(run: Run, closure: Closure | None, arguments: Arguments) -> bool:
    if closure is None or closure.frame.function or closure.source is run.subject or closure.name == "<lambda>":
        return True
    origins = origins_of(*arguments.values()) if run.destinations.reached else NO_ORIGINS
    if _TESTS_A_KEY.fullmatch(closure.name):
        # It uses no key up, so all that matters is what it does to raw ones, and one run shows that.
        checked = (closure.source, origins)
        is_new = bool(origins) and checked not in run.destinations.checked
        run.destinations.checked.add(checked)
        return is_new
    if run.destinations.follows_names:
        return bool(origins) or closure.name + "()" in run.destinations.kept or closure.name in CONSTRUCTORS
    if origins or _draws(run, closure):
        return True
    return any(_is_reason(run, closure, inner) for value in arguments.values() for inner in within(value, 2))


def _is_reason(run: Run, closure: Closure, argument: Value) -> bool:
    """Whether being handed this makes a function worth following."""
    module = closure.frame.module
    if isinstance(argument, Callable):
        handed = calls.underlying(argument) if module is run.module else None
        keeps_it = closure.name == "__init__" and "PRNGKey" in module.masked
        return handed is not None and (keeps_it or _draws(run, handed))
    named = argument.looks_like_key() and argument.name != "rngs"
    return argument.is_key or (named and mentions_keys(module.code(closure.source)))


def _draws(run: Run, closure: Closure) -> bool:
    """Whether the function is worth following for its own sake, whatever it is given."""
    module = closure.frame.module
    if module is run.module:
        return relevance(module).covers(closure.source)
    return run.frame.module in (run.module, module) and relevance(module).draws(closure.source)
