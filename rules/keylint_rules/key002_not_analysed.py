"""KEY002: a valid file was skipped."""

from keylint.facts import Need
from keylint.rule import Rule

RULE = Rule("KEY002", "not-analysed", "error", "A valid file was skipped.", about_the_file=True, needs=Need(0))
