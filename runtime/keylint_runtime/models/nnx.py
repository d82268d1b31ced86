"""The modules of Flax NNX: the layers that draw, their mode, and the state that is split off and merged again."""

from dataclasses import dataclass, replace
from functools import partial

from keylint.knowledge.entry import Effect
from keylint.knowledge.flax import DROPOUT_STREAM, PARAMETER_STREAM, PLAIN_VARIABLES
from keylint_runtime.executor.calls import call
from keylint_runtime.executor.objects import RECORD, Instance, Partial, Transformed
from keylint_runtime.executor.operators import truth
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.scopes import MISSING
from keylint_runtime.executor.stateful import (
    LAYER,
    Rngs,
    Stream,
    copied,
    forget,
    layers_in,
    streams_in,
    transforms_around,
)
from keylint_runtime.executor.tape import copy_of, pure
from keylint_runtime.executor.trees import branches, rebuild
from keylint_runtime.executor.unseen import call_unseen
from keylint_runtime.executor.values import StandIn, Value, library, plain
from keylint_runtime.models.jax_random import draw
from keylint_runtime.models.rngs import fork, named, next_key
from keylint_runtime.models.rows import Effects, Models, Row


@dataclass(frozen=True, eq=False)
class Layout:
    """A graph definition, by the module that it was taken from."""

    module: Value


def _key_from(run: Run, source: Value, name: str) -> Value:
    if isinstance(source, Rngs):
        source = named(run, source, name)
    return next_key(run, source) if isinstance(source, Stream) else source


def _layer(run: Run, row: Row, rest: list[Value], options: dict[str, Value], rate: Value = None) -> Value:
    rngs = options.get("rngs")
    if row.entry.dropout and rate is not None:
        if row.entry.initialises:
            call_unseen(run, library(row.name), [], {"rngs": rngs})
        return _dropout(run, rate, rngs, options)
    if not (row.entry.initialises and isinstance(rngs, Rngs)) or any(option.endswith("_init") for option in options):
        return MISSING
    weights = draw(run, "initializer", _key_from(run, rngs, PARAMETER_STREAM))
    # It takes further keys for its bias, and for any other weights.
    for stream in streams_in(run, named(run, rngs, PARAMETER_STREAM)):
        stream.count += options.get("use_bias", True) is True
        if row.function != "Linear" or not isinstance(options.get("use_bias", True), bool):
            forget(run, stream)
    return pure(run, f"{row.name}()", weights)


def _dropout(run: Run, rate: Value, rngs: Value, options: dict[str, Value]) -> Value:
    name = options.get("rng_collection", DROPOUT_STREAM)
    source = named(run, rngs, name) if isinstance(rngs, Rngs) else rngs
    own = fork(run, source) if isinstance(source, Stream) else None if source is None else run.fresh("a stream")
    layer = Instance(LAYER, {"deterministic": options.get("deterministic", False), "rngs": own})
    run.has_streams = True

    def apply(args: list[Value], kwargs: dict[str, Value]) -> Value:
        held, *inputs = args
        flag, given = (held.fields[n] if kwargs.get(n) is None else kwargs[n] for n in ("deterministic", "rngs"))
        if plain(rate) == 0 or (flag is not None and truth(run, flag, False)):
            return next(iter(inputs), None)
        if isinstance(given, StandIn) and not run.is_key(given):
            return call_unseen(run, library("flax.nnx.Dropout()"), inputs, {"rngs": given})
        mask = draw(run, "bernoulli", _key_from(run, given, name), pure(run, "a rate", rate))
        return pure(run, "Dropout()", inputs, mask)

    return Partial(Transformed(library("flax.nnx.Dropout()"), apply), (layer,))


def _sequential(run: Run, row: Row, rest: list[Value], layers: Value = None) -> Value:
    if layers is not None:
        return MISSING  # Equinox's, which splits its key among the layers

    def apply(args: list[Value], kwargs: dict[str, Value]) -> Value:
        held, *inputs = args
        for layer in held:
            inputs = [call(run, layer, inputs, kwargs if layers_in(layer) else {})]
        return next(iter(inputs), None)

    return Partial(Transformed(library(f"{row.name}()"), apply), (rest,))


def _set_mode(default: Value, run: Run, module: Value, *_: Value, **settings: Value) -> None:
    flag = settings.get("deterministic", default)
    for layer in layers_in(module) if flag is not None else ():
        layer.fields["deterministic"] = flag


def _copy(value: Value, *, is_deep: bool, depth: int = 8) -> Value:
    """A module with settings of its own. Only a deep copy has its own streams too."""
    if depth and isinstance(value, Stream | Rngs):
        return copied(value, is_deep)
    inner = partial(_copy, is_deep=is_deep, depth=depth - 1)
    if depth and isinstance(value, Partial):
        return replace(value, args=tuple(map(inner, value.args)))
    if depth and isinstance(value, Instance):
        return replace(value, fields={name: inner(field) for name, field in value.fields.items()})
    children = branches(value) if depth else None
    return value if children is None else rebuild(value, {name: inner(child) for name, child in children.items()})


