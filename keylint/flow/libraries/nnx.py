"""The modules of Flax NNX: the layers that draw, their mode, and the state that is split off and merged again."""

from dataclasses import replace

from keylint.flow.domain.choices import narrow
from keylint.flow.domain.program import LibraryCall
from keylint.flow.domain.run import Run
from keylint.flow.domain.stack import Argument, Arguments
from keylint.flow.domain.streams import (
    Layer,
    Layout,
    LeftOut,
    Stream,
    holds_stream,
    module_tree,
    note_streams,
    streams_in,
)
from keylint.flow.domain.structure import taint_of
from keylint.flow.domain.values import Constant, Drawn, External, Record, Symbol, Type, Value, is_none, text_of
from keylint.flow.libraries import plain, stream_edges, streams
from keylint.flow.libraries.uses import attach
from keylint.flow.python import calls, methods, objects, sequences
from keylint.knowledge import flax
from keylint.knowledge.conventions import STREAMS_KEYWORD
from keylint.knowledge.entry import Effect, Entry
from keylint.knowledge.lookup import library_entry

_MASK = Entry(Effect.DRAW, dropout=True)
_WEIGHTS = Entry(Effect.DRAW, initialises=True)
_STATE = Type(flax.STATE)


# Layers


def layer(run: Run, call: LibraryCall) -> Value:
    entry, arguments = call.entry, call.arguments
    source = arguments.get(None, STREAMS_KEYWORD) or run.none
    result: Value = Drawn(run.varying | taint_of(*arguments.values()))
    uses = streams.draw_from(run, source, flax.PARAMETER_STREAM, call.function, _WEIGHTS) if _has_weights(call) else []
    rate = call.get("rate")
    if entry.dropout and rate is not None and rate.number != 0:
        result = _dropout_layer(run, arguments, rate, narrow(run, source))
    result.type = Type(call.name + "()")
    attach(run, result, uses)
    return result


def _has_weights(call: LibraryCall) -> bool:
    chosen = call.arguments.get(None, "kernel_init", "embedding_init")
    return call.entry.initialises and not (chosen and chosen.type.library.endswith(flax.CONSTANT_INITIALISERS))


def _dropout_layer(run: Run, arguments: Arguments, rate: Value, source: Value) -> Layer:
    note_streams(run.terms)
    name = text_of(arguments.get(None, "rng_collection")) or flax.DROPOUT_STREAM
    stream, keeps = streams.stream_of(run, source, name), arguments.get(None, "keep_rngs")
    made = Layer(run.varying, [])
    fields = {
        "rate": rate,
        "rng_collection": run.terms.constant(name),
        "deterministic": arguments.get(None, "deterministic") or run.terms.constant(False),
        STREAMS_KEYWORD: streams.fork(run, stream, initialises=True) if stream and keeps is None else run.fresh(),
    }
    for field, value in fields.items():
        made.put(run.terms.constant(field), value)
    return made


def sequential(run: Run, call: LibraryCall) -> Value:
    given = call.get("layers")
    if given is not None and not isinstance(given, Record):
        return plain.opaque(run, call)
    items = given.items if isinstance(given, Record) else call.arguments.values()
    if call.arguments.loose:
        items = [item for value in items for item in (value.items if type(value) is Record else [value])]
    note_streams(run.terms)
    layers = Layer(
        run.varying, list(items), exact=given.exact if isinstance(given, Record) else not call.arguments.open
    )
    layers.taint |= taint_of(*items) & run.trail.draw_bits
    return layers


def call_layer(run: Run, callee: Layer, arguments: Arguments) -> Value:
    if callee.fields:
        return _drop_out(run, callee, arguments)
    value, key = arguments.get(0) or run.fresh(), arguments.keywords.get("key")
    keys = key and not is_none(key.value) and _keys_for(run, callee, key)
    for position, item in enumerate(callee.items):
        takes_streams = isinstance(item, Layer) or item.type.cls is not None
        passed = {name: each for name, each in arguments.keywords.items() if name != "key" and takes_streams}
        if keys:
            passed["key"] = Argument(sequences.element(run, keys, run.terms.constant(position), run.top.node))
        value = calls.call(run, item, Arguments([Argument(value)], passed))
    return run.fresh(value)


