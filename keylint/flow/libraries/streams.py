"""Make a stream, take keys from it, and hand it to code that cannot be seen."""

from collections.abc import Iterator
from functools import partial

from keylint.flow.domain.choices import narrow, possible, spread
from keylint.flow.domain.program import LibraryCall
from keylint.flow.domain.run import Run
from keylint.flow.domain.stack import Argument, Arguments, RegionKind
from keylint.flow.domain.streams import (
    Captured,
    HandedKey,
    KeyHanded,
    Position,
    Start,
    Stream,
    Streams,
    note_streams,
    streams_in,
)
from keylint.flow.domain.structure import has_seeded_key, taint_of
from keylint.flow.domain.trail import Action, Use
from keylint.flow.domain.values import (
    Constant,
    Form,
    Member,
    Partial,
    Record,
    Seed,
    Symbol,
    Value,
    field_name,
    is_none,
    text_of,
)
from keylint.flow.libraries import cells, jax_random
from keylint.flow.libraries.uses import use
from keylint.flow.python import calls
from keylint.knowledge import conventions
from keylint.knowledge.entry import Effect, Entry
from keylint.knowledge.flax import DEFAULT_STREAM, PARAMETER_STREAM, REFERENCE_SWITCH
from keylint.knowledge.jax import STREAM_SAMPLERS
from keylint.knowledge.lookup import library_entry
from keylint.knowledge.python import CONSTRUCTORS
from keylint.semantic.index import index_of

_SEED = Entry(Effect.SEED)


# Making streams


def make(run: Run, call: LibraryCall) -> Value:
    """A row with a `key` in its signature makes one stream. Otherwise each argument starts a stream of its name."""
    entry = call.entry
    if entry.has("key"):
        given = call.get("key") or run.none
        stream = new_stream(run, text_of(call.get("tag")) or "", starts(run, call, {"": given})[""])
        stream.is_pytree, stream.is_pure = call.name.startswith("flax."), stream.is_pure or entry.threads_state
        return stream
    started = starts(run, call, _named(run, call))
    return bundle(run, {name: new_stream(run, name, start) for name, start in started.items()})


def _named(run: Run, call: LibraryCall) -> dict[str, Value]:
    first, named = call.arguments.get(0), {name: each.value for name, each in call.arguments.keywords.items()}
    if call.arguments.open:
        named.setdefault(DEFAULT_STREAM, run.none)
    if isinstance(first, Record) and first.kind == "dict":
        return {text_of(step) or DEFAULT_STREAM: held for step, held in first.fields.values()} | named
    return named if first is None else named | {DEFAULT_STREAM: first}


def starts(run: Run, call: LibraryCall, given: dict[str, Value]) -> dict[str, Start]:
    """The start of each stream, from a key, a seed or another stream. A key is used up once, by all of them."""
    found: dict[Value, Start] = {}
    for value in dict.fromkeys(given.values()):
        masks = all(conventions.is_dropout(name) for name, other in given.items() if other is value)
        found[value] = _start(run, call, narrow(run, value), masks)
    return {name: found[value] for name, value in given.items()}


def _start(run: Run, call: LibraryCall, given: Value, masks: bool) -> Start:
    if other := stream_of(run, given):
        return Start(other.start.root, run.now(), is_rewind=True)
    if ("root", given) in run.terms.values:
        return Start(given, run.now(), is_rewind=True)
    if any(map(run.may_be_key, possible(run, given))):
        builds = not masks and call.name.startswith("flax.")  # other libraries' streams feed no constructors
        entry = Entry(Effect.DRAW, dropout=masks, initialises=builds, splits_inside=True, takes_seed=True)
        use(run, given, Action.DRAW, call.function, entry)
        return Start(given, run.now(), is_use=True)
    if isinstance(given, Record) or (isinstance(given, Constant) and given.number is None):
        return Start(run.fresh(given), run.now())
    root = jax_random.seed(run, LibraryCall(call.callee, _SEED, Arguments.of(given), call.node))
    # Each pass of a sweep builds its model from one literal. Whether that is a fault depends on what is kept.
    root.fixed = root.fixed and bool(run.varying or not run.iterations)
    return Start(root, run.now())


