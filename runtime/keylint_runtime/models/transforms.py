"""`jit`, and the transforms that call a function once."""

import ast
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from keylint.knowledge.entry import Effect, Entry
from keylint_runtime.executor.calls import call
from keylint_runtime.executor.captures import kept_trace
from keylint_runtime.executor.elements import item, some_elements
from keylint_runtime.executor.events import Step, StepKind, touches
from keylint_runtime.executor.objects import (
    RECORD,
    Instance,
    Partial,
    Transformed,
    holds_site,
    name_of,
    open_parameters,
    underlying,
)
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.stateful import boundary, streams_in
from keylint_runtime.executor.tape import bind, copy_of, pure
from keylint_runtime.executor.tracing import replay, trace
from keylint_runtime.executor.trees import leaves, map_leaves, unshared
from keylint_runtime.executor.values import Dynamic, StandIn, Value, plain
from keylint_runtime.models.rows import Effects, Row

Apply = Callable[[list[Value], dict[str, Value]], Value]
WRAPPERS = frozenset(
    {Effect.JIT, Effect.VMAP, Effect.SHARD_MAP, Effect.TRACE, Effect.AXES_SCAN}
    | {Effect.GRAD, Effect.TRANSPARENT, Effect.CHECKPOINT}
)


def transformed(run: Run, function: Value, apply: Apply) -> Transformed:
    """The wrapper, noted so that it is called in the end if the snippet only makes it."""
    wrapper = Transformed(function, apply)
    if not run.aside and (holds_site(run, function) or touches(run.path[-1:], *run.claim.sites)):
        run.uncalled.append(wrapper)
    return wrapper


def repetitions(run: Run, origin: tuple[Step, ...], kind: StepKind) -> Step:
    """The first lane, pass or call of a transform that was made at the end of the path `origin`."""
    if origin or run.path:
        return replace((origin or run.path)[-1], serial=run.serial(), kind=kind, index=0)
    return Step(run.project.add(run.claim.documents[0]), 0, 0, run.serial(), kind)


def as_tuple(option: Value) -> tuple[Value, ...]:
    return tuple(option) if isinstance(option, tuple | list | set) else () if option is None else (option,)


def call_across(run: Run, function: Value, args: list[Value], kwargs: dict[str, Value], threads_state: bool) -> Value:
    """Call a function under a transform that needs no replay."""
    with boundary(run, [args, kwargs], threads_state) as results:
        results.append(call(run, function, args, kwargs))
    return results[0]


def _jit(
    run: Run,
    row: Row,
    function: Value,
    static_argnums: Value = None,
    static_argnames: Value = None,
    out_shardings: Value = None,
) -> Value:
    origin, threads_state = run.path, row.entry.threads_state

    def apply(args: list[Value], kwargs: dict[str, Value]) -> Value:
        if out_shardings is not None:
            bind(run, _stitch, args, kwargs, effect=True)
        static = _static(function, len(args), static_argnums, static_argnames)
        given: dict[Value, Value] = dict([*enumerate(args), *kwargs.items()])
        inputs = {name: value for name, value in given.items() if name not in static}

        def body(traced: dict[Value, Value]) -> Value:
            merged = given | traced
            with kept_trace(run, function, [value for name, value in given.items() if name in static]):
                return call(run, function, [merged[i] for i in range(len(args))], {n: merged[n] for n in kwargs})

        # One call cannot tell a jitted function from a plain one, and an outer trace repeats an inner one.
        has_state = run.claim.kind != "frozen host value" and streams_in(run, [args, kwargs])
        if not run.scenario.twice or run.tape is not None or run.aside or has_state:
            with boundary(run, [args, kwargs], threads_state) as results:
                results.append(body(inputs if threads_state else _own_copy(run, inputs)))
            return results[0]
        step = repetitions(run, origin, "traced call")
        if repeated := underlying(function):
            run.repeated[step.serial] = repeated.node
        first = trace(run, body, inputs, step, threads_state)
        replay(run, first, map_leaves(partial(_another, run), first.inputs), replace(step, index=1))
        return first.outputs

    return transformed(run, function, apply)


def _own_copy(run: Run, inputs: Value) -> Value:
    """What the function stores in its arguments does not reach its caller."""
    return map_leaves(partial(copy_of, run), unshared(inputs))


