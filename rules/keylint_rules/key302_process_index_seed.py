"""KEY302: a seed is made from the process index."""

from collections.abc import Iterator

from keylint.facts import Facts, Need
from keylint.facts.seeds import MixedSeed
from keylint.rule import Report, Rule
from keylint_rules.wording import made_at, seed_advice


def check(facts: Facts) -> Iterator[Report]:
    for mixed in facts.of(MixedSeed):
        if mixed.process is not None:
            harm = "different runs share streams"
            index = mixed.parts[1].quote if mixed.parts else "jax.process_index()"
            advice = seed_advice(mixed, f"`{index}`") + "; initial weights need a key without the index"
            if mixed.initialises:
                harm = "each process starts from other weights"
                advice = "make the weights from a key that all processes share; fold the index in for data and dropout"
            message = f"the seed `{mixed.seed.quote}` comes from the process index, so {harm}"
            related = [(mixed.process, "the process index")] if mixed.process.row != mixed.span.row else []
            related += made_at(mixed)
            yield Report(mixed, message, advice, "another run makes this same key", related)


RULE = Rule(
    "KEY302",
    "process-index-seed",
    "warning",
    "A seed is made from the process index.",
    check,
    needs=Need.FORMS,
    has_cures=True,
    claim="colliding seeds",
)
