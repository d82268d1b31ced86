"""KEY303: a seed or folded value does not fit in 32 unsigned bits."""

from collections.abc import Iterator

from keylint.facts import Facts, Need
from keylint.facts.seeds import OutOfRange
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
            "lost seed": (
                f"the seed of `{text}` has a part beyond its low 32 bits, which is silently dropped",
                "make the key from one number, and fold the other in",
            ),
            "huge seed": (f"the seed of `{text}` does not fit in 64 bits, and JAX raises", "reduce it with `% 2**32`"),
            "truncated": (
                f"`{text}` comes from a fraction below 1, so it is cut to 0 and gives one key",
                "fold in the index of the step",
            ),
            "negative": (f"`{text}` is negative, and `fold_in` raises on that", "fold in a number from 0 to 2**32 - 1"),
            "fractional": (f"`{text}` is cut to a whole number, so nearby values give one key", "fold in an integer"),
            "wide data": (f"`{text}` is wider than the 32 bits that `fold_in` takes", "fold in each word separately"),
        }[value.problem]
        note = "gives the same key" if value.problem == "wide seed" else "has no effect"
        related = [(value.other, note)] if value.other else []
        yield Report(value, message, advice, "out of range", related, _grade(value))


def _grade(value: OutOfRange) -> Severity:
    if value.problem in ("negative", "wide data", "huge seed"):
        return "error"
    return "note" if value.problem == "wide seed" and value.other is None else "warning"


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
