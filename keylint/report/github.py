"""The `github` format: workflow commands that annotate a pull request."""

from collections.abc import Sequence

from keylint.findings import Finding
from keylint.report.text import footnotes, is_refuted, visible, where

_LEVELS = {"error": "error", "warning": "warning", "note": "notice"}


def render(findings: Sequence[Finding]) -> str:
    return "".join(map(_command, findings))


def _command(finding: Finding) -> str:
    properties: dict[str, object] = {"title": f"keylint {finding.code} ({finding.name})", "file": finding.filename}
    start, end = finding.location, finding.end_location
    if finding.cell is not None:
        properties["line"] = 1  # A cell's rows are not the file's. The message names the cell.
    elif start.row == end.row:
        properties |= {"line": start.row, "col": start.column, "endLine": end.row, "endColumn": end.column}
    else:
        properties |= {"line": start.row, "endLine": end.row}  # GitHub takes columns only within one line.
    lines = [f"{where(finding)}: {finding.code} {finding.message}"]
    lines += [f"{where(site)}: {site.message}" for site in finding.related]
    lines += [f"{title}: {text}" for title, text in footnotes(finding)]
    level = "notice" if is_refuted(finding) else _LEVELS[finding.severity]
    listed = ",".join(f"{name}={_property(str(value))}" for name, value in properties.items())
    return f"::{level} {listed}::{'%0A'.join(map(_data, lines))}\n"


def _data(text: str) -> str:
    return visible(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")
