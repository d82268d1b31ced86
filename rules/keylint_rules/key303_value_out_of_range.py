"""KEY303: a seed or folded value does not fit in 32 unsigned bits."""

from collections.abc import Iterator

from keylint.facts import Facts, Need, OutOfRange
from keylint.findings import Severity
from keylint.rule import Report, Rule


def check(facts: Facts) -> Iterator[Report]:
    for value in facts.of(OutOfRange):
        text = value.span.quote
        message, advice = {
            "wide seed": (
                f"the seed of `{text}` is wider than 32 bits, and the high bits are silently dropped",
                "reduce it with `% 2**32` to say so, or fold the high word in",
            ),
            "negative": (f"`{text}` is negative, and `fold_in` raises on that", "fold in a number from 0 to 2**32 - 1"),
            "fractional": (f"`{text}` is cut to a whole number, so nearby values give one key", "fold in an integer"),
            "wide data": (f"`{text}` is wider than the 32 bits that `fold_in` takes", "fold in each word separately"),
        }[value.problem]
        severity: Severity = "error" if value.problem in ("negative", "wide data") else "warning"
        yield Report(value, message, advice, "out of range", severity=severity)


RULE = Rule(
    "KEY303",
    "value-out-of-range",
    "warning",
    "A seed or folded value does not fit in 32 unsigned bits.",
    check,
    quiet_in_tests=True,
    needs=Need.FORMS,
    claim="value out of range",
)
