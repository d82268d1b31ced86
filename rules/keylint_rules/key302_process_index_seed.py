"""KEY302: a seed is made from the process index."""

from collections.abc import Iterator

from keylint.facts import Facts, MixedSeed, Need
from keylint.rewrite.cures import fold_index
from keylint.rule import Report, Rule
from keylint_rules.wording import made_at


def check(facts: Facts) -> Iterator[Report]:
    for mixed in facts.of(MixedSeed):
        if mixed.process is not None:
            base = mixed.parts[0].quote if mixed.parts else "seed"
            message = f"the seed `{mixed.seed.quote}` comes from the process index, so different runs share streams"
            advice = f"write `jax.random.fold_in(jax.random.key({base}), {mixed.process.quote})`"
            related = [(mixed.process, "the process index")] if mixed.process.row != mixed.span.row else []
            related += made_at(mixed)
            yield Report(mixed, message, advice, "another run makes this same key", related, fix=fold_index(mixed))


RULE = Rule(
    "KEY302",
    "process-index-seed",
    "warning",
    "A seed is made from the process index.",
    check,
    rivalry=14,
    needs=Need.FORMS,
    claim="colliding seeds",
)
