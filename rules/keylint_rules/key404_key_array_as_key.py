"""KEY404: an array of keys is given where one key is needed."""

from collections.abc import Iterator

from keylint.facts import Facts, Mishandled, Need
from keylint.rule import Report, Rule


def check(facts: Facts) -> Iterator[Report]:
    for key in facts.of(Mishandled):
        if key.problem == "array":
            message = f"`{key.detail}` is an array of keys, and one key is needed here"
            advice = "unpack the split, as in `key, subkey = jax.random.split(key)`, or map over it with `jax.vmap`"
            yield Report(key, message, advice, "JAX raises on this", [(key.cause, "split here")] if key.cause else [])


RULE = Rule(
    "KEY404",
    "key-array-as-key",
    "error",
    "An array of keys is given where one key is needed.",
    check,
    needs=Need.FORMS,
    claim="key array",
)
