"""Tracing once: a function's Python runs one time, and its tape is replayed for every other lane, pass or call."""

from collections.abc import Callable
from dataclasses import dataclass

from keylint_runtime.executor.attributes import attribute
from keylint_runtime.executor.elements import item
from keylint_runtime.executor.events import Step, touches
from keylint_runtime.executor.objects import Instance
from keylint_runtime.executor.run import Equation, Run
from keylint_runtime.executor.tape import bind, identity
from keylint_runtime.executor.trees import REST, branches, leaves, map_leaves, rebuild
from keylint_runtime.executor.values import Dynamic, KeyValue, StandIn, Value, first_element, known, plain


@dataclass(frozen=True)
class Trace:
    """`depth` is where the lane, pass or call stands in each equation's path."""

    inputs: Value
    outputs: Value
    equations: list[Equation]
    depth: int


def lift(leaf: Value) -> Value:
    """A Python number as the array that a transform makes of it."""
    return known(leaf) if isinstance(leaf, int | float) else leaf


def trace(run: Run, body: Callable[[Value], Value], inputs: Value, step: Step, threads_state: bool = False) -> Trace:
    """Run `body` on copies of the dynamic leaves of `inputs`. Whatever else it reads is a constant of the trace."""

    def copy(leaf: Value) -> Value:
        is_import = isinstance(leaf, StandIn) and leaf.library
        return bind(run, identity, lift(leaf)) if isinstance(lift(leaf), Dynamic) and not is_import else leaf

    outer, threading, depth = run.tape, run.threads_state, len(run.path)
    tape = run.tape = [] if outer is None else outer
    run.threads_state = threads_state
    try:
        inputs = map_leaves(copy, inputs)
        start = len(tape)
        with run.inside(step):
            # The body gets its own containers, so that what it stores in them is not taken for an input.
            outputs = body(_unshared(inputs))
        return Trace(inputs, outputs, tape[start:], depth)
    finally:
        run.tape, run.threads_state = outer, threading


def _unshared(tree: Value, depth: int = 6) -> Value:
    children = branches(tree) if depth else None
    if children is None or not any(isinstance(leaf, Dynamic) for leaf in leaves(tree, depth)):
        return tree
    return rebuild(tree, {name: _unshared(child, depth - 1) for name, child in children.items()})


def matters(run: Run, traced: Trace) -> bool:
    """Whether a replay could change a key or reach a site. Most traces in real code only compute."""
    values = (*leaves(traced.outputs), *(equation.result for equation in traced.equations))
    if any(isinstance(first_element(v), KeyValue) or getattr(v, "token", None) in run.keys for v in values):
        return True
    return any(equation.effect and touches(equation.path, *run.claim.sites) for equation in traced.equations)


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
    return map_leaves(current, traced.outputs)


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
