"""The `concise` format: one line a finding."""

from collections.abc import Sequence

from keylint.findings import Finding
from keylint.report.text import Palette, visible, where


def render(findings: Sequence[Finding], palette: Palette) -> str:
    return "".join(_line(finding, palette) for finding in findings)


def _line(finding: Finding, palette: Palette) -> str:
    place, code = palette.paint("strong", visible(where(finding))), palette.paint(finding.severity, finding.code)
    verdict = f" [{finding.confirmation.verdict}]" if finding.confirmation else ""
    return f"{place}: {code} {visible(finding.message)}{verdict}\n"