def _own_copy(run: Run, module: Value, is_deep: bool) -> Value:
    """A deep copy of a stream that a transform captured is that transform's to advance."""
    result = _copy(module, is_deep=is_deep)
    for stream in streams_in(run, result) if is_deep else ():
        stream.home = stream.home if stream.is_input else transforms_around(run)
    return result


def _clone(run: Run, row: Row, value: Value, variables: Value = True) -> Value:
    if isinstance(value, StandIn):
        return copy_of(run, value)
    if row.name == "copy.copy":
        return _copy(value, is_deep=False, depth=1)
    return _own_copy(run, value, truth(run, variables))


def _view(run: Run, rest: list[Value], options: dict[str, Value]) -> Value:
    viewed = _copy(next(iter(rest), None), is_deep=False)
    _set_mode(None, run, viewed, **options)
    return viewed


def _takes_streams(chosen: Value) -> bool | None:
    """Whether a filter takes the state of all streams, or of none. None if it may take a part."""
    name = chosen.name.rpartition(".")[2] if isinstance(chosen, StandIn) and chosen.library else ""
    return True if chosen is ... or name == "RngState" else False if name in PLAIN_VARIABLES else None


def _states(run: Run, node: Value, filters: list[Value]) -> list[Value]:
    """A state shares its variables with the module."""
    left, states = streams_in(run, node), []
    for chosen in filters or (...,):
        takes_all = _takes_streams(chosen)
        for stream in left if takes_all is None else ():
            forget(run, stream)
        rest = run.fresh("a state")
        fields: dict[str, Value] = {f"stream {i}": stream for i, stream in enumerate(left if takes_all else ())}
        states.append(Instance(RECORD, fields, rest) if fields else rest)
        left = [] if takes_all else left
    return states


def _split(run: Run, row: Row, rest: list[Value]) -> Value:
    node, *filters = rest or [None]
    layout = Layout(_copy(node, is_deep=False))
    if row.function == "graphdef":
        return layout
    if row.function != "state":
        return (layout, *_states(run, node, filters)) if streams_in(run, node) or layers_in(node) else MISSING
    states = _states(run, node, filters)
    return states[0] if len(states) == 1 else tuple(states)


def _merge(run: Run, rest: list[Value], copy: Value = False) -> Value:
    if not rest or not isinstance(rest[0], Layout):
        return MISSING
    _update(run, rest[0].module, *rest[1:], is_whole=True)
    return _own_copy(run, rest[0].module, truth(run, copy))


def _update(run: Run, node: Value = None, *states: Value, is_whole: bool = False) -> None:
    """One object stands for a stream in the module and in its state, so any other state leaves it unknown."""
    given = streams_in(run, states)
    is_foreign = is_whole or given or any(not (isinstance(s, StandIn) and s.name == "a state") for s in states)
    for stream in streams_in(run, node):
        if is_foreign and stream not in given:
            forget(run, stream)


def _with_state(run: Run, row: Row, function: Value) -> Value:
    """A class of Equinox, or the parts of a module of NNX, as a function that gives a state beside its result."""
    is_split = row.name.startswith("flax.")
    if is_split and not (isinstance(function, tuple) and function and isinstance(function[0], Layout)):
        return MISSING

    def apply(args: list[Value], kwargs: dict[str, Value]) -> Value:
        callee = _merge(run, list(function), copy=True) if is_split else function
        return call(run, callee, args, kwargs), _split(run, row, [callee]) if is_split else run.fresh("a state")

    return Transformed(function, apply)


def _state_axes(run: Run, value: Value) -> Value:
    """The axis of the streams stands for all, since that of the weights changes no key."""
    for chosen, axis in value.items() if isinstance(value, dict) else ():
        if _takes_streams(chosen) is not False:
            return axis if _takes_streams(chosen) and isinstance(axis, int | None) else MISSING
    return MISSING


EFFECTS: Effects = {
    Effect.STATE_AXES: _state_axes,
    Effect.WITH_STATE: _with_state,
    Effect.LAYER: _layer,
    Effect.SEQUENTIAL: _sequential,
    Effect.VIEW: _view,
    Effect.COPY: _clone,
    Effect.SPLIT_STATE: _split,
    Effect.MERGE_STATE: _merge,
    Effect.UPDATE_STATE: lambda run, rest: _update(run, *rest),
}
MODELS: Models = {
    "flax.nnx.List": lambda run, items=(): call(run, list, [items]),
    "flax.nnx.Dict": lambda run, *items, **named: call(run, dict, list(items), named),
    "flax.nnx.Module.train": partial(_set_mode, False),
    "flax.nnx.Module.eval": partial(_set_mode, True),
    "flax.nnx.Module.set_attributes": partial(_set_mode, None),
}
