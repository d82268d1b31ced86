"""The streams and cells of libraries, which change as they are used, and how far their state is known."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import ClassVar

from keylint_runtime.executor.events import TRACED, Path
from keylint_runtime.executor.objects import Class, Instance, Partial, Stateful
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.tape import bind
from keylint_runtime.executor.trees import branches
from keylint_runtime.executor.values import Value, library

NNX_STREAM, HAIKU_SEQUENCE = "flax.nnx.RngStream", "haiku.PRNGSequence"
STATEFUL_RNG, REF, VARIABLE = "jax.experimental.random.StatefulPRNG", "jax.Ref", "flax.nnx.Variable"
# The settings and the stream of a dropout layer.
LAYER = Class("Dropout")
MODES = ("train", "eval", "set_attributes")


@dataclass(eq=False)
class Stream(Stateful):
    """An instance of the library class `kind`, which was given its key at `origin`. A cell's `key` is its contents.

    Its state holds only under the transforms `home`.
    """

    kind: str
    key: Value
    origin: Path
    home: tuple[int, ...]
    tag: str = ""
    count: int = 0
    # Whether it is an input of a trace that it is not at home in, which then carries or maps its state.
    is_input: bool = False
    # The cell in which a `stateful_rng` counts.
    counter: "Stream | None" = None


@dataclass(eq=False)
class Rngs(Stateful):
    kind: ClassVar[str] = "flax.nnx.Rngs"
    streams: dict[str, Stream]


def operate(run: Run, subject: Stream | Rngs, method: str, *args: Value, **kwargs: Value) -> Value:
    """Call the model of one of its special methods."""
    return run.interpreter.foreign(run, library(f"{subject.kind}.{method}"), [subject, *args], kwargs)


def transforms_around(run: Run) -> tuple[int, ...]:
    return (*run.boundaries, *(step.serial for step in run.path if step.kind in TRACED))


def streams_in(run: Run, value: Value, depth: int = 8) -> list[Stream]:
    if isinstance(value, Stream):
        return [value]
    if not depth or not run.has_streams:
        return []
    return list(dict.fromkeys(stream for part in _parts(value) for stream in streams_in(run, part, depth - 1)))


def layers_in(value: Value, depth: int = 8) -> list[Instance]:
    if isinstance(value, Instance) and value.cls is LAYER:
        return [value]
    return [layer for part in (_parts(value) if depth else ()) for layer in layers_in(part, depth - 1)]


def _parts(value: Value) -> list[Value]:
    match value:
        case Rngs(children) | Instance(fields=children):
            return list(children.values())
        case Partial():
            return [*value.args, *value.kwargs.values()]
    return list((branches(value) or {}).values())


def known_streams(run: Run, value: Value) -> list[Stream]:
    return [stream for stream in streams_in(run, value) if stream.kind == NNX_STREAM and is_known(run, stream)]


def give_away(run: Run, value: Value) -> list[Value]:
    """The first key that an unseen callee would take from each stream. How many it takes is not known."""
    keys = []
    for stream in streams_in(run, value):
        if not is_known(run, stream):
            keys.append(run.fresh("the key of a stream"))
        else:
            keys.append(stream.key if stream.kind in (REF, VARIABLE) else operate(run, stream, "__next__"))
        forget(run, stream)
    return keys


def forget(run: Run, stream: Stream) -> None:
    """It goes on from an unknown state, so its keys still repeat if that state is copied or put back."""
    stream.key, stream.count = bind(run, forgetting, stream, effect=True), 0


def forgetting(run: Run, stream: Stream) -> Value:
    stream.key = run.fresh("the contents" if stream.kind in (REF, VARIABLE) else "the key of a stream")
    return stream.key


def is_known(run: Run, stream: Stream) -> bool:
    """A ref keeps its changes across any trace, but lanes do not take turns at it."""
    if stream.kind in (REF, STATEFUL_RNG):
        return all(step.serial in stream.home for step in run.path if step.kind in ("lane", "device"))
    return stream.home == transforms_around(run)


def copied(value: Stream | Rngs, is_deep: bool) -> Value:
    """A shallow copy shares the variables that hold the state."""
    if isinstance(value, Rngs):
        return Rngs({name: copied(stream, is_deep) for name, stream in value.streams.items()})
    if is_deep and value.counter:
        return replace(value, counter=replace(value.counter))
    return replace(value) if is_deep or value.kind == HAIKU_SEQUENCE else value


@contextmanager
def boundary(run: Run, arguments: Value, threads_state: bool) -> Iterator[list[Value]]:
    """A transform works on copies of the NNX state in its arguments. Only one that `threads_state` copies it back.

    The caller adds the transform's result to the list that it is given.
    """
    passed = [s for s in streams_in(run, arguments) if s.kind in (NNX_STREAM, VARIABLE) and is_known(run, s)]
    before, outer, home = [replace(stream) for stream in passed], run.boundaries, transforms_around(run)
    run.boundaries = (*outer, run.serial())
    results: list[Value] = []
    for stream in passed:
        stream.home = transforms_around(run)
    try:
        yield results
    finally:
        run.boundaries, returned = outer, streams_in(run, results)
        for stream, earlier in zip(passed, before, strict=True):
            stream.home = home
            if not threads_state:
                vars(stream).update(vars(earlier))
                # One object stands for both the argument and the copy that is returned, whose counts differ.
                if stream in returned:
                    forget(run, stream)


@contextmanager
def broadcast(run: Run, streams: list[Stream], threads_state: bool) -> Iterator[None]:
    """Inside a trace, each lane or pass starts from the same state of these streams, as Python's one count does."""
    homes = [(stream, stream.home) for stream in streams]
    for stream in streams:
        stream.home = transforms_around(run)
    try:
        yield
    finally:
        for stream, home in homes:
            stream.home = home
            if not threads_state:
                forget(run, stream)
