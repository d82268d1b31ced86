"""Reading the `json` format back, for `--confirm-from`."""

import json
from collections.abc import Mapping
from typing import Any, TypeVar

from keylint.findings import Context, Finding, Lineage, Place, Position, Related
from keylint.rule import Rule

T = TypeVar("T")
_KINDS = {str: "a string", int: "a whole number from 1", dict: "an object", list: "an array"}


class FindingsError(ValueError):
    """The document is not an array of findings. The message says where it goes wrong."""


def read_findings(data: bytes, rules: Mapping[str, Rule]) -> list[Finding]:
    """Only `code`, `filename` and `location.row` are needed. Fixes and verdicts were about the old text, so they go."""
    try:
        items = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise FindingsError(f"not valid JSON: {error}") from error
    if not isinstance(items, list):
        raise FindingsError("expected an array of findings, as `--output-format json` prints")
    findings = []
    for number, item in enumerate(items, 1):
        try:
            findings.append(_finding(item, rules))
        except FindingsError as error:
            raise FindingsError(f"finding {number}: {error}") from error
    return findings


def _finding(item: Any, rules: Mapping[str, Rule]) -> Finding:
    code = _field(item, "code", str)
    if code not in rules:
        raise FindingsError(f"unknown rule `{code}`")
    rule, severity = rules[code], item.get("severity")
    return Finding(
        **vars(_place(item)),
        code=code,
        name=rule.name,
        severity=severity if severity in ("note", "warning", "error") else rule.severity,
        message=_field(item, "message", str, rule.summary),
        help=_field(item, "help", str, ""),
        label=_field(item, "label", str, ""),
        fingerprint=_field(item, "fingerprint", str, ""),
        related=_sites(_field(item, "related", list, [])),
        lineage=_lineage(_field(item, "lineage", list, [])),
    )


def _lineage(ways: list[Any]) -> Lineage | None:
    if not all(isinstance(way, list) and way for way in ways):
        raise FindingsError("`lineage` must be an array of arrays of places")
    return tuple(map(_sites, ways)) or None


def _sites(items: list[Any]) -> tuple[Related, ...]:
    return tuple(Related(**vars(_place(site)), message=_field(site, "message", str, "")) for site in items)


def _place(item: Any) -> Place:
    filename, start = _field(item, "filename", str), _field(item, "location", dict)
    if "\0" in filename:
        raise FindingsError("`filename` holds a null character")
    cell = None if item.get("cell") is None else _field(item, "cell", int)
    context = None if item.get("context") is None else _context(_field(item, "context", dict))
    return Place(
        filename, cell, _position(start), _position(_field(item, "end_location", dict, start)), context=context
    )


def _context(item: Any) -> Context:
    before, after = (tuple(_field(item, name, list, [])) for name in ("before", "after"))
    if not all(isinstance(row, str) for row in before + after):
        raise FindingsError("`before` and `after` must be arrays of strings")
    return Context(_field(item, "scope", str, ""), before, _field(item, "row", str), after)


def _position(item: Any) -> Position:
    return Position(_field(item, "row", int), _field(item, "column", int, 1))


def _field(item: Any, name: str, kind: type[T], default: T | None = None) -> T:
    if not isinstance(item, dict):
        raise FindingsError(f"expected an object with `{name}`")
    value: Any = default if item.get(name) is None else item[name]
    if value is None:
        raise FindingsError(f"`{name}` is missing")
    if type(value) is not kind or (isinstance(value, int) and value < 1):
        raise FindingsError(f"`{name}` must be {_KINDS[kind]}")
    return value
