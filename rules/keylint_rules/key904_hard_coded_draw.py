"""KEY904: a test compares a draw with a literal value."""

from collections.abc import Iterator

from keylint.facts import Facts, HardCodedDraw, Need
from keylint.rule import Report, Rule


def check(facts: Facts) -> Iterator[Report]:
    for comparison in facts.of(HardCodedDraw):
        message = "this test pins the value of a draw, which changes between JAX versions"
        yield Report(comparison, message, "test a property of the draw, such as its range or mean", "pinned here")


RULE = Rule(
    "KEY904",
    "hard-coded-draw",
    "warning",
    "A test compares a draw with a literal value.",
    check,
    on_by_default=False,
    needs=Need.LINT,
)
