"""KEY105: every lane of a mapped function draws from one key."""

from collections.abc import Iterator

from keylint.facts import Facts, Repeat
from keylint.rule import Report, Rule
from keylint_rules.stream_wording import equal_streams
from keylint_rules.wording import cure, notes, reuses


def check(facts: Facts) -> Iterator[Report]:
    for reuse in reuses(facts, Repeat.LANES):
        assert reuse.repeater is not None
        message = f"every lane of `{reuse.repeater.name}` gets the same `{reuse.use.key}`"
        yield Report(reuse, message, cure(reuse), "so every lane draws the same numbers", notes(reuse))
    yield from equal_streams(facts, "lanes", "shared", "not split")


RULE = Rule(
    "KEY105",
    "broadcast-key",
    "warning",
    "Every lane of a mapped function draws from one key.",
    check,
    rivalry=5,
    quiet_in_tests=True,
    claim="repeated use",
)
