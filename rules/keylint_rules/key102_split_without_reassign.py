"""KEY102: a key is split and also used again."""

from collections.abc import Iterator

from keylint.facts import Facts, Repeat
from keylint.rewrite.cures import keep_successor
from keylint.rule import Report, Rule
from keylint_rules.wording import cure, notes, participle, reuses, severity


def check(facts: Facts) -> Iterator[Report]:
    for reuse in reuses(facts, Repeat.SEQUENCE, Repeat.PYTHON_LOOP):
        if not reuse.splits:
            continue
        use, label = reuse.use, "gives the same subkeys again"
        if reuse.other is None and reuse.repeater:
            message = f"`{use.key}` is {participle(use)} in every pass without being replaced"
        elif all(each.action == "split" for each in reuse.uses):
            message = f"`{use.key}` is {participle(use)} again without being replaced"
        else:
            earlier = "used" if use.action == "split" else "split"
            message = f"`{use.key}` is {participle(use)} after it was {earlier}"
            label = "a key and its subkeys are made of the same bits"
        advice = cure(reuse)
        if reuse.dropped and not reuse.spare:
            advice = f"write `{reuse.dropped.key}` in place of `_` on line {reuse.dropped.span.row}"
        yield Report(reuse, message, advice, label, notes(reuse), severity(reuse), keep_successor(reuse))


RULE = Rule(
    "KEY102",
    "split-without-reassign",
    "error",
    "A key is split and also used again.",
    check,
    rivalry=9,
    quiet_in_tests=True,
    claim="two uses",
)
