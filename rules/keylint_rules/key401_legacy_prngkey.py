"""KEY401: `jax.random.PRNGKey` makes a raw key."""

from collections.abc import Iterator

from keylint.facts import Facts, LegacyKey, Need
from keylint.findings import Finding
from keylint.rule import Report, Rule

_LOST = "a raw key that leaves keylint's sight"
TOGETHER = "migrates together with this call"


def check(facts: Facts) -> Iterator[Report]:
    fixes = {}
    if facts.with_migration:
        from keylint.rewrite.names import plan  # Every run loads the rules, and few need their fixes.

        fixes = plan(facts)
    keys = list(facts.of(LegacyKey))
    for key in keys:
        message, advice, related = "`PRNGKey` makes a raw uint32 key", "write `jax.random.key` for a typed key", []
        fix = fixes.get(key.span.start)
        if obstacle := key.obstacle:
            verdict = "stays raw" if obstacle.blocks else "is unsafe to migrate"
            message = f"this `PRNGKey` {verdict}: {obstacle.reason}"
            advice = f"{obstacle.advice}; then write `jax.random.key`"
            related = [(obstacle.span, obstacle.reason)]
        elif not facts.with_migration:
            advice += "; `keylint --diff` shows where that is safe, and `--select KEY401` says why not"
        elif fix is None:
            advice += ", together with the keys that it meets and the import that it needs"
        partners = (other for other in keys if facts.with_migration and other.group == key.group and other is not key)
        related += ((other.span, TOGETHER) for other in partners)
        yield Report(key, message, advice, _LOST if obstacle and obstacle.is_lost else "a raw key", related, fix=fix)


def is_only_lost(finding: Finding) -> bool:
    """Whether its fix is unsafe only because the key, or one that it meets, leaves keylint's sight."""
    return finding.label == _LOST


RULE = Rule(
    "KEY401",
    "legacy-prngkey",
    "note",
    "`jax.random.PRNGKey` makes a raw key.",
    check,
    shares_import_edits=True,
    needs=Need.MIGRATION,
    folded_as="the legacy `PRNGKey`",
)
