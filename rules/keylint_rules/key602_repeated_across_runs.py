"""KEY602: a draw had the key of a draw in another run or process. Only the audit reports it, so it reads no facts."""

from keylint.rule import Rule

RULE = Rule("KEY602", "repeated-across-runs", "error", "Two audited runs drew from the same keys.", needs_a_run=True)
