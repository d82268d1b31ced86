"""KEY107: two keys are made separately but are equal."""

from collections.abc import Iterator

from keylint.facts import DuplicateKey, Facts
from keylint.rule import Report, Rule
from keylint_rules.stream_wording import equal_streams
from keylint_rules.wording import equality, inner_note, participle, subject


def check(facts: Facts) -> Iterator[Report]:
    for twin in facts.of(DuplicateKey):
        if twin.other is None:
            message = f"{subject(twin.use)} is past the end of its split, so it silently is the last key"
            related = [*((span, "split here") for span in twin.made), *inner_note(twin.use)]
            yield Report(twin, message, "split into more keys, or mend the index", "no such key", related, "warning")
            continue
        reason, advice = {
            "same data": ("both fold the same data into one key", "fold in different data each time"),
            "split and fold": (
                "`split(key)[i]` is `fold_in(key, i)`",
                "derive from one key in one way only: split first, then fold into a subkey",
            ),
            "past the end": ("an index past the end of a split gives its last key", "split into more keys"),
            "same seed": ("both are made from one seed", "make the key once, and split it"),
        }[twin.cause]
        related = [(twin.other.span, f"the equal key is {participle(twin.other)} here")]
        related += [*((span, "made here") for span in twin.made), *inner_note(twin.other), *inner_note(twin.use)]
        message = f"{equality(twin.use, twin.other)}: {reason}"
        yield Report(twin, message, advice, "not a new key", related, twin.verdict.severity)
    yield from equal_streams(facts)


RULE = Rule(
    "KEY107",
    "duplicate-derivation",
    "error",
    "Two keys are made separately but are equal.",
    check,
    quiet_in_tests=True,
    has_cures=True,
    claim="equal derivations",
)
