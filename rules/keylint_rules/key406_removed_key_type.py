"""KEY406: an annotation names a key type that `jax.random` does not have."""

from collections.abc import Iterator

from keylint.facts import Facts, Need, RemovedType
from keylint.rule import Report, Rule


def check(facts: Facts) -> Iterator[Report]:
    from keylint.rewrite.names import plan  # Every run loads the rules, even one from the cache.

    fixes = plan(facts)
    for mention in facts.of(RemovedType):
        problem = "is a function, not a type" if mention.target.endswith("PRNGKey") else "was removed from JAX"
        message = f"`{mention.target}` {problem}"
        fix = fixes.get(mention.span.start)
        yield Report(mention, message, "write `jax.Array`", "not a type", (), None if mention.raises else "note", fix)


RULE = Rule(
    "KEY406",
    "removed-key-type",
    "warning",
    "An annotation names a key type that `jax.random` does not have.",
    check,
    shares_import_edits=True,
    needs=Need.MIGRATION,
)
