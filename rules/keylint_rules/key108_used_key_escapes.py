"""KEY108: a used key is returned or stored for later."""

from collections.abc import Iterator

from keylint.facts import Escape, Facts
from keylint.rule import Report, Rule
from keylint_rules.wording import inner_note, participle, split_line


def check(facts: Facts) -> Iterator[Report]:
    # Where a caller only hands on what its callee returned, the callee comes first and claims the fault.
    for escape in sorted(facts.of(Escape), key=lambda escape: escape.depth):
        if escape.evident:
            use, verb = escape.use, "stored" if escape.stored else "returned"
            advice = f"{split_line(use.key)}, use one half and hand on the other"
            if escape.spare:
                advice = f"`{escape.spare}` is split off and never used: use one of the two, and hand on the other"
            related = [(use.span, f"{participle(use)} here"), *inner_note(use)]
            message = f"`{use.key}` is {participle(use)} and also {verb}"
            yield Report(escape, message, advice, "whoever uses it next repeats those bits", related)


RULE = Rule(
    "KEY108",
    "used-key-escapes",
    "warning",
    "A used key is returned or stored for later.",
    check,
    rivalry=12,
    quiet_in_tests=True,
    claim="used key escapes",
)
