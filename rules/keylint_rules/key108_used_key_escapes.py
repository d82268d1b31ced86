"""KEY108: a used key is returned or stored for later."""

from collections.abc import Iterator

from keylint.facts import Escape, Facts
from keylint.rule import Report, Rule
from keylint_rules.wording import hand_on_advice, inner_note, participle, subject


def check(facts: Facts) -> Iterator[Report]:
    for escape in facts.of(Escape):
        use, verb = escape.use, "stored" if escape.stored else "returned"
        related = [(use.span, f"{participle(use)} here"), *inner_note(use)]
        message = f"{subject(use)} is {participle(use)} and also {verb}"
        yield Report(escape, message, hand_on_advice(use, verb), "whoever uses it next repeats those bits", related)


RULE = Rule(
    "KEY108",
    "used-key-escapes",
    "warning",
    "A used key is returned or stored for later.",
    check,
    quiet_in_tests=True,
    has_cures=True,
    claim="used key escapes",
)
