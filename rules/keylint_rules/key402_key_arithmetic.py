"""KEY402: arithmetic is done on a key."""

from collections.abc import Iterator

from keylint.facts import Facts, Mishandled, Need
from keylint.rule import Report, Rule


def check(facts: Facts) -> Iterator[Report]:
    for key in facts.of(Mishandled):
        if key.problem == "arithmetic":
            message = f"`{key.span.quote}` does arithmetic on a key: typed keys raise, and raw ones may collide"
            advice = "derive a key with `jax.random.fold_in(key, data)`"
            yield Report(key, message, advice, "not a way to derive keys", [], None if key.raises else "warning")


RULE = Rule(
    "KEY402", "key-arithmetic", "error", "Arithmetic is done on a key.", check, needs=Need.FORMS, claim="key arithmetic"
)
