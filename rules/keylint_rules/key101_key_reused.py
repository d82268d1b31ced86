"""KEY101: one key is drawn from twice."""

from collections.abc import Iterator

from keylint.facts import Facts, Reuse
from keylint.rule import Report, Rule
from keylint_rules.wording import advice, notes, participle, subject


def check(facts: Facts) -> Iterator[Report]:
    for reuse in facts.of(Reuse):
        message = f"{subject(reuse.use)} was already used, and is {participle(reuse.use)} again"
        label = "gets the same random bits" if reuse.draws else "would get the same random bits"
        yield Report(reuse, message, advice(reuse), label, notes(reuse), reuse.verdict.severity)


RULE = Rule(
    "KEY101",
    "key-reused",
    "error",
    "One key is drawn from twice.",
    check,
    quiet_in_tests=True,
    has_cures=True,
    claim="two uses",
)
