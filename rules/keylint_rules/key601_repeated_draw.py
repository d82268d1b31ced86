"""KEY601: two draws of a real run had equal key bits. Only the audit reports it, so it reads no facts."""

from keylint.rule import Rule

RULE = Rule("KEY601", "repeated-draw", "error", "Two draws of an audited run had the same key.", needs_a_run=True)
