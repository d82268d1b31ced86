"""Calling the user's own functions and classes."""

import ast
from collections.abc import Generator, Iterator

from keylint_runtime.executor.bindings import is_abstract, is_generator, positional
from keylint_runtime.executor.choices import BLAMED
from keylint_runtime.executor.errors import NotRun, Raised
from keylint_runtime.executor.events import touches
from keylint_runtime.executor.objects import (
    Class,
    Field,
    Function,
    Instance,
    Partial,
    Transformed,
    bind_member,
    holds_site,
)
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.scopes import MISSING, Scope
from keylint_runtime.executor.stateful import Rngs, Stream, operate
from keylint_runtime.executor.trees import leaves
from keylint_runtime.executor.unseen import call_unseen, note_kept
from keylint_runtime.executor.values import FEW, StandIn, Value, first_element, is_setting

MAX_DEPTH = 40
# The steps that a callee which holds no site may take, with all that it calls.
ALLOWANCE = 4_000
# The keyword under which `**unknown` travels.
UNKNOWN_KEYWORDS = "**"
_INERT_BASES = ("typing.", "typing_extensions.", "abc.")


def call(run: Run, callee: Value, args: list[Value], kwargs: dict[str, Value] | None = None) -> Value:
    kwargs, run.last_callee = kwargs or {}, ""
    if run.uncalled and not run.aside:
        run.uncalled = [other for other in run.uncalled if other is not callee]
    match callee:
        case Function():
            return _call_function(run, callee, args, kwargs)
        case Partial():
            return call(run, callee.function, [*callee.args, *args], callee.kwargs | kwargs)
        case Transformed():
            return callee.apply(args, kwargs)
        case Class():
            return _construct(run, callee, args, kwargs)
        case Stream() | Rngs():
            return operate(run, callee, "__call__")
        case Instance():
            method = special_method(run, callee, "__call__")
            return call(run, method, args, kwargs) if method else call_unseen(run, callee, args, kwargs)
    return run.interpreter.foreign(run, callee, args, kwargs)


def special_method(run: Run, value: Value, name: str) -> Value:
    """The bound method that an instance's class defines for an operator, or None."""
    member = value.cls.find(run, name) if isinstance(value, Instance) else MISSING
    return None if member is MISSING else bind_member(member, value, value.cls)


def _call_function(run: Run, function: Function, args: list[Value], kwargs: dict[str, Value]) -> Value:
    node = function.node
    if is_abstract(node) and not function.name.endswith("init__"):
        return call_unseen(run, function, args, kwargs)
    if len(run.functions) >= MAX_DEPTH or run.functions.count(node) >= FEW:
        return _give_up(run, function, args, kwargs, "it recurses too deeply")
    scope = Scope(function.scope.file, node, function.scope.for_closures, _arguments(run, function, args, kwargs))
    scope.owner = function.scope.owner
    if not run.aside:
        # A trace is replayed, and a base class that is not run may call its heir's methods again.
        is_once = run.tape is None and not (scope.owner and scope.owner.unseen_bases)
        run.entered[node] += 1 if is_once else FEW
    if not isinstance(node, ast.Lambda) and is_generator(node):
        return _resumable(run, run.interpreter.execute(run, node.body, scope))
    outer, path, has_site = run.allowance, run.path, holds_site(run, function) and not run.aside
    run.allowance = None if has_site else ALLOWANCE if outer is None else outer
    run.functions.append(node)
    decisions, events = len(run.choices.made), len(run.events)
    try:
        if isinstance(node, ast.Lambda):
            result = run.interpreter.evaluate(run, node.body, scope)
        else:
            result = finish(run.interpreter.execute(run, node.body, scope))
        if len(run.choices.made) > decisions and not has_site and _only_computed(run, [args, kwargs], result, events):
            run.choices.settle(decisions)
        return result
    except NotRun as error:
        if outer is not None:
            raise
        reason = str(error)
    except Raised as error:
        # A condition that a stand-in could not meet is no reason to lose the path to the sites.
        error.certain &= not scope.branched and error.name != "NotImplementedError"
        if has_site or run.trying or error.certain:
            raise
        reason = f"it raises {error.name}"
        for decision in run.choices.made[decisions:][-2:]:
            decision.cost = BLAMED if touches(path, *run.claim.sites) else decision.cost
    finally:
        run.functions.pop()
        run.path = path
        if has_site or outer is None:
            run.allowance = outer
    return _give_up(run, function, args, kwargs, reason)


