"""KEY109: a method uses a stored key that nothing replaces."""

from collections.abc import Iterator

from keylint.facts import Facts, StuckKey
from keylint.rule import Report, Rule
from keylint_rules.stuck_wording import stuck_wording
from keylint_rules.wording import inner_note, participle, subject


def check(facts: Facts) -> Iterator[Report]:
    for stuck in facts.of(StuckKey):
        use = stuck.use
        message = f"{subject(use)} is {participle(use)} but never replaced, so every call of `{stuck.method}` repeats"
        advice = "take a key as an argument"
        if not use.held:
            advice = (
                f"store a successor, as in `{use.key}, subkey = jax.random.split({use.key})`, and use the subkey; "
                f"in a frozen object or in traced code, {advice}"
            )
        related = [(stuck.written, "set only here"), *inner_note(use)]
        if stuck.cause != "never":
            message, advice, note = stuck_wording(stuck, advice)
            related[0] = stuck.written, note
        yield Report(stuck, message, advice, "the same key in every call", related, "error" if stuck.certain else None)


RULE = Rule(
    "KEY109",
    "stored-key-never-advanced",
    "warning",
    "A method uses a stored key that nothing replaces.",
    check,
    quiet_in_tests=True,
    has_cures=True,
    claim="same key in each call",
)