def new_stream(run: Run, tag: str, start: Start) -> Stream:
    note_streams(run.terms)
    stream = Stream(run.varying, tag, start)
    stream.is_pure = any(index_of(each).units_with(REFERENCE_SWITCH) for each in (run.trail.module, run.frame.module))
    restart(run, stream, start)
    return stream


def restart(run: Run, stream: Stream, start: Start) -> None:
    stream.start, stream.position = start, Position()
    stream.put(run.terms.constant("key"), cells.holding(run, start.root))
    if isinstance(start.root, Seed) and not start.is_use:
        run.terms.values["root", start.root] = start.root


def bundle(run: Run, named: dict[str, Stream]) -> Streams:
    note_streams(run.terms)
    streams = Streams(run.varying)
    for name, stream in named.items():
        streams.put(run.terms.constant(name), stream)
    streams.items = [named[DEFAULT_STREAM]] if DEFAULT_STREAM in named else []
    return streams


def by_name(streams: Streams) -> dict[str, Stream]:
    named = ((text_of(step), held) for step, held in streams.fields.values())
    return {name: held for name, held in named if name and isinstance(held, Stream)}


def stream_of(run: Run, value: Value, name: str = "") -> Stream | None:
    """The stream that the value is, or the one of this name in it."""
    if isinstance(value, Member) and isinstance(value.parent, Streams):
        value, name = value.parent, field_name(value) or DEFAULT_STREAM
    elif type(value) is Symbol and len(value.stands_for) == 1:
        value = value.stands_for[0]  # `rngs[name]`, where that falls back on the default stream
    if isinstance(value, Streams) and name:
        named = by_name(value)
        return named.get(name) or named.get(DEFAULT_STREAM)
    return value if isinstance(value, Stream) else None


# Taking keys


def take(run: Run, stream: Stream, *, initialises: bool = False) -> HandedKey:
    start = stream.start
    key = HandedKey(stream.taint | taint_of(start.root))
    key.initialises = initialises or _is_building(run)
    key.masks_dropout = conventions.is_dropout(stream.tag)
    key.parent = start.root if start.root.is_key and (run.varying or not start.is_forked) else None
    key.suspect(Form(0, False if stream.is_pytree else None, seeded=has_seeded_key(start.root)))
    run.note(KeyHanded(run.now(), key, stream, start, stream.position))
    stream.position = stream.position._replace(taken=stream.position.taken + 1)
    if (region := run.trace) and not stream.taint & region.bit and stream not in streams_in(run.terms, *region.inputs):
        if stream.is_pure or (region.threads_state and region.kind is not RegionKind.LANES):
            key.taint |= region.bit
        elif region.kind is not RegionKind.LANES:
            key.taint |= region.bit
            run.note(Captured(run.now(), region, key))
    return key


def _is_building(run: Run) -> bool:
    return any(function.name in CONSTRUCTORS for function in run.frame.active)


def fork(run: Run, stream: Stream, *, initialises: bool = False) -> Stream:
    key = take(run, stream, initialises=initialises)
    is_kept = key.initialises
    if is_kept:
        # What the layer draws later builds nothing, and is the same in two runs as its weights are.
        root = jax_random.fresh_key(run, key.form, key)
        for each in use(run, key, Action.ASSUMED, "fork"):
            each.initialises = True
    start = Start(root if is_kept else key, run.now(), is_forked=is_kept, source=stream.start)
    return new_stream(run, stream.tag, start)


def unknown_like(run: Run, stream: Stream) -> Stream:
    """The same stream in a state of which nothing is known."""
    root = jax_random.fresh_key(run, Form(seeded=has_seeded_key(stream)))
    other = new_stream(run, stream.tag, Start(root, run.now()))
    other.family, other.is_pytree = stream.family, stream.is_pytree
    return other


# Calls


