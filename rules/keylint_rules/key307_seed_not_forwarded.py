"""KEY307: a function has a seed or key, and lets a callee fall back on a constant."""

from collections.abc import Iterator

from keylint.facts import Facts
from keylint.facts.seeds import SeedNotForwarded
from keylint.rule import Report, Rule
from keylint_rules.wording import inner_note, participle


def check(facts: Facts) -> Iterator[Report]:
    for call in facts.of(SeedNotForwarded):
        use, keyword, held = call.use, call.keyword, call.held
        message = f"`{call.callee}` is given no `{keyword}`, so it draws the same numbers whatever `{held}` is"
        advice = f"give it a `{keyword}` of its own, made from `{held}`; or pass the constant, if that is meant"
        related = [
            (call.parameter, "falls back on a constant"),
            (use.span, f"{participle(use)} here"),
            *inner_note(use),
        ]
        yield Report(call, message, advice, f"`{keyword}` is left out", related)


RULE = Rule(
    "KEY307",
    "seed-not-forwarded",
    "warning",
    "A function has a seed or key, and lets a callee fall back on a constant.",
    check,
    quiet_in_tests=True,
    claim="seed has no effect",
)
