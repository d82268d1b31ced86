"""KEY301: a seed is made by adding to another."""

from collections.abc import Iterator

from keylint.facts import Facts, Need
from keylint.facts.seeds import MixedSeed
from keylint.findings import Severity
from keylint.rule import Report, Rule
from keylint_rules.wording import made_at, seed_advice


def check(facts: Facts) -> Iterator[Report]:
    for mixed in facts.of(MixedSeed):
        index = f"`{mixed.parts[1].quote}`" if mixed.parts else "the index"
        message = f"the seed `{mixed.seed.quote}` is made by arithmetic, so runs with nearby seeds share streams"
        advice = seed_advice(mixed, index if mixed.is_small else f"{index}, modulo 2**32,")
        if mixed.is_far:
            message = f"the seed `{mixed.seed.quote}` is made by arithmetic, so it is another run's seed too"
        severity: Severity | None = "note" if mixed.is_far else None
        yield Report(mixed, message, advice, "another seed gives this same key", made_at(mixed), severity)


RULE = Rule(
    "KEY301",
    "seed-arithmetic",
    "warning",
    "A seed is made by adding to another.",
    check,
    quiet_in_tests=True,
    needs=Need.FORMS,
    has_cures=True,
    claim="colliding seeds",
)
