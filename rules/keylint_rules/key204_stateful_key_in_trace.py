"""KEY204: traced code takes a key from Python state."""

from collections.abc import Iterator

from keylint.facts import Facts, StatefulKey
from keylint.rule import Report, Rule


def check(facts: Facts) -> Iterator[Report]:
    for stateful in facts.of(StatefulKey):
        around = stateful.repeater
        message = f"`{stateful.span.quote}` advances Python state once, when `{around.name}` traces this code"
        advice = "take the key outside and pass it in, or use the library's own transform, which threads its state"
        related = [(around.span, "traced here"), *([(stateful.inner, "advanced here")] if stateful.inner else [])]
        yield Report(stateful, message, advice, "the same key every time", related)


RULE = Rule(
    "KEY204",
    "stateful-key-in-trace",
    "error",
    "Traced code takes a key from Python state.",
    check,
    rivalry=3,
    quiet_in_tests=True,
    claim="frozen state",
)
