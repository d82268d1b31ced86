"""`nnx.Rngs`, `haiku.PRNGSequence` and `stateful_rng`, and the cells that hold a key or a count."""

import operator
from dataclasses import replace
from functools import partial

from keylint.knowledge.entry import Effect
from keylint.knowledge.jax import STREAM_SAMPLERS
from keylint.knowledge.lookup import library_entry
from keylint_runtime import prng
from keylint_runtime.executor.calls import call
from keylint_runtime.executor.cells import new_cell, read, write
from keylint_runtime.executor.elements import item, set_item
from keylint_runtime.executor.events import Path
from keylint_runtime.executor.objects import Partial, Transformed
from keylint_runtime.executor.operators import arithmetic
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.scopes import MISSING
from keylint_runtime.executor.stateful import (
    HAIKU_SEQUENCE,
    NNX_STREAM,
    REF,
    STATEFUL_RNG,
    VARIABLE,
    Rngs,
    Stream,
    forget,
    give_away,
    is_known,
    layers_in,
    streams_in,
    transforms_around,
)
from keylint_runtime.executor.tape import bind
from keylint_runtime.executor.unseen import call_unseen
from keylint_runtime.executor.values import Batch, KeyValue, StandIn, Value, library, plain
from keylint_runtime.models.jax_random import draw
from keylint_runtime.models.keys import derived, single_key, subkeys
from keylint_runtime.models.rows import Effects, Model, Models, Row, under

# The methods of `Rngs` that have no model. Any other name is that of a stream.
_UNMODELLED = ("split", "broadcast", "items")


def _child(run: Run, kind: str, key: Value, index: Value, origin: Path) -> KeyValue:
    parent = single_key(run, kind, key)
    if not isinstance(index := plain(index), int):
        return single_key(run, kind, run.fresh("the key of a stream"))
    if kind != HAIKU_SEQUENCE:
        child = derived(parent, prng.fold_in(parent.key, index), f"jax.random.fold_in({{}}, {index})", run)
    else:
        child = subkeys(run, parent, (2,)).items[index]
    run.handed_out.add(child.token)
    return replace(child, path=origin, marks=parent.marks)


def _take_over(run: Run, kind: str, key: Value) -> None:
    """A stream uses its key up as a split does."""
    first = _child(run, kind, key, int(kind == HAIKU_SEQUENCE), run.path)
    run.record("split", "stream", first.parent, details=first)


def _stream(run: Run, kind: str, source: Value, tag: str = "") -> Stream:
    run.has_streams = True
    if not run.is_key(source) and isinstance(source, int | StandIn):
        source = call(run, library("jax.random.PRNGKey" if kind == HAIKU_SEQUENCE else "jax.random.key"), [source])
    elif kind == NNX_STREAM and isinstance(source, KeyValue) and not source.key.typed:
        source = call(run, library("jax.random.wrap_key_data"), [source])
    # One call may make several streams, each of which is a use of its own.
    with run.inside(replace(run.path[-1], serial=run.serial())):
        bind(run, _take_over, kind, source, effect=True)
        counter = new_cell(run, REF, 0) if kind == STATEFUL_RNG else None
        stream = Stream(kind, source, run.path, transforms_around(run), tag, counter=counter)
    if run.aside:
        forget(run, stream)  # what was made before the snippet may have been used since
    return stream


def _is_source(value: Value) -> bool:
    return isinstance(value, int | StandIn | KeyValue)


def _rngs(run: Run, default: Value, by_name: dict[str, Value]) -> Value:
    given = (default if isinstance(default, dict) else {} if default is None else {"default": default}) | by_name
    if not given or not all(isinstance(tag, str) and _is_source(source) for tag, source in given.items()):
        return call_unseen(run, library(Rngs.kind), [default], by_name)
    return Rngs({tag: _stream(run, NNX_STREAM, source, tag) for tag, source in given.items()})


def _make(
    run: Run, row: Row, rest: list[Value], options: dict[str, Value], key: Value = None, tag: Value = ""
) -> Value:
    if not row.entry.has("key"):
        return _rngs(run, next(iter(rest), None), options)
    kind = STATEFUL_RNG if row.entry.threads_state else row.name
    is_known_kind = kind in (STATEFUL_RNG, NNX_STREAM, HAIKU_SEQUENCE)
    return _stream(run, kind, key, tag) if is_known_kind and _is_source(key) and not options else MISSING


def _cell(run: Run, row: Row, value: Value, options: dict[str, Value]) -> Value:
    """Most variables of NNX hold weights, for which a stand-in will do."""
    if row.name.startswith("jax."):
        return new_cell(run, REF, value)
    return new_cell(run, VARIABLE, value) if run.is_key(value) or isinstance(plain(value), int) else MISSING


def _access(run: Run, row: Row, value: Value, selector: Value = None, data: Value = None, num: Value = None) -> Value:
    """`jax.ref.get`, `set`, `swap` and `addupdate`."""
    index = ... if selector is None else selector
    old = item(run, value, index)
    if data is not None or num is not None:
        set_item(run, value, index, data if num is None else arithmetic(run, operator.add, old, num))
    return old


def next_key(run: Run, stream: Value) -> Value:
    if isinstance(stream, Rngs):
        stream = named(run, stream, "default")
    if not isinstance(stream, Stream):
        return call(run, stream, [])
    if not is_known(run, stream):
        if stream.is_input or stream.kind != NNX_STREAM or run.threads_state or run.tape is None:
            forget(run, stream)
            return call_unseen(run, library(stream.kind), [], {})
        run.assume("Flax lets a trace advance a stream that it captured")
    if stream.counter:
        count = read(run, stream.counter)
        write(run, stream.counter, arithmetic(run, operator.add, count, 1))
        return bind(run, _child, stream.kind, stream.key, count, stream.origin)
    if stream.kind == NNX_STREAM:
        stream.count += 1
        return bind(run, _child, stream.kind, stream.key, stream.count - 1, stream.origin)
    stream.key, key = (bind(run, _child, stream.kind, stream.key, index, stream.origin) for index in (0, 1))
    return key


