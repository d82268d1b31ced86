"""KEY001: a file cannot be read or parsed."""

from keylint.facts import Need
from keylint.rule import Rule

RULE = Rule(
    "KEY001", "unreadable-file", "error", "A file cannot be read or parsed.", about_the_file=True, needs=Need(0)
)
