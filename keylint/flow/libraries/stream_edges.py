"""What becomes of the streams in a module that is copied, as it is by `clone` and at the edge of a transform."""

import copy
from collections.abc import Callable, Sequence

from keylint import bounds
from keylint.flow.domain.run import Run
from keylint.flow.domain.stack import RegionKind
from keylint.flow.domain.streams import CountDropped, KeyHanded, Stream, holds_stream, streams_in
from keylint.flow.domain.values import Choice, Record, Transformed, Value, new_identity


def with_streams(run: Run, module: Value, change: Callable[[Stream], Stream]) -> Value:
    """A copy of whatever holds a stream or a layer, with each stream changed. All else is shared."""
    copies: dict[Value, Value] = {}

    def copied(value: Value, depth: int) -> Value:
        if value in copies:
            return copies[value]
        if isinstance(value, Stream):
            copies[value] = change(value)
        elif not depth or not isinstance(value, Record | Choice) or not holds_stream(run.terms, value):
            copies[value] = value
        elif isinstance(value, Choice):
            copies[value] = choice = Choice(value.taint, [])
            choice.options = [(guard, copied(option, depth - 1)) for guard, option in value.options]
        else:
            copies[value] = record = _twin(value)
            record.items = [copied(item, depth - 1) for item in value.items]
            record.fields = {i: (step, copied(held, depth - 1)) for i, (step, held) in value.fields.items()}
        return copies[value]

    return copied(module, bounds.MODULE_NESTING.limit)


def _twin(record: Record) -> Record:
    twin = copy.copy(record)
    twin.identity, twin.fields = new_identity(), dict(record.fields)
    return twin


def duplicate(run: Run, stream: Stream) -> Stream:
    """A stream that goes on from where this one is, on its own."""
    twin = _twin(stream)
    assert isinstance(twin, Stream)
    twin.taint |= sum(each.region.bit for each in run.iterations if each.region.kind is not RegionKind.LANES)
    return twin


def detach(run: Run, stream: Stream) -> Stream:
    """A copy that the program asked for."""
    twin = duplicate(run, stream)
    twin.copied = run.now()
    return twin


def across(run: Run, wrapped: Transformed, given: Sequence[Value], body: Callable[[], Value]) -> Value:
    """Run the body of a transform that works on copies of the streams in `given`, and does not copy them back."""
    copied = (stream for stream in streams_in(run.terms, *given) if stream.is_pytree and not stream.is_pure)
    before = {stream: (stream.start, stream.position) for stream in copied}
    if not before:
        return body()
    at, first = run.now(), len(run.trail.events)
    result = body()
    moved = {stream: duplicate(run, stream) for stream, was in before.items() if (stream.start, stream.position) != was}
    returned = streams_in(run.terms, result) if moved else []
    for stream in moved:
        events = (event for event in run.trail.events[first:] if isinstance(event, KeyHanded))
        handed = [event for event in events if event.stream is stream and event.start is before[stream][0]]
        run.note(CountDropped(at, wrapped.name, wrapped.call, handed, stream in returned))
        stream.start, stream.position = before[stream]
    return with_streams(run, result, lambda stream: moved.get(stream, stream)) if returned else result
