"""KEY901: a key may be reused, in unseen code or in a way that is often meant."""

from collections.abc import Iterator

from keylint.facts import DuplicateKey, Escape, Facts, Need, Reuse, Sharing
from keylint.rule import Report, Rule
from keylint_rules.wording import advice, equality, hand_on_advice, notes, participle, subject


def check(facts: Facts) -> Iterator[Report]:
    for reuse in facts.of(Reuse):
        again = f"by every lane or iteration of `{reuse.repeater.name}`" if reuse.repeater else "twice"
        message = f"{subject(reuse.use)} may be used {again}{_excused(reuse)}"
        yield Report(reuse, message, advice(reuse), participle(reuse.use), notes(reuse))
    for twin in facts.of(DuplicateKey):
        if twin.other:
            message = f"{equality(twin.use, twin.other)}{_excused(twin)}"
            related = [(twin.other.span, "the equal key"), *((span, "made here") for span in twin.made)]
            yield Report(twin, message, "derive each key differently", participle(twin.use), related)
    for escape in facts.of(Escape):
        use = escape.use
        message = f"{subject(use)} is {participle(use)} and also {'stored' if escape.stored else 'returned'}"
        how = hand_on_advice(use, "stored" if escape.stored else "returned")
        yield Report(escape, message, how, "may be used up", [(use.span, f"{participle(use)} here")])


def _excused(sharing: Sharing) -> str:
    return f"; it looks meant: {sharing.verdict.purpose.value}" if sharing.verdict.purpose else ""


RULE = Rule(
    "KEY901",
    "possible-reuse",
    "warning",
    "A key may be reused, in unseen code or in a way that is often meant.",
    check,
    on_by_default=False,
    quiet_in_tests=True,
    needs=Need.FAULTS | Need.GUESSES,
)
