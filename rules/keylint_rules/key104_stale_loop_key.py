"""KEY104: the body of a `lax` loop uses a key that does not advance."""

from collections.abc import Iterator

from keylint.facts import Facts, Repeat
from keylint.rule import Report, Rule
from keylint_rules.wording import cure, notes, participle, reuses, severity


def check(facts: Facts) -> Iterator[Report]:
    for reuse in reuses(facts, Repeat.LAX_LOOP):
        assert reuse.repeater is not None
        use, loop = reuse.use, reuse.repeater.name
        if reuse.carried:
            message = f"`{use.key}` is {participle(use)} and then carried into the next pass of `{loop}`"
        else:
            message = f"the same `{use.key}` is {participle(use)} in every pass of `{loop}`"
        yield Report(
            reuse, message, cure(reuse), "used up here, and again in the next pass", notes(reuse), severity(reuse)
        )


RULE = Rule(
    "KEY104",
    "stale-loop-key",
    "error",
    "The body of a `lax` loop uses a key that does not advance.",
    check,
    rivalry=4,
    quiet_in_tests=True,
    claim="stale carry",
)
