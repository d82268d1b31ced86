"""KEY902: a subkey or key parameter is never used."""

from collections.abc import Iterator

from keylint.facts import Facts, Need, UnusedKey
from keylint.rule import Report, Rule


def check(facts: Facts) -> Iterator[Report]:
    for key in facts.of(UnusedKey):
        name = key.span.text
        if key.parameter:
            yield Report(
                key, f"the key parameter `{name}` is never used", f"use it, or say so with `del {name}`", "unused"
            )
        else:
            advice = "check whether another key is used in its place; if it is spare, call it `_`"
            yield Report(key, f"the subkey `{name}` is never used", advice, "unused")


RULE = Rule(
    "KEY902",
    "unused-key",
    "warning",
    "A subkey or key parameter is never used.",
    check,
    on_by_default=False,
    needs=Need.LINT,
)