def call_stream(run: Run, callee: Value, arguments: Arguments) -> Value | None:
    """The call of a stream or of one of its methods. None if the callee is neither."""
    receiver, name = callee.parent, field_name(callee)
    if receiver and name and not is_stream_name(name) and (isinstance(receiver, Streams) or stream_of(run, receiver)):
        return _call_method(run, receiver, name, arguments)
    if stream := stream_of(run, callee, DEFAULT_STREAM):
        return take(run, stream, initialises=PARAMETER_STREAM in (stream.tag, name) and stream.tag != DEFAULT_STREAM)
    return None


def is_stream_name(name: str) -> bool:
    methods = ("fork", "split", "broadcast", "items", "next", "__next__", "take", "reserve", "peek", "key", "spawn")
    return name not in methods and _sampler(name) is None and _initialiser(name) is None


def _initialiser(name: str) -> str | None:
    return full if library_entry(full := f"flax.nnx.Rngs().{name}()") else None


def _sampler(name: str) -> str | None:
    entry = library_entry(full := f"jax.random.{STREAM_SAMPLERS.get(name, name)}")
    return full if entry and entry.effect is Effect.DRAW else None


def _call_method(run: Run, receiver: Value, name: str, arguments: Arguments) -> Value:
    one = stream_of(run, receiver, DEFAULT_STREAM)
    if one and name in ("next", "__next__", "key"):
        return take(run, one)
    if one and (initialiser := _initialiser(name)):
        return Partial(run.terms.external(initialiser), Arguments.of(one), run.top)
    if one and (sampler := _sampler(name)):
        with_key = Arguments([Argument(take(run, one))]).then(arguments)
        return calls.call(run, run.terms.external(sampler), with_key)
    if name in ("fork", "split", "broadcast"):
        is_plain = name == "fork" and all(map(is_none, arguments.values()))
        derive = partial(fork if is_plain else _batch_of, run)
        if isinstance(receiver, Streams):
            return bundle(run, {tag: derive(stream) for tag, stream in by_name(receiver).items()})
        return derive(one) if one else run.fresh()
    for stream in streams_in(run.terms, one or receiver):
        stream.move_on()
    return run.fresh(*arguments.values())


def _batch_of(run: Run, stream: Stream) -> Stream:
    stream.move_on()
    return unknown_like(run, stream)


def draw_from(run: Run, source: Value, name: str, callee: str, entry: Entry) -> list[Use]:
    """A library's draw from a key, a stream, or the stream of this name in an `Rngs`."""
    uses: list[Use] = []

    def draw(option: Value) -> Value:
        if stream := stream_of(run, option, name):
            uses.extend(use(run, take(run, stream, initialises=entry.initialises), Action.DRAW, callee, entry))
        elif option.is_key:
            uses.extend(use(run, option, Action.DRAW, callee, entry))
        else:
            run.may_be_key(option)
        return option

    spread(run, source, draw)
    return uses


def hand_over(run: Run, callee: Value, name: str, arguments: Arguments) -> list[Use]:
    """Unseen code that is given streams is taken to draw from them: weights if it may be a class, or else noise."""
    uses: list[Use] = []
    is_instance = callee.type.library.endswith("()") or bool(callee.taint & run.varying)
    is_builder = not field_name(callee) or conventions.is_class_name(name) or conventions.is_initialiser(name)
    if given := arguments.get(None, conventions.STREAMS_KEYWORD):
        spread(run, given, partial(_assume_draws, run, uses, name, is_builder and not is_instance))
    for stream in streams_in(run.terms, *arguments.values()):
        stream.move_on()
    return uses


def _assume_draws(run: Run, uses: list[Use], callee: str, builds: bool, given: Value) -> Value:
    builds = builds and stream_of(run, given, PARAMETER_STREAM) is not None
    for stream in _drawn_from(run, given, builds):
        for each in use(run, take(run, stream, initialises=builds), Action.CONVENTION, callee):
            each.initialises, each.dropout = builds, not builds and conventions.is_dropout(stream.tag)
            uses.append(each)
    return given


def _drawn_from(run: Run, given: Value, builds: bool) -> Iterator[Stream]:
    if isinstance(given, Streams) and not builds:
        yield from (stream for name, stream in by_name(given).items() if name != PARAMETER_STREAM)
    elif stream := stream_of(run, given, PARAMETER_STREAM):
        yield stream
