"""KEY403: the words of a raw key are used as keys or seeds."""

from collections.abc import Iterator

from keylint.facts import Facts, Mishandled, Need
from keylint.rule import Report, Rule


def check(facts: Facts) -> Iterator[Report]:
    for key in facts.of(Mishandled):
        if key.problem == "word":
            message = f"`{key.span.quote}` seeds a key from one word of another, and drops the rest"
            yield Report(key, message, "derive it with `jax.random.split` or `jax.random.fold_in`", "half a key")
        elif key.problem == "buffer axis":
            message = (
                f"`{key.span.quote}` is mapped over the words of its keys, so each lane gets halves of different keys"
            )
            related = [(key.cause, "mapped here")] if key.cause else []
            yield Report(
                key, message, "map over a leading axis: the last one holds each key's words", "raw keys", related
            )


RULE = Rule(
    "KEY403",
    "key-buffer-access",
    "warning",
    "The words of a raw key are used as keys or seeds.",
    check,
    needs=Need.FORMS,
    claim="key words",
)