def named(run: Run, rngs: Rngs, name: Value) -> Value:
    if isinstance(name, str) and (stream := rngs.streams.get(name, rngs.streams.get("default"))):
        return stream
    return _unknown_member(run, rngs, "[]")


def _unknown_member(run: Run, subject: Stream | Rngs, name: str) -> StandIn:
    give_away(run, subject)
    return run.fresh(f"{subject.kind}.{name}")


def fork(run: Run, subject: Stream | Rngs, **options: Value) -> Value:
    if any(option is not None for option in options.values()):
        return _unknown_member(run, subject, "fork()")
    if isinstance(subject, Rngs):
        return Rngs({name: fork(run, stream) for name, stream in subject.streams.items()})
    key = next_key(run, subject)
    run.keys.add(key.token)
    return _stream(run, NNX_STREAM, key, subject.tag)


def _sample(name: str, run: Run, subject: Value, *args: Value, **kwargs: Value) -> Value:
    return draw(run, name, next_key(run, subject), *args, **kwargs)


def _initialiser(run: Run, subject: Value, *_: Value, **__: Value) -> Value:
    return _method(run, subject, partial(_sample, "initializer"))


def _method(run: Run, subject: Value, model: Model) -> Partial:
    return Partial(Transformed(None, lambda args, kwargs: model(run, *args, **kwargs)), (subject,))


def _stateful_sample(name: str, run: Run, stream: Stream, *args: Value, **kwargs: Value) -> Value:
    """Its parameters are NumPy's, and not those of the sampler."""
    return _sample(name, run, stream, run.fresh("the parameters"), args, kwargs, None, None)


def _stateful_key(run: Run, stream: Stream, shape: Value = ()) -> Value:
    key = next_key(run, stream)
    return key if shape == () else call(run, library("jax.random.split"), [key, shape])


def _take(run: Run, stream: Stream, num: Value = None) -> Value:
    """Several keys at once come from one split."""
    if not isinstance(plain(num), int) or not is_known(run, stream):
        return _unknown_member(run, stream, "take()")
    count = plain(num)
    stream.key, *keys = (bind(run, _one_of, stream.key, count + 1, i, stream.origin) for i in range(count + 1))
    return tuple(keys)


def _one_of(run: Run, key: Value, count: int, index: int, origin: Path) -> Value:
    keys: Batch = subkeys(run, single_key(run, "take", key), (count,))
    assert keys.more
    return replace(keys.more(index), path=origin)


def _member(run: Run, subject: Stream | Rngs, name: str) -> Value:
    if method := _METHODS.get(subject.kind, {"fork": fork}).get(name):
        return _method(run, subject, method)
    if subject.kind not in _METHODS:
        if getattr(library_entry(f"jax.random.{name}"), "effect", None) is Effect.DRAW:
            return _method(run, subject, partial(_sample, name))
        if library_entry(f"{Rngs.kind}().{name}()"):
            return _method(run, subject, _initialiser)
    if isinstance(subject, Stream) and subject.kind == NNX_STREAM and name == "key" and is_known(run, subject):
        return {...: subject.key}
    if isinstance(subject, Rngs) and name not in _UNMODELLED:
        return named(run, subject, name)
    return _unknown_member(run, subject, name)


def _reseed(run: Run, rest: list[Value], options: dict[str, Value]) -> None:
    """A stream's new key is the first that its seed would give. A layer that is not run keeps its streams unseen."""
    node, seeds = next(iter(rest), None), {k: v for k, v in options.items() if k not in ("graph", "policy")}
    streams = [stream for stream in streams_in(run, node) if stream.kind == NNX_STREAM and stream.tag in seeds]
    rngs = _rngs(run, None, seeds)
    if not streams or not (isinstance(node, Rngs | Stream) or len(streams_in(run, node)) == 1 == len(layers_in(node))):
        # Which keys the streams of a module get depends on their number and order, and some may be unseen.
        call_unseen(run, library("flax.nnx.reseed"), [rngs], {})
        for stream in streams:
            forget(run, stream)
        return
    for stream in streams:
        source = rngs.streams[stream.tag] if isinstance(rngs, Rngs) else None
        if source and stream.home == source.home:
            stream.key, stream.count, stream.origin = next_key(run, source), 0, source.origin
        else:
            forget(run, stream)


_METHODS: dict[str, Models] = {
    HAIKU_SEQUENCE: {"next": next_key, "__next__": next_key, "take": _take},
    STATEFUL_RNG: {
        "key": _stateful_key,
        **{
            name: partial(_stateful_sample, STREAM_SAMPLERS.get(name, name))
            for name in ("normal", "uniform", *STREAM_SAMPLERS)
        },
    },
}
_KINDS = f"{Rngs.kind} {NNX_STREAM} {HAIKU_SEQUENCE} {STATEFUL_RNG}"

EFFECTS: Effects = {Effect.STREAM: _make, Effect.RESEED: _reseed, Effect.REFERENCE: _cell, Effect.DEREFERENCE: _access}
MODELS: Models = {
    **under(_KINDS, "__call__ __next__", next_key),
    **under(_KINDS, "__getattr__", _member),
    f"{Rngs.kind}.__getitem__": named,
}
