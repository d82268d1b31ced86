"""KEY407: a typed key is given to something that raises on it."""

from collections.abc import Iterator

from keylint.facts import Facts, Mishandled, Need
from keylint.rule import Report, Rule


def check(facts: Facts) -> Iterator[Report]:
    for key in facts.of(Mishandled):
        if key.problem == "as data":
            message = f"`{key.span.quote}` is a typed key, and `{key.detail}` raises on one"
            yield Report(key, message, f"pass `jax.random.key_data({key.span.quote})`", "not an array of numbers")


RULE = Rule(
    "KEY407",
    "typed-key-as-data",
    "error",
    "A typed key is given to something that raises on it.",
    check,
    needs=Need.FORMS,
    claim="typed key as data",
)
