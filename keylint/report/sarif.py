"""The `sarif` format: SARIF 2.1.0, for code scanning services."""

import json
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any
from urllib.parse import quote

from keylint.findings import Edit, Finding, Fix, Place, Related
from keylint.report.text import footnotes, is_refuted
from keylint.rule import Rule

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LIKE_A_LINK = re.compile(r"\[([^\[\]]*)\](?=\()")

Json = dict[str, Any]


def render(findings: Sequence[Finding], rules: Sequence[Rule], page: Callable[[str], str], version: str) -> str:
    indices = {rule.code: index for index, rule in enumerate(rules)}
    run = {
        "tool": {"driver": {"name": "keylint", "version": version, "rules": [_rule(r, page(r.code)) for r in rules]}},
        "columnKind": "unicodeCodePoints",
        "results": [_result(finding, indices[finding.code]) for finding in findings],
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _rule(rule: Rule, page: str) -> Json:
    return {
        "id": rule.code,
        "name": rule.name,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": rule.summary},
        "help": {**_message(page), "markdown": _without_placeholders(page)},
        "defaultConfiguration": {"level": rule.severity, "enabled": rule.on_by_default},
    }


def _result(finding: Finding, rule_index: int) -> Json:
    lines = [finding.message, *(f"{title}: {text}" for title, text in footnotes(finding))]
    result = {
        "ruleId": finding.code,
        "ruleIndex": rule_index,
        "level": "note" if is_refuted(finding) else finding.severity,
        "message": _message(_cell_prefix(finding) + "\n".join(lines)),
        "partialFingerprints": {"keylint/v1": finding.fingerprint},
        "locations": [_location(finding)],
        "relatedLocations": [{"id": number, **_site(site)} for number, site in enumerate(finding.related, 1)],
    }
    if finding.lineage:
        ways = ([{"location": _site(step)} for step in way] for way in finding.lineage)
        result["codeFlows"] = [{"threadFlows": [{"locations": steps}]} for steps in ways]
    # SARIF cannot say that a fix needs a second look, nor address a cell.
    if finding.fix and finding.fix.edits and finding.fix.applicability == "safe" and finding.cell is None:
        result["fixes"] = [_fix(finding.fix, finding)]
    if finding.confirmation:
        result["properties"] = {"confirmation": asdict(finding.confirmation)}
    return result


def _message(text: str) -> Json:
    """In a SARIF message `{0}` is a placeholder and `[text](target)` a link."""
    return {"text": _without_placeholders(_LIKE_A_LINK.sub(r"\\[\1\\]", text))}


def _without_placeholders(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def _site(site: Related) -> Json:
    return {**_location(site), "message": _message(_cell_prefix(site) + site.message)}


def _cell_prefix(place: Place) -> str:
    return "" if place.cell is None else f"cell {place.cell}, line {place.location.row}: "


def _location(place: Place) -> Json:
    if place.cell is None:
        return {"physicalLocation": {"artifactLocation": _artifact(place), "region": _region(place)}}
    return {
        "physicalLocation": {"artifactLocation": _artifact(place), "region": {"startLine": 1}},
        "properties": {"cell": place.cell, "region": _region(place)},
    }


def _artifact(place: Place) -> Json:
    return {"uri": quote(os.fsencode(place.filename))}


def _region(span: Place | Edit) -> Json:
    start, end = span.location, span.end_location
    return {"startLine": start.row, "startColumn": start.column, "endLine": end.row, "endColumn": end.column}


def _fix(fix: Fix, place: Place) -> Json:
    replacements = [{"deletedRegion": _region(edit), "insertedContent": {"text": edit.content}} for edit in fix.edits]
    return {
        "description": _message(fix.message),
        "artifactChanges": [{"artifactLocation": _artifact(place), "replacements": replacements}],
    }
