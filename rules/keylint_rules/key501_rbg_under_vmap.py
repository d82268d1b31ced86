"""KEY501: `rbg` keys are mapped with `vmap`."""

from collections.abc import Iterator

from keylint.facts import Facts, Mishandled, Need
from keylint.rule import Report, Rule


def check(facts: Facts) -> Iterator[Report]:
    for key in facts.of(Mishandled):
        if key.problem == "first key only":
            message = f"`{key.span.quote}` holds {key.detail} keys, and `vmap` draws the whole batch from the first"
            advice = "use the default generator for mapped keys, or draw the batch from one key"
            yield Report(
                key, message, advice, "all but the first are ignored", [(key.cause, "mapped here")] if key.cause else []
            )


RULE = Rule(
    "KEY501",
    "rbg-under-vmap",
    "warning",
    "`rbg` keys are mapped with `vmap`.",
    check,
    needs=Need.FORMS,
    claim="batched generator",
)
