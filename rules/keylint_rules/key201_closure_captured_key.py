"""KEY201: a jitted function uses a key that it captured."""

from collections.abc import Iterator

from keylint.facts import CapturedKey, Facts
from keylint.findings import Severity
from keylint.rule import Report, Rule
from keylint_rules.wording import inner_note, subject


def check(facts: Facts) -> Iterator[Report]:
    for captured in facts.of(CapturedKey):
        use, jit = captured.use, captured.repeater
        message = f"{subject(use)} is captured by a function under `{jit.name}`, so every call draws the same numbers"
        advice = f"take the key as an argument, or fold an argument such as the step into `{use.key}`"
        related = [(jit.span, "traced once, with the key as a constant"), *inner_note(use)]
        severity: Severity = "error" if captured.certain else "warning"
        yield Report(captured, message, advice, "the same key in every call", related, severity)


RULE = Rule(
    "KEY201",
    "closure-captured-key",
    "error",
    "A jitted function uses a key that it captured.",
    check,
    quiet_in_tests=True,
    claim="captured key",
)
