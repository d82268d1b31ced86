"""The `json` format."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import cache
from typing import TypeVar

from keylint.findings import Finding, Place
from keylint.sites.following import Rows
from keylint.source.file import Source

_LEADING_FIELDS = ("code", "name", "severity", "message", "help")
P = TypeVar("P", bound=Place)


def render(findings: Sequence[Finding], sources: Callable[[str], Source | None] = lambda filename: None) -> str:
    @cache
    def rows_of(filename: str) -> Rows | None:
        source = sources(filename)
        return Rows(source) if source else None

    def with_context(place: P) -> P:
        rows = None if place.context else rows_of(place.filename)
        return replace(place, context=rows.context(place)) if rows else place

    whole = (with_context(finding).with_sites(with_context) for finding in findings)
    return json.dumps([dict.fromkeys(_LEADING_FIELDS) | asdict(finding) for finding in whole], indent=2) + "\n"