def _jit_partial(run: Run, row: Row, function: Value, rest: list[Value]) -> Value:
    return Partial(_jit(run, Row(row.name, Entry(Effect.JIT, threads_state=True)), function), tuple(rest))


def _static(function: Value, count: int, argnums: Value, argnames: Value) -> set[Value]:
    names = [parameter.arg for parameter in open_parameters(function)]
    numbers = [plain(number) for number in as_tuple(argnums)]
    static: set[Value] = {number % count for number in numbers if isinstance(number, int) and count}
    static |= {name for name in as_tuple(argnames) if isinstance(name, str)}
    return static | {either for pair in enumerate(names) if static & set(pair) for either in pair}


def _another(run: Run, leaf: Value) -> Value:
    if not isinstance(leaf, Dynamic):
        return leaf
    return run.fresh(leaf.name if isinstance(leaf, StandIn) else "an argument", guessed=False)


def _stitch(run: Run, *arguments: Value) -> None:
    run.record("global", "jit", *leaves(arguments))


def _gradient(run: Run, row: Row, function: Value, has_aux: Value = False, errors: Value = None) -> Value:
    def apply(args: list[Value], kwargs: dict[str, Value]) -> Value:
        # Of the libraries' gradients, only those of NNX copy its state back.
        value = call_across(run, function, args, kwargs, row.name.startswith("flax.nnx."))
        if row.function == "checkify":
            return run.fresh("an error"), value
        gradient = pure(run, "a gradient", value, [leaf for leaf in leaves(args) if isinstance(leaf, Dynamic)])
        if "value" in row.function:
            return value, gradient
        return (gradient, item(run, value, 1)) if has_aux is True else gradient

    return transformed(run, function, apply)


def _dry_run(run: Run, function: Value, rest: list[Value], options: dict[str, Value]) -> Value:
    """Nothing is drawn. The result is unknown, but it is not None."""
    run.uncalled = [callee for callee in run.uncalled if callee is not function]
    return Instance(RECORD, {}, run.fresh("a shape"))


def with_cached_trace(run: Run, function: Value) -> Value:
    """JAX keeps the trace of a function for as long as that lives, and with it what Python's randomness gave."""
    defined = underlying(function)
    if run.claim.kind != "frozen host value":
        return Transformed(function, partial(_call_kept, run, function))
    if defined and isinstance(defined.scope.node, ast.Module | ast.ClassDef) and defined.name != "lambda":
        return _jit(run, Row("jax.jit", Entry(Effect.JIT)), function)
    run.unmodelled.append(f"JAX may keep its trace of `{name_of(function)}` for a later call")
    return function


def _call_kept(run: Run, function: Value, args: list[Value], kwargs: dict[str, Value]) -> Value:
    with kept_trace(run, function):
        return call(run, function, *_own_copy(run, (args, kwargs)))


def _checkpoint(run: Run, function: Value, options: dict[str, Value]) -> Value:
    return Transformed(function, partial(call_across, run, with_cached_trace(run, function), threads_state=False))


def _transparent(run: Run, function: Value, rest: list[Value]) -> Value:
    return function


def _linearise(run: Run, function: Value, rest: list[Value], has_aux: Value = False) -> Value:
    value = call(run, function, rest)
    pullback = pure(run, "a pullback", value)
    return (item(run, value, 0), pullback, item(run, value, 1)) if has_aux is True else (value, pullback)


def _jvp(run: Run, function: Value, primals: Value, rest: list[Value], tangents: Value = None) -> Value:
    value = call(run, function, list(some_elements(run, primals)))
    return value, pure(run, "a tangent", value)


def _forward_and_backward(run: Run, function: Value, rest: list[Value]) -> Value:
    return transformed(run, function, lambda args, _: _linearise(run, function, args)), run.fresh("a pullback")


EFFECTS: Effects = {
    Effect.JIT: _jit,
    Effect.JIT_PARTIAL: _jit_partial,
    Effect.GRAD: _gradient,
    Effect.TRANSPARENT: _transparent,
    Effect.CHECKPOINT: _checkpoint,
    Effect.CALL: _linearise,
    Effect.JVP: _jvp,
    Effect.FORWARD_AND_BACKWARD: _forward_and_backward,
    Effect.DRY_RUN: _dry_run,
}