def _keys_for(run: Run, layers: Layer, key: Argument) -> Value | None:
    """Equinox splits the key among the layers. That is a use only if one of them may draw."""
    entries = (library_entry(item.type.library) for item in layers.items)
    if layers.exact and all(entry is not None and entry.effect is Effect.IGNORE for entry in entries):
        return None
    return calls.call(run, run.terms.external("jax.random.split"), Arguments([key, Argument(run.fresh())]))


def _drop_out(run: Run, dropout: Layer, arguments: Arguments) -> Value:
    def setting(name: str) -> Value:
        given = arguments.get(None, name)
        return (
            given if given is not None and not is_none(given) else objects.attribute(run, dropout, name, run.top.node)
        )

    result, outer = Drawn(run.varying | taint_of(*arguments.values())), run.guard
    run.guard = run.paths.without(outer, run.paths.truth(setting("deterministic")))
    if run.guard:
        name = text_of(setting("rng_collection")) or flax.DROPOUT_STREAM
        result.uses = uses = streams.draw_from(run, setting(STREAMS_KEYWORD), name, "Dropout", _MASK)
        attach(run, result, uses)
    run.guard = outer
    return result


def set_mode(run: Run, module: Value, name: str, arguments: Arguments) -> Value | None:
    """`train`, `eval` and `set_attributes`, which reach every layer of a module."""
    if not holds_stream(run.terms, module):
        return None
    deterministic = arguments.get(None, "deterministic") or (run.fresh() if arguments.open else None)
    if name in ("train", "eval"):
        deterministic = deterministic or run.terms.constant(name == "eval")
    for each in list(module_tree(run.terms, module)) if deterministic else ():
        if deterministic and isinstance(each, Layer) and each.fields:
            objects.store(run, each, run.terms.constant("deterministic"), deterministic, run.top.node)
    return run.none


def view(run: Run, call: LibraryCall) -> Value | None:
    if (module := call.arguments.get(0)) is None or not holds_stream(run.terms, module):
        return module
    viewed = stream_edges.with_streams(run, module, lambda stream: stream)
    set_mode(run, viewed, "", call.arguments)
    return viewed


def clone(run: Run, call: LibraryCall) -> Value | None:
    module = call.arguments.get(0)
    if module and call.function != "copy" and holds_stream(run.terms, module):
        copies = _is_on(run, call.arguments.get(1, "variables"), default=True) or call.function != "clone"
        return stream_edges.with_streams(run, module, lambda each: stream_edges.detach(run, each) if copies else each)
    return module and methods.copy(run, module)


def _is_on(run: Run, flag: Value | None, *, default: bool) -> bool:
    """Whether the flag is surely true."""
    return default if flag is None else run.paths.implies(run.guard, run.paths.truth(flag))


def reseed(run: Run, call: LibraryCall) -> Value:
    """Each stream of a given name restarts from the next key of a stream that is made from the given one."""
    module = call.arguments.get(0) or run.none
    given = {name: each.value for name, each in call.arguments.keywords.items() if name not in ("policy", "graph")}
    held = streams_in(run.terms, module)
    for name, start in streams.starts(run, call, given).items():
        source = streams.new_stream(run, name, start)
        for stream in held:
            if stream.tag == name:
                streams.restart(run, stream, replace(streams.fork(run, source).start, is_forked=False))
    for stream in held if call.arguments.open else ():
        stream.move_on()
    return run.none


# State


def split(run: Run, call: LibraryCall) -> Value | None:
    """`split`, `state` and `graphdef`. A state shares its variables with the module, until a transform copies it."""
    module, filters = call.arguments.get(0, "node"), [each.value for each in call.arguments.positional[1:]]
    if module is None or not holds_stream(run.terms, module):
        return None
    layout = Layout(stream_edges.with_streams(run, module, lambda stream: stream))
    held, states = streams_in(run.terms, module), []
    for chosen in filters or [run.terms.constant(...)]:
        matches = None if call.arguments.loose else _selects_streams(chosen)
        if matches is None:
            for stream in held:
                stream.move_on()
        states.append(_state(run, module, held if matches else [], is_known=matches is not None))
        held = held if matches is False else []
    if held and call.function == "state":
        run.note(LeftOut(run.now()))
    if call.function == "split":
        return run.record("tuple", [layout, *states], exact=not call.arguments.loose)
    return layout if call.function == "graphdef" else states[0] if len(states) == 1 else run.record("tuple", states)


