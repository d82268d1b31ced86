"""The `json` format."""

import json
from collections.abc import Sequence
from dataclasses import asdict

from keylint.findings import Finding

_LEADING_FIELDS = ("code", "name", "severity", "message", "help")


def render(findings: Sequence[Finding]) -> str:
    return json.dumps([dict.fromkeys(_LEADING_FIELDS) | asdict(finding) for finding in findings], indent=2) + "\n"
