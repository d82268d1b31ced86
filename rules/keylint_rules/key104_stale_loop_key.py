"""KEY104: the body of a `lax` loop uses a key that does not advance."""

from collections.abc import Iterator

from keylint.facts import Facts, Reuse
from keylint.rule import Report, Rule
from keylint_rules.wording import advice, notes, participle, same, subject


def check(facts: Facts) -> Iterator[Report]:
    for reuse in facts.of(Reuse):
        assert reuse.repeater is not None
        use, loop = reuse.use, reuse.repeater.name
        if reuse.carried:
            message = f"{subject(use)} is {participle(use)} and then carried into the next iteration of `{loop}`"
        else:
            message = f"{same(use)} is {participle(use)} in every iteration of `{loop}`"
        yield Report(
            reuse,
            message,
            advice(reuse),
            "used up here, and again in the next iteration",
            notes(reuse),
            reuse.verdict.severity,
        )


RULE = Rule(
    "KEY104",
    "stale-loop-key",
    "error",
    "The body of a `lax` loop uses a key that does not advance.",
    check,
    quiet_in_tests=True,
    has_cures=True,
    claim="stale carry",
)
