"""The calls that could migrate, in the groups that must go together, and the edits for a choice of them."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from keylint.findings import Edit, Finding, Fix, Place, Position
from keylint.source.file import Source
from keylint_audit.retyping import Site
from keylint_rules.key401_legacy_prngkey import RULE, TOGETHER, is_only_lost

CODE = RULE.code
_CALL = re.compile(r"\s*\(")


@dataclass(frozen=True)
class Group:
    """`is_allowed`: `--fix` alone would migrate it. A notebook's calls have no sites, as no frame shows them."""

    findings: tuple[Finding, ...]
    sites: frozenset[Site]
    is_allowed: bool

    def is_tested_by(self, reached: set[Site]) -> bool:
        """What only a run allows must run whole."""
        return bool(self.sites & reached) and (self.is_allowed or self.sites <= reached)


def groups_in(source: Source, findings: Sequence[Finding], unsafe_fixes: bool) -> Iterator[Group]:
    """Those with no hazard in sight. `findings` are the file's KEY401, in order."""
    groups: dict[object, list[Finding]] = {}
    for finding in findings:
        partners = (place for place in finding.related if place.message == TOGETHER)
        groups.setdefault(min(map(_start, (finding, *partners))), []).append(finding)
    for members in groups.values():
        is_allowed = all(each.fix and (unsafe_fixes or each.fix.applicability == "safe") for each in members)
        if is_allowed or all(each.fix and is_only_lost(each) for each in members):
            sites = frozenset(_site(source, each) for each in members if not source.is_notebook)
            yield Group(tuple(members), sites, is_allowed)


def fixes(chosen: Sequence[Finding], every: Sequence[Finding]) -> Iterator[Fix]:
    """The fix that removes `PRNGKey`'s import holds the edits of all its calls. If one stays, so does the import."""
    staying = [finding for finding in every if finding not in chosen]
    for fix in (finding.fix for finding in chosen if finding.fix):
        if any(_touches(edit, staying) for edit in fix.edits):
            edits = (edit for edit in fix.edits if edit.location == edit.end_location or _touches(edit, chosen))
            yield Fix(fix.applicability, fix.message, tuple(edits))
        else:
            yield fix


def _touches(edit: Edit, findings: Sequence[Finding]) -> bool:
    return any(
        edit.cell == each.cell and each.location < edit.end_location and edit.location < each.end_location
        for each in findings
    )


def _start(place: Place) -> tuple[int, int, int]:
    return place.cell or 0, place.location.row, place.location.column


def _site(source: Source, finding: Finding) -> Site:
    def in_bytes(at: Position) -> tuple[int, int]:
        return at.row, len(source.row_text(None, at.row)[: at.column - 1].encode())

    is_called = _CALL.match(source.text, source.offset(None, finding.end_location)) is not None
    return Site(os.path.realpath(source.path), *in_bytes(finding.location), *in_bytes(finding.end_location), is_called)
