"""`nnx.Rngs` and `haiku.PRNGSequence`."""

from dataclasses import replace
from functools import partial

from keylint_runtime import prng
from keylint_runtime.executor.calls import call
from keylint_runtime.executor.events import Path
from keylint_runtime.executor.objects import Partial, Transformed
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.streams import (
    HAIKU_SEQUENCE,
    NNX_STREAM,
    Rngs,
    Stream,
    give_away,
    is_known,
    layers_in,
    streams_in,
    transforms_around,
)
from keylint_runtime.executor.tape import bind
from keylint_runtime.executor.unseen import call_unseen
from keylint_runtime.executor.values import Batch, KeyValue, StandIn, Value, library, plain
from keylint_runtime.models.jax_random import INITIALIZERS, SAMPLERS
from keylint_runtime.models.keys import derived, single_key, subkeys
from keylint_runtime.models.table import Models, under

# The methods of `Rngs` that have no model. Any other name is that of a stream.
_UNMODELLED = ("split", "broadcast", "items", "delta_orthogonal", *INITIALIZERS.split())


def _child(run: Run, kind: str, key: Value, index: int, origin: Path) -> KeyValue:
    parent = single_key(run, kind, key)
    if kind == NNX_STREAM:
        child = derived(parent, prng.fold_in(parent.key, index), f"jax.random.fold_in({{}}, {index})", run)
    else:
        child = subkeys(run, parent, (2,)).items[index]
    run.handed_out.add(child.token)
    return replace(child, path=origin, marks=parent.marks)


def _take_over(run: Run, kind: str, key: Value) -> None:
    """A stream uses its key up as a split does."""
    first = _child(run, kind, key, 0 if kind == NNX_STREAM else 1, run.path)
    run.record("split", "stream", first.parent, details=first)


def _stream(run: Run, kind: str, source: Value, tag: str = "") -> Stream:
    run.has_streams = True
    if not run.is_key(source) and isinstance(source, int | StandIn):
        source = call(run, library("jax.random.key" if kind == NNX_STREAM else "jax.random.PRNGKey"), [source])
    elif kind == NNX_STREAM and isinstance(source, KeyValue) and not source.key.typed:
        source = call(run, library("jax.random.wrap_key_data"), [source])
    # One call may make several streams, each of which is a use of its own.
    with run.inside(replace(run.path[-1], serial=run.serial())):
        bind(run, _take_over, kind, source, effect=True)
        # What was made before the snippet may have been used since.
        return Stream(kind, source, run.path, transforms_around(run), tag, lost=run.aside)


def _is_source(value: Value) -> bool:
    return isinstance(value, int | StandIn | KeyValue)


def _rngs(run: Run, default: Value = None, *_: Value, **by_name: Value) -> Value:
    given = (default if isinstance(default, dict) else {} if default is None else {"default": default}) | by_name
    if not given or not all(isinstance(tag, str) and _is_source(source) for tag, source in given.items()):
        return call_unseen(run, library(Rngs.kind), [default], by_name)
    return Rngs({tag: _stream(run, NNX_STREAM, source, tag) for tag, source in given.items()})


def _sequence(run: Run, key_or_seed: Value = None) -> Value:
    if not _is_source(key_or_seed):
        return call_unseen(run, library(HAIKU_SEQUENCE), [key_or_seed], {})
    return _stream(run, HAIKU_SEQUENCE, key_or_seed)


def next_key(run: Run, stream: Value) -> Value:
    if isinstance(stream, Rngs):
        stream = named(run, stream, "default")
    if not isinstance(stream, Stream):
        return call(run, stream, [])
    if not is_known(run, stream):
        stream.lost = True
        return call_unseen(run, library(stream.kind), [], {})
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
    return call(run, library(f"jax.random.{name}"), [next_key(run, subject), *args], kwargs)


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
    if method := (_HAIKU_METHODS if subject.kind == HAIKU_SEQUENCE else _NNX_METHODS).get(name):
        return Partial(Transformed(None, lambda args, kwargs: method(run, *args, **kwargs)), (subject,))
    if isinstance(subject, Stream) and subject.kind == NNX_STREAM and name == "key" and is_known(run, subject):
        return {...: subject.key}
    if isinstance(subject, Rngs) and name not in _UNMODELLED:
        return named(run, subject, name)
    return _unknown_member(run, subject, name)


def _reseed(run: Run, node: Value = None, *, graph: Value = None, policy: Value = None, **seeds: Value) -> None:
    """A stream's new key is the first that its seed would give. A layer that is not run keeps its streams unseen."""
    streams = [stream for stream in streams_in(run, node) if stream.kind == NNX_STREAM and stream.tag in seeds]
    rngs = _rngs(run, None, **seeds)
    if not streams or not (isinstance(node, Rngs | Stream) or len(streams_in(run, node)) == 1 == len(layers_in(node))):
        # Which keys the streams of a module get depends on their number and order, and some may be unseen.
        call_unseen(run, library("flax.nnx.reseed"), [rngs], {})
        for stream in streams:
            stream.lost = True
        return
    for stream in streams:
        source = rngs.streams[stream.tag] if isinstance(rngs, Rngs) else None
        if source and stream.home == source.home:
            stream.key, stream.count, stream.origin, stream.lost = next_key(run, source), 0, source.origin, False
        else:
            stream.lost = True


_HAIKU_METHODS: Models = {"next": next_key, "__next__": next_key, "take": _take}
_NNX_METHODS: Models = {"fork": fork, **{name: partial(_sample, name) for name in SAMPLERS.split()}}

MODELS: Models = {
    **under("flax.nnx flax.nnx.rnglib", "Rngs", _rngs),
    "flax.nnx.reseed": _reseed,
    HAIKU_SEQUENCE: _sequence,
    **under(f"{Rngs.kind} {NNX_STREAM} {HAIKU_SEQUENCE}", "__call__ __next__", next_key),
    **under(f"{Rngs.kind} {NNX_STREAM} {HAIKU_SEQUENCE}", "__getattr__", _member),
    f"{Rngs.kind}.__getitem__": named,
}
