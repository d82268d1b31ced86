"""KEY204: traced code takes a key from Python state."""

from collections.abc import Iterator

from keylint.facts import Facts, StatefulKey
from keylint.facts.streams import DroppedStream
from keylint.rule import Report, Rule

_IN_NNX = ("grad", "value_and_grad", "vmap", "pmap", "shard_map", "cond", "switch", "while_loop", "fori_loop")


def check(facts: Facts) -> Iterator[Report]:
    for stateful in facts.of(StatefulKey):
        around = stateful.repeater
        message = f"`{stateful.span.quote}` advances Python state once, when `{around.name}` traces this code"
        advice = "take the key outside and pass it in, or use the library's own transform, which threads its state"
        if stateful.from_rngs:
            message = f"`{stateful.span.quote}` draws from streams that `{around.name}` captured, so they never move"
            advice = (
                "pass their state in and return `nnx.state(...)` for the next call, or hand the module to `nnx.jit`"
            )
        related = [(around.span, "traced here"), *([(stateful.inner, "advanced here")] if stateful.inner else [])]
        yield Report(stateful, message, advice, "the same key every time", related)
    yield from map(_dropped, facts.of(DroppedStream))


def _dropped(stream: DroppedStream) -> Report:
    name = stream.repeater.name
    message, advice = {
        "copied": (
            f"`{name}` advances a copy of the stream that it is given, so the stream itself never moves",
            "make the module the carry"
            if name == "scan"
            else f"use `nnx.{name if name in _IN_NNX else 'jit'}`, or return the module and go on with that",
        ),
        "not returned": (
            f"the state of the streams is advanced under `{name}`, and is not returned",
            "return `nnx.state(...)` of the merged module too, and pass that to the next call",
        ),
        "ignored": (
            f"the advanced stream that `{name}` returns is not kept, so the next call starts from the old one",
            "pass on the state that the call returns, or put it back with `nnx.update`",
        ),
    }[stream.cause]
    related = [(stream.repeater.span, "traced here"), (stream.call, "called here"), (stream.draw, "drawn from here")]
    return Report(stream, message, advice, "the same key every time", related, "error" if stream.certain else "warning")


RULE = Rule(
    "KEY204",
    "stateful-key-in-trace",
    "error",
    "Traced code takes a key from Python state.",
    check,
    quiet_in_tests=True,
    has_cures=True,
    claim="frozen state",
)
