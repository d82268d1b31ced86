"""KEY105: every lane of a mapped function draws from one key."""

from collections.abc import Iterator

from keylint.facts import Facts, Reuse
from keylint.rule import Report, Rule
from keylint_rules.stream_wording import equal_streams
from keylint_rules.wording import advice, notes, same


def check(facts: Facts) -> Iterator[Report]:
    for reuse in facts.of(Reuse):
        assert reuse.repeater is not None
        if reuse.cause and reuse.cause.kind == "repeated":
            message = f"neighbouring lanes of `{reuse.repeater.name}` get equal keys"
            yield Report(reuse, message, "split one key for each lane", "so they draw the same numbers", notes(reuse))
            continue
        message = f"every lane of `{reuse.repeater.name}` gets {same(reuse.use)}"
        yield Report(
            reuse, message, advice(reuse), "so every lane draws the same numbers", notes(reuse), reuse.verdict.severity
        )
    yield from equal_streams(facts)


RULE = Rule(
    "KEY105",
    "broadcast-key",
    "warning",
    "Every lane of a mapped function draws from one key.",
    check,
    quiet_in_tests=True,
    has_cures=True,
    claim="repeated use",
)
