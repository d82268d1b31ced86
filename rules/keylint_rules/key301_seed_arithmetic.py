"""KEY301: a seed is made by adding to another."""

from collections.abc import Iterator

from keylint.facts import Facts, MixedSeed, Need
from keylint.rewrite.cures import fold_index
from keylint.rule import Report, Rule
from keylint_rules.wording import made_at


def check(facts: Facts) -> Iterator[Report]:
    for mixed in facts.of(MixedSeed):
        if mixed.process is None:
            base, index = (part.quote for part in mixed.parts) if mixed.parts else ("seed", "index")
            message = f"the seed `{mixed.seed.quote}` is made by arithmetic, so runs with nearby seeds share streams"
            advice = f"write `jax.random.fold_in(jax.random.key({base}), {index})`"
            yield Report(
                mixed, message, advice, "another seed gives this same key", made_at(mixed), fix=fold_index(mixed)
            )


RULE = Rule(
    "KEY301",
    "seed-arithmetic",
    "warning",
    "A seed is made by adding to another.",
    check,
    rivalry=15,
    quiet_in_tests=True,
    needs=Need.FORMS,
    claim="colliding seeds",
)