def _selects_streams(chosen: Value) -> bool | None:
    """Whether a filter selects the keys and counts of all streams, or of none. None if that cannot be told."""
    name = chosen.type.library.rpartition(".")[2] if isinstance(chosen, External) else ""
    if name == "RngState" or (isinstance(chosen, Constant) and chosen.value in (..., True)):
        return True
    return False if name in flax.PLAIN_VARIABLES else None


def state_axes(run: Run, call: LibraryCall) -> Value | None:
    if not isinstance(axes := call.get("value"), Record):
        return None
    chosen = run.record("object", exact=axes.exact)
    chosen.fields, chosen.type = dict(axes.fields), Type(flax.STATE_AXES)
    return chosen


def shares_streams(axes: Record) -> bool:
    """Whether the first filter of a `StateAxes` that takes the streams gives them no axis."""
    chosen = ((_selects_streams(step), axis) for step, axis in axes.fields.values())
    return next((bool(selects) and is_none(axis) for selects, axis in chosen if selects is not False), False)


def _state(run: Run, module: Value, held: list[Stream], *, is_known: bool) -> Value:
    if not held:
        state = run.fresh(module)
        state.type = _STATE if is_known else state.type
        return state
    return holder_of(run, held, module)


def holder_of(run: Run, held: list[Stream], source: Value) -> Record:
    """A tree of arrays, among which are these streams."""
    state = run.record("object", exact=False)
    state.taint, state.type = state.taint | taint_of(source), _STATE
    for stream in held:
        state.put(Symbol(), stream)
    return state


def is_state(value: Value) -> bool:
    return value.type.library == _STATE.library


def merge(run: Run, call: LibraryCall) -> Value | None:
    values = [each.value for each in call.arguments.positional]
    if len(values) == 1 and isinstance(values[0], Record) and values[0].items:
        values = values[0].items
    layout = narrow(run, values[0]) if values else None
    if not isinstance(layout, Layout):
        return None
    saved, is_copy = _by_family(run, values[1:]), _is_on(run, call.arguments.get(None, "copy"), default=False)

    def restored(stream: Stream) -> Stream:
        if (found := saved.get(stream.family)) is None:
            return streams.unknown_like(run, stream)
        return stream_edges.detach(run, found) if is_copy else found

    return stream_edges.with_streams(run, layout.module, restored)


def call_with_state(run: Run, target: Value, arguments: Arguments) -> Value:
    """Call a class or a module that was split, and give a state beside the result. A module's has its streams."""
    if not (isinstance(target, Record) and target.items):
        return run.record("tuple", [calls.call(run, target, arguments), run.fresh()])
    module = calls.call(run, run.terms.external("flax.nnx.merge"), Arguments.of(target))
    result = calls.call(run, module, arguments)
    return run.record("tuple", [result, calls.call(run, run.terms.external("flax.nnx.split"), Arguments.of(module))])


def update(run: Run, call: LibraryCall) -> Value | None:
    module, *states = call.arguments.values() or [run.none]
    saved = _by_family(run, states)
    objects.forget_cells(run, module)
    for bit, uses in run.trail.draws.items() if states else ():
        for use in uses if bit & module.taint else ():
            use.void = use.void or use.initialises  # the weights are replaced
    for stream in streams_in(run.terms, module):
        if (found := saved.get(stream.family)) is not None:
            stream.start, stream.position = found.start, found.position
        elif not all(map(is_state, states)):
            stream.move_on()
    return None


def _by_family(run: Run, states: list[Value]) -> dict[int, Stream | None]:
    """None where the paths that lead here have different copies of a stream."""
    saved: dict[int, Stream | None] = {}
    for state in states:
        found = streams_in(run.terms, narrow(run, state))
        families = [stream.family for stream in found]
        saved |= {stream.family: stream if families.count(stream.family) == 1 else None for stream in found}
    return saved
