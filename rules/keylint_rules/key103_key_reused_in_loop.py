"""KEY103: a loop draws from a key that does not change."""

from collections.abc import Iterator

from keylint.facts import Facts, Reuse
from keylint.rule import Report, Rule
from keylint_rules.stream_wording import equal_streams
from keylint_rules.wording import advice, notes, participle, same, subject


def check(facts: Facts) -> Iterator[Report]:
    for reuse in facts.of(Reuse):
        each = "for every leaf" if reuse.repeater and reuse.repeater.name == "tree.map" else "in every iteration"
        message = f"{same(reuse.use)} is {participle(reuse.use)} {each}"
        if reuse.other:
            message = f"{subject(reuse.use)} was used in the previous iteration, and is {participle(reuse.use)} again"
        yield Report(reuse, message, advice(reuse), f"repeats its numbers {each}", notes(reuse), reuse.verdict.severity)
    yield from equal_streams(facts)


RULE = Rule(
    "KEY103",
    "key-reused-in-loop",
    "error",
    "A loop draws from a key that does not change.",
    check,
    quiet_in_tests=True,
    has_cures=True,
    claim="repeated use",
)
