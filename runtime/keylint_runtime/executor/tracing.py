"""Tracing once: a function's Python runs one time, and its tape is replayed for every other lane, pass or call."""

from collections.abc import Callable
from dataclasses import dataclass

from keylint_runtime.executor.attributes import attribute
from keylint_runtime.executor.cells import STATE_OPERATIONS
from keylint_runtime.executor.elements import item
from keylint_runtime.executor.events import Step, touches
from keylint_runtime.executor.objects import Instance
from keylint_runtime.executor.run import Equation, Run
from keylint_runtime.executor.stateful import streams_in
from keylint_runtime.executor.tape import bind, identity
from keylint_runtime.executor.trees import REST, branches, leaves, map_leaves, unshared
from keylint_runtime.executor.values import Dynamic, KeyValue, StandIn, Value, first_element, known, plain


@dataclass(frozen=True)
class Trace:
    """`dropped` identifies the results that are not replayed. `depth` is the place of the lane or pass in a path."""

    inputs: Value
    outputs: Value
    equations: list[Equation]
    dropped: set[int]
    depth: int


def lift(leaf: Value) -> Value:
    """A Python number as the array that a transform makes of it."""
    return known(leaf) if isinstance(leaf, int | float) else leaf


def trace(run: Run, body: Callable[[Value], Value], inputs: Value, step: Step, threads_state: bool = False) -> Trace:
    """Run `body` on copies of the dynamic leaves of `inputs`. Whatever else it reads is a constant of the trace."""

    def copy(leaf: Value) -> Value:
        is_import = isinstance(leaf, StandIn) and leaf.library
        return bind(run, identity, lift(leaf)) if isinstance(lift(leaf), Dynamic) and not is_import else leaf

    outer, threading, depth = run.tape, run.threading, len(run.path)
    tape = run.tape = [] if outer is None else outer
    run.threading = (*threading, threads_state)
    for stream in streams_in(run, inputs):
        stream.is_input = True
    try:
        inputs = map_leaves(copy, inputs)
        start = len(tape)
        with run.inside(step):
            # The body gets its own containers, so that what it stores in them is not taken for an input.
            outputs = body(unshared(inputs))
        needed = _needed(run, tape[start:], outputs)
        dropped = {id(equation.result) for equation in tape[start:]} - {id(equation.result) for equation in needed}
        return Trace(inputs, outputs, needed, dropped, depth)
    finally:
        run.tape, run.threading = outer, threading


def _is_followed(run: Run, leaf: Value) -> bool:
    """Whether a value is worth replaying: a key, or something that was not lost in code that is not run."""
    leaf = first_element(leaf)
    return run.is_key(leaf) or (isinstance(leaf, StandIn) and not leaf.guessed)


def _needed(run: Run, equations: list[Equation], outputs: Value) -> list[Equation]:
    """The equations that bear on keys or on the sites. Most of a real trace only computes."""
    wanted = {id(leaf) for leaf in leaves(outputs) if _is_followed(run, leaf)}
    kept = []
    for equation in reversed(equations):
        is_wanted = isinstance(equation.result, Dynamic) and id(equation.result) in wanted
        if not is_wanted and not equation.effect:
            continue
        operands = [leaf for leaf in leaves(equation.operands) if isinstance(leaf, Dynamic)]
        is_state = equation.operation in STATE_OPERATIONS
        if not is_wanted and not is_state and not _is_watched(run, equation, operands):
            continue
        if equation.effect and not is_state and not isinstance(first_element(equation.result), KeyValue):
            # The data that goes into a draw or an unseen callee changes no key.
            operands = [leaf for leaf in operands if _is_followed(run, leaf)]
        wanted.update(map(id, operands), (id(selector) for selector, _ in equation.guards))
        kept.append(equation)
    return kept[::-1]


def _is_watched(run: Run, equation: Equation, operands: list[Value]) -> bool:
    if touches(equation.path[-1:], run.claim.primary):
        return True
    has_key = any(run.is_key(first_element(leaf)) for leaf in operands)
    # An equation without a result stores its operands or records them.
    return has_key and (
        equation.result is None or run.scenario.follows_keys or touches(equation.path, *run.claim.sites)
    )


def matters(run: Run, traced: Trace) -> bool:
    """Whether a replay could change a key or reach a site."""
    has_key = any(run.is_key(first_element(leaf)) for leaf in leaves(traced.outputs))
    return has_key or any(equation.effect for equation in traced.equations)


def replay(run: Run, traced: Trace, inputs: Value, step: Step) -> Value:
    """The outputs for other inputs. Only operations whose operands change, and effects, are done again."""
    changed: dict[int, Value] = {}
    _pair(run, traced.inputs, inputs, changed)

    def current(leaf: Value) -> Value:
        return changed.get(id(leaf), leaf)

    path, guards = run.path, run.guards
    try:
        for equation in traced.equations:
            operands = [current(o) if isinstance(o, Dynamic) else map_leaves(current, o) for o in equation.operands]
            run.guards = tuple((current(selector), taken) for selector, taken in equation.guards)
            if any(isinstance(plain(selector), int) and plain(selector) != taken for selector, taken in run.guards):
                run.gaps.append("a `lax.cond` takes another branch in a later pass or lane")
                result = run.fresh("the other branch")
            elif equation.effect or any(new is not old for new, old in zip(operands, equation.operands, strict=True)):
                run.tick()
                run.path = (*equation.path[: traced.depth], step, *equation.path[traced.depth + 1 :])
                result = bind(run, equation.operation, *operands, effect=equation.effect)
            else:
                continue
            if isinstance(equation.result, Dynamic):
                changed[id(equation.result)] = result
    finally:
        run.path, run.guards = path, guards
    for leaf in leaves(traced.outputs):
        if isinstance(leaf, Dynamic) and id(leaf) in traced.dropped:
            changed[id(leaf)] = bind(run, _computed, effect=True)
    return map_leaves(current, traced.outputs)


def _computed(run: Run) -> StandIn:
    return run.fresh("a computed value")


def _pair(run: Run, old: Value, new: Value, changed: dict[int, Value], depth: int = 6) -> None:
    """Match each traced input with what takes its place, which may be a record where it was a stand-in."""
    if isinstance(old, Dynamic):
        changed[id(old)] = lift(new)
    elif depth and old is not new:
        for name, child in (branches(old) or {}).items():
            if name is REST:
                part = new
            elif any(isinstance(leaf, Dynamic) for leaf in leaves(child)):
                part = attribute(run, new, name) if isinstance(old, Instance) else item(run, new, name)
            else:
                continue
            _pair(run, child, part, changed, depth - 1)