def _only_computed(run: Run, arguments: Value, result: Value, earlier_events: int) -> bool:
    """Whether a call away from the sites had nothing to do with keys, so that its other paths need no exploring."""
    if touches(run.path, *run.claim.sites) or isinstance(result, int | str):
        return False
    if any(
        event.kind in ("split", "fold", "seed") or touches(event.path, *run.claim.sites)
        for event in run.events[earlier_events:]
    ):
        return False
    return not any(
        run.is_key(first_element(leaf)) or isinstance(leaf, Function) for leaf in leaves([arguments, result])
    )


def _give_up(run: Run, function: Function, args: list[Value], kwargs: dict[str, Value], reason: str) -> Value:
    if holds_site(run, function) or touches(run.path, *run.claim.sites):
        run.gaps.append(f"`{function.name}` was given up, because {reason}")
    return call_unseen(run, function, args, kwargs)


def finish(body: Generator[Value, None, Value]) -> Value:
    """Run a body to its end, and give what it returns."""
    while True:
        try:
            next(body)
        except StopIteration as stop:
            return stop.value[0] if isinstance(stop.value, tuple) else None


def _resumable(run: Run, body: Iterator[Value]) -> Iterator[Value]:
    """A generator's body, which keeps its own place among calls and passes while it is suspended."""

    def resume(path: Value) -> Iterator[Value]:
        while True:
            outer, run.path = run.path, path
            try:
                value = next(body, MISSING)
            finally:
                path, run.path = run.path, outer
            if value is MISSING:
                return
            yield value

    return resume(run.path)


def _arguments(run: Run, function: Function, args: list[Value], kwargs: dict[str, Value]) -> dict[str, Value]:
    """Bind the parameters. `*unknown` may bring too few arguments or too many, so neither is an error."""
    signature, names = function.node.args, [parameter.arg for parameter in positional(function.node)]
    bound, extra = dict(zip(names, args, strict=False)), dict(kwargs)
    unknown = extra.pop(UNKNOWN_KEYWORDS, None)
    for name in (*names, *(parameter.arg for parameter in signature.kwonlyargs)):
        if name in extra:
            bound[name] = extra.pop(name)
        elif name not in bound and isinstance(unknown, StandIn) and is_setting(function.defaults.get(name, MISSING)):
            bound[name] = unknown.child(name, f"[{name!r}]")
        elif name not in bound:
            bound[name] = function.defaults[name] if name in function.defaults else run.fresh(name)
    if signature.vararg:
        bound[signature.vararg.arg] = tuple(args[len(names) :])
    if signature.kwarg:
        bound[signature.kwarg.arg] = extra if extra or unknown is None else unknown
    return bound


def _construct(run: Run, cls: Class, args: list[Value], kwargs: dict[str, Value]) -> Value:
    instance = Instance(cls, {})
    if touches(run.path[-1:], *run.claim.sites):
        note_kept(run, cls, args, kwargs)
    is_open = any(not name.startswith(_INERT_BASES) for name in cls.unseen_bases)
    if is_open:
        instance.rest = StandIn(run.fresh(cls.name).token, cls.name, guessed=True)
    if cls.has_initialiser(run):
        call(run, special_method(run, instance, "__init__"), args, kwargs)
        return instance
    if is_open and not cls.all_fields:
        instance.rest = call_unseen(run, cls, args, kwargs)
    given = dict(zip(cls.all_fields, args, strict=False)) | kwargs
    for name in cls.all_fields:
        instance.fields[name] = given[name] if name in given else field_default(run, cls, name)
    instance.fields.update((name, value) for name, value in kwargs.items() if name != UNKNOWN_KEYWORDS)
    if finisher := special_method(run, instance, "__post_init__"):
        call(run, finisher, [])
    return instance


def field_default(run: Run, cls: Class, name: str) -> Value:
    default = cls.find(run, name)
    if isinstance(default, Field):
        default = default.default if default.factory is MISSING else call(run, default.factory, [])
    return run.fresh(name) if default is MISSING else default
