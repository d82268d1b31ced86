"""KEY102: a key is split and also used again."""

from collections.abc import Iterator

from keylint.facts import Facts, Reuse
from keylint.rule import Report, Rule
from keylint_rules.wording import advice, notes, participle, subject


def check(facts: Facts) -> Iterator[Report]:
    for reuse in facts.of(Reuse):
        use, label = reuse.use, "gives the same subkeys again"
        if reuse.other is None and reuse.repeater:
            message = f"{subject(use)} is {participle(use)} in every iteration without being replaced"
        elif all(each.action == "split" for each in reuse.uses):
            message = f"{subject(use)} is {participle(use)} again without being replaced"
        else:
            earlier = "used" if use.action == "split" else "split"
            message = f"{subject(use)} is {participle(use)} after it was {earlier}"
            label = "a key and its subkeys are made of the same bits"
        yield Report(reuse, message, advice(reuse), label, notes(reuse), reuse.verdict.severity)


RULE = Rule(
    "KEY102",
    "split-without-reassign",
    "error",
    "A key is split and also used again.",
    check,
    quiet_in_tests=True,
    has_cures=True,
    claim="two uses",
)
