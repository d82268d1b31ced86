"""KEY306: process-local data is drawn from a key that all processes share."""

from collections.abc import Iterator

from keylint.facts import Facts
from keylint.facts.seeds import HostsShareKey
from keylint.rule import Report, Rule
from keylint_rules.wording import inner_note


def check(facts: Facts) -> Iterator[Report]:
    for shared in facts.of(HostsShareKey):
        use = shared.use
        message = f"`{use.key}` is the same on every process, so each draws the same local data"
        advice = "fold `jax.process_index()` into the key for this draw, and keep a common key for the initial weights"
        related = [(shared.local, "one process's part"), (shared.made, "made without the process index")]
        yield Report(shared, message, advice, "equal on all processes", related + inner_note(use))


RULE = Rule(
    "KEY306",
    "hosts-share-key",
    "warning",
    "Process-local data is drawn from a key that all processes share.",
    check,
    quiet_in_tests=True,
    has_cures=True,
    claim="key equal on all processes",
)
