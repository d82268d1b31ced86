"""`jit`, and the transforms that call a function once."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from keylint_runtime.executor.calls import call
from keylint_runtime.executor.elements import item, some_elements
from keylint_runtime.executor.events import Step, StepKind, touches
from keylint_runtime.executor.objects import RECORD, Instance, Partial, Transformed, holds_site, open_parameters
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.streams import boundary, streams_in
from keylint_runtime.executor.tape import bind, pure
from keylint_runtime.executor.tracing import replay, trace
from keylint_runtime.executor.trees import leaves, map_leaves
from keylint_runtime.executor.values import Dynamic, StandIn, Value, plain
from keylint_runtime.models.table import Model, Models, under

Apply = Callable[[list[Value], dict[str, Value]], Value]
_GRADIENTS = "grad jacfwd jacrev jacobian hessian"
_FILTERED_GRADIENTS = "filter_grad filter_jacfwd filter_jacrev filter_hessian"


def transformed(run: Run, function: Value, apply: Apply) -> Transformed:
    """The wrapper, noted so that it is called in the end if the snippet only makes it."""
    wrapper = Transformed(function, apply)
    if not run.aside and (holds_site(run, function) or touches(run.path[-1:], *run.claim.sites)):
        run.uncalled.append(wrapper)
    return wrapper


def decorator(model: Model) -> Model:
    """A transform that also takes its options first and its function later."""

    def either(run: Run, *args: Value, **options: Value) -> Value:
        for name in ("fun", "f"):
            if name in options:
                args = (options.pop(name), *args)
        if args:
            return model(run, *args, **options)
        return Partial(Transformed(None, lambda later, more: either(run, *later, **options, **more)), ())

    return either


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


def _jit(threads_state: bool, run: Run, function: Value, *_: Value, **options: Value) -> Value:
    origin = run.path

    def apply(args: list[Value], kwargs: dict[str, Value]) -> Value:
        if options.get("out_shardings") is not None:
            bind(run, _stitch, args, kwargs, effect=True)
        # One call cannot tell a jitted function from a plain one, and an outer trace repeats an inner one.
        if not run.scenario.twice or run.tape is not None or run.aside or streams_in(run, [args, kwargs]):
            return call_across(run, function, args, kwargs, threads_state)
        static = _static(function, len(args), options)
        given: dict[Value, Value] = dict([*enumerate(args), *kwargs.items()])
        inputs = {name: value for name, value in given.items() if name not in static}

        def body(traced: dict[Value, Value]) -> Value:
            merged = given | traced
            return call(run, function, [merged[i] for i in range(len(args))], {name: merged[name] for name in kwargs})

        step = repetitions(run, origin, "traced call")
        first = trace(run, body, inputs, step, threads_state)
        replay(run, first, map_leaves(partial(_another, run), first.inputs), replace(step, index=1))
        return first.outputs

    return transformed(run, function, apply)


def _jit_partial(run: Run, function: Value = None, *args: Value, **_: Value) -> Value:
    return Partial(_jit(True, run, function), args)


def _static(function: Value, count: int, options: dict[str, Value]) -> set[Value]:
    names = [parameter.arg for parameter in open_parameters(function)]
    numbers = [plain(number) for number in as_tuple(options.get("static_argnums"))]
    static: set[Value] = {number % count for number in numbers if isinstance(number, int) and count}
    static |= {name for name in as_tuple(options.get("static_argnames")) if isinstance(name, str)}
    return static | {either for pair in enumerate(names) if static & set(pair) for either in pair}


def _another(run: Run, leaf: Value) -> Value:
    if not isinstance(leaf, Dynamic):
        return leaf
    return run.fresh(leaf.name if isinstance(leaf, StandIn) else "an argument", guessed=False)


def _stitch(run: Run, *arguments: Value) -> None:
    run.record("global", "jit", *leaves(arguments))


def _gradient(
    with_value: bool, threads_state: bool, run: Run, function: Value, *more: Value, **options: Value
) -> Value:
    has_aux = options.get("has_aux", more[1] if len(more) > 1 else False)

    def apply(args: list[Value], kwargs: dict[str, Value]) -> Value:
        value = call_across(run, function, args, kwargs, threads_state)
        gradient = pure(run, "a gradient", value, args)
        if with_value:
            return value, gradient
        return (gradient, item(run, value, 1)) if has_aux is True else gradient

    return transformed(run, function, apply)


def _checkify(run: Run, function: Value, *_: Value, **__: Value) -> Value:
    return transformed(run, function, lambda args, kwargs: (run.fresh("an error"), call(run, function, args, kwargs)))


def _dry_run(run: Run, function: Value = None, *_: Value, **__: Value) -> Value:
    """Nothing is drawn. The result is unknown, but it is not None."""
    run.uncalled = [callee for callee in run.uncalled if callee is not function]
    return Instance(RECORD, {}, run.fresh("a shape"))


def _checkpoint(run: Run, function: Value, *_: Value, **__: Value) -> Value:
    if run.claim.kind == "frozen host value":
        return _jit(False, run, function)  # its trace is kept for later calls
    return Transformed(function, partial(call_across, run, function, threads_state=False))


def _transparent(run: Run, function: Value, *_: Value, **__: Value) -> Value:
    return function


def _linearise(run: Run, function: Value = None, *args: Value, **options: Value) -> Value:
    value = call(run, function, list(args))
    pullback = pure(run, "a pullback", value)
    return (item(run, value, 0), pullback, item(run, value, 1)) if options.get("has_aux") is True else (value, pullback)


def _jvp(run: Run, function: Value = None, primals: Value = (), *_: Value, **__: Value) -> Value:
    value = call(run, function, list(some_elements(run, primals)))
    return value, pure(run, "a tangent", value)


def _forward_and_backward(run: Run, function: Value = None, *_: Value, **__: Value) -> Value:
    return transformed(run, function, lambda args, _: _linearise(run, function, *args)), run.fresh("a pullback")


MODELS: Models = {
    **under("jax flax.nnx", "jvp", _jvp),
    "equinox.filter_jvp": _jvp,
    "jax.fwd_and_bwd": _forward_and_backward,
    "flax.nnx.vjp": _linearise,
    "flax.nnx.jit_partial": _jit_partial,
    "flax.linen.jit": decorator(_checkpoint),
    **under("jax jax.experimental.pjit", "jit pjit", decorator(partial(_jit, False))),
    "equinox.filter_jit": decorator(partial(_jit, False)),
    **under("flax.nnx haiku", "jit", decorator(partial(_jit, True))),
    **under("jax haiku", _GRADIENTS, decorator(partial(_gradient, False, False))),
    **under("flax.nnx", _GRADIENTS, decorator(partial(_gradient, False, True))),
    **under("jax haiku", "value_and_grad", decorator(partial(_gradient, True, False))),
    "flax.nnx.value_and_grad": decorator(partial(_gradient, True, True)),
    **under("equinox", _FILTERED_GRADIENTS, decorator(partial(_gradient, False, False))),
    **under("jax.experimental.checkify flax.nnx", "checkify", decorator(_checkify)),
    "equinox.filter_value_and_grad": decorator(partial(_gradient, True, False)),
    **under("jax flax.nnx haiku", "named_call custom_jvp custom_vjp", decorator(_transparent)),
    **under("jax jax.ad_checkpoint", "checkpoint remat", decorator(_checkpoint)),
    **under("equinox", "filter_checkpoint filter_custom_jvp filter_custom_vjp", decorator(_transparent)),
    **under("flax.linen flax.nnx haiku", "checkpoint remat", decorator(_transparent)),
    **under("flax.linen", "compact nowrap with_partitioning with_logical_partitioning", _transparent),
    **under("flax.nnx", "with_partitioning with_metadata split_rngs", decorator(_transparent)),
    **under("chex equinox.debug", "assert_max_traces", decorator(_transparent)),
    "chex.chexify": decorator(_transparent),
    **under("jax", "vjp linearize", _linearise),
    "equinox.filter_vjp": _linearise,
    **under("jax flax.nnx haiku", "eval_shape", _dry_run),
    "equinox.filter_eval_shape": _dry_run,
}
