"""KEY203: a key is made from a constant seed where it should vary."""

from collections.abc import Iterator

from keylint.facts import ConstantKey, Facts
from keylint.rule import Report, Rule
from keylint_rules.wording import inner_note, participle


def check(facts: Facts) -> Iterator[Report]:
    for constant in facts.of(ConstantKey):
        use, around = constant.use, constant.repeater
        related = [(use.span, f"{participle(use)} here"), *inner_note(use)]
        related += [(constant.source, "made here")] if constant.source else []
        if constant.omitted:
            message = f"no caller gives `{constant.method}` a key, so every call falls back on this constant"
            advice = "pass a new subkey in each call, and consider making the argument required"
            related.append((constant.omitted, "called without a key"))
        elif constant.method:
            message = f"each call of `{constant.method}` makes one constant key, so its numbers never change"
            advice = "take a key as an argument, or split a stored one in each call"
        elif around is None:
            message = "a key from a constant seed replaces the key that the caller passed"
            advice = "remove the assignment, or make it a default under `if ... is None`"
        else:
            where = f"under `{around.name}`" if constant.traced else "in every iteration"
            message = f"a key is made from a constant seed {where}, so its numbers never change"
            advice = "make the key once, outside, and pass in a new subkey each time; or fold in something that varies"
            related.append((around.span, "repeated by this"))
        yield Report(constant, message, advice, "always the same key", related, "error" if constant.certain else None)


RULE = Rule(
    "KEY203",
    "constant-key",
    "warning",
    "A key is made from a constant seed where it should vary.",
    check,
    quiet_in_tests=True,
    claim="constant key",
)
