"""KEY905: a `# noqa` comment silences nothing. It is judged from the other rules' findings, so it reads no facts."""

from collections.abc import Sequence

from keylint.rule import Rule

HELP = "remove it, or it will hide the next fault here"


def message(idle: Sequence[str], unknown: Sequence[str]) -> str:
    complaints = (("silences no finding of", idle), ("names no rule with", unknown))
    return "this `noqa` " + " and ".join(f"{words} {', '.join(codes)}" for words, codes in complaints if codes)


RULE = Rule("KEY905", "unused-noqa", "warning", "A `# noqa` comment silences nothing.", on_by_default=False)
