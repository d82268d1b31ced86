"""The modules of Flax NNX: the layers that draw, their mode, and the state that is split off and merged again."""

from dataclasses import dataclass, replace
from functools import partial

from keylint_runtime.executor.calls import call
from keylint_runtime.executor.objects import RECORD, Instance, Partial, Transformed
from keylint_runtime.executor.operators import truth
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.streams import LAYER, Rngs, Stream, copied, layers_in, streams_in
from keylint_runtime.executor.tape import pure
from keylint_runtime.executor.trees import branches, rebuild
from keylint_runtime.executor.unseen import call_unseen
from keylint_runtime.executor.values import StandIn, Value, library, plain
from keylint_runtime.models.streams import fork, named, next_key
from keylint_runtime.models.table import Models, under

_PLAIN_VARIABLES = ("Param", "LoRAParam", "BatchStat", "Cache", "Intermediate", "Perturbation", "OptState")


@dataclass(frozen=True, eq=False)
class Layout:
    """A graph definition, by the module that it was taken from."""

    module: Value


def _key_from(run: Run, source: Value, name: str) -> Value:
    if isinstance(source, Rngs):
        source = named(run, source, name)
    return next_key(run, source) if isinstance(source, Stream) else source


def _with_weights(name: str, run: Run, *args: Value, rngs: Value = None, **options: Value) -> Value:
    if not isinstance(rngs, Rngs) or any(option.endswith("_init") for option in options):
        return call_unseen(run, library(f"flax.nnx.{name}"), list(args), options | {"rngs": rngs})
    weights = call(run, library("jax.random.initializer"), [_key_from(run, rngs, "params")])
    # It takes further keys for its bias, and for any other weights.
    for stream in streams_in(run, named(run, rngs, "params")):
        stream.lost = name != "Linear" or not isinstance(options.get("use_bias", True), bool)
        stream.count += options.get("use_bias", True) is True
    return pure(run, f"flax.nnx.{name}()", weights)


def _dropout(run: Run, rate: Value = None, *, rngs: Value = None, **options: Value) -> Value:
    name = options.get("rng_collection", "dropout")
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
        mask = call(run, library("jax.random.bernoulli"), [_key_from(run, given, name), pure(run, "a rate", rate)])
        return pure(run, "Dropout()", inputs, mask)

    return Partial(Transformed(library("flax.nnx.Dropout()"), apply), (layer,))


def _sequential(run: Run, *layers: Value) -> Value:
    def apply(args: list[Value], kwargs: dict[str, Value]) -> Value:
        held, *inputs = args
        for layer in held:
            inputs = [call(run, layer, inputs, kwargs if layers_in(layer) else {})]
        return next(iter(inputs), None)

    return Partial(Transformed(library("flax.nnx.Sequential()"), apply), (list(layers),))


def _set_mode(default: Value, run: Run, module: Value, *_: Value, **settings: Value) -> None:
    flag = settings.get("deterministic", default)
    for layer in layers_in(module) if flag is not None else ():
        layer.fields["deterministic"] = flag


def _copy(value: Value, *, is_deep: bool, depth: int = 8) -> Value:
    """A module with settings of its own. Only a deep copy has its own streams too."""
    if isinstance(value, Stream | Rngs):
        return copied(value, is_deep)
    inner = partial(_copy, is_deep=is_deep, depth=depth - 1)
    if depth and isinstance(value, Partial):
        return replace(value, args=tuple(map(inner, value.args)))
    if depth and isinstance(value, Instance):
        return replace(value, fields={name: inner(field) for name, field in value.fields.items()})
    children = branches(value) if depth else None
    return value if children is None else rebuild(value, {name: inner(child) for name, child in children.items()})


def _clone(run: Run, node: Value = None, *_: Value, **__: Value) -> Value:
    return _copy(node, is_deep=True)


def _view(run: Run, node: Value = None, **settings: Value) -> Value:
    viewed = _copy(node, is_deep=False)
    _set_mode(None, run, viewed, **settings)
    return viewed


def _states(run: Run, node: Value, filters: tuple[Value, ...]) -> list[Value]:
    """A state shares its variables with the module."""
    left, states = streams_in(run, node), []
    for chosen in filters or (...,):
        name = chosen.name.rpartition(".")[2] if isinstance(chosen, StandIn) and chosen.library else ""
        takes_all = chosen is ... or name == "RngState"
        for stream in left if not takes_all and name not in _PLAIN_VARIABLES else ():
            stream.lost = True
        rest = run.fresh("a state")
        fields: dict[str, Value] = {f"stream {i}": stream for i, stream in enumerate(left if takes_all else ())}
        states.append(Instance(RECORD, fields, rest) if fields else rest)
        left = [] if takes_all else left
    return states


def _split(run: Run, node: Value = None, *filters: Value, **_: Value) -> Value:
    if not streams_in(run, node) and not layers_in(node):
        return call_unseen(run, library("flax.nnx.split"), [node, *filters], {})
    return Layout(_copy(node, is_deep=False)), *_states(run, node, filters)


def _state(run: Run, node: Value = None, *filters: Value, **_: Value) -> Value:
    states = _states(run, node, filters)
    return states[0] if len(states) == 1 else tuple(states)


def _merge(run: Run, layout: Value = None, *states: Value, **options: Value) -> Value:
    if not isinstance(layout, Layout):
        return call_unseen(run, library("flax.nnx.merge"), [layout, *states], options)
    _update(run, layout.module, *states, is_whole=True)
    return _copy(layout.module, is_deep=options.get("copy") is True)


def _update(run: Run, node: Value = None, *states: Value, is_whole: bool = False, **_: Value) -> None:
    """One object stands for a stream in the module and in its state, so any other state leaves it unknown."""
    given = streams_in(run, states)
    is_foreign = is_whole or given or any(not (isinstance(s, StandIn) and s.name == "a state") for s in states)
    for stream in streams_in(run, node):
        stream.lost |= bool(is_foreign) and stream not in given


def _container(kind: type, run: Run, items: Value = (), **named_items: Value) -> Value:
    if isinstance(items, list | tuple | dict):
        return kind(items, **named_items)
    return call(run, kind, [items], named_items)


MODELS: Models = {
    **{
        f"flax.nnx.{name}": partial(_with_weights, name)
        for name in ["Linear", "LinearGeneral", "Conv", "ConvTranspose", "Embed", "Einsum"]
    },
    "flax.nnx.Dropout": _dropout,
    "flax.nnx.Sequential": _sequential,
    "flax.nnx.List": partial(_container, list),
    "flax.nnx.Dict": partial(_container, dict),
    "flax.nnx.Module.train": partial(_set_mode, False),
    "flax.nnx.Module.eval": partial(_set_mode, True),
    "flax.nnx.Module.set_attributes": partial(_set_mode, None),
    **under("flax.nnx", "view with_attributes", _view),
    "flax.nnx.clone": _clone,
    "flax.nnx.split": _split,
    "flax.nnx.state": _state,
    "flax.nnx.graphdef": lambda run, node=None, **_: Layout(_copy(node, is_deep=False)),
    "flax.nnx.merge": _merge,
    "flax.nnx.update": _update,
}
