"""What keylint says about itself: `--explain` and `--version`."""

from keylint.config.errors import unknown
from keylint_rules import RULES, page


def version() -> str:
    from importlib import metadata

    return metadata.version("keylint")


def explain(word: str) -> str:
    """The page of the rule with this code or name, or for "" a list of the rules."""
    if not word:
        width = max(len(rule.name) for rule in RULES)
        return "".join(
            f"{rule.code}  {rule.name:<{width}}  {rule.summary}{'' if rule.on_by_default else ' (off by default)'}\n"
            for rule in sorted(RULES, key=lambda rule: rule.code)
        )
    for rule in RULES:
        if word.lower() in (rule.code.lower(), rule.name):
            return page(rule.code)
    raise unknown("rule", word, [name for rule in RULES for name in (rule.code, rule.name)])
