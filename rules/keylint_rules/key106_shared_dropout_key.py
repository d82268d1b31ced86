"""KEY106: dropout shares its key."""

from collections.abc import Iterator

from keylint.facts import Facts, Repeat, Reuse
from keylint.rule import Report, Rule
from keylint_rules.wording import advice, notes


def check(facts: Facts) -> Iterator[Report]:
    for reuse in facts.of(Reuse):
        if reuse.repeat is Repeat.LANES:
            sharers = "every lane"
        elif reuse.repeater and not reuse.other:
            sharers = "every iteration"
        elif all(use.dropout for use in reuse.uses):
            sharers = "two dropout calls"
        else:
            sharers = "dropout and other randomness"
        message = f"the dropout key {'in ' * reuse.use.held}`{reuse.use.key}` is shared by {sharers}"
        label = "the mask repeats" if all(use.dropout for use in reuse.uses) else "the mask is tied to the other use"
        yield Report(reuse, message, advice(reuse), label, notes(reuse), reuse.verdict.severity)


RULE = Rule(
    "KEY106",
    "shared-dropout-key",
    "error",
    "Dropout shares its key.",
    check,
    quiet_in_tests=True,
    has_cures=True,
    claim="shared use",
)
