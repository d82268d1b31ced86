"""A name for a fault that rests on no row, no layout and no wording."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

from keylint.findings import Finding
from keylint.sites.landmarks import Landmarks
from keylint.source.file import Source
from keylint.source.workspace import Workspace

_ROOT_MARKERS = ("pyproject.toml", ".git")
_DIGITS, _FAULT_DIGITS = 16, 10
_MAKERS = ("PRNGKey", "key")
_ALIAS = re.compile(r"\b(?:PRNGKey|key)\s+as\s+(\w+)")
_Looks = tuple[str, str, str, str]


def with_fingerprints(
    source: Source, *groups: Sequence[Finding], workspace: Workspace | None = None
) -> list[list[Finding]]:
    """The groups of one source's findings, each finding with a fingerprint that no other has.

    Findings that look alike are numbered in the order of the file. Give those that will be silenced too, so that a
    comment on one does not renumber the next.
    """
    if not any(groups):
        return [[] for _ in groups]
    landmarks, path = Landmarks(source.text), _path_in_project(source.path, workspace or Workspace())
    findings = dict.fromkeys(finding for group in groups for finding in group)
    seen: Counter[tuple[str, ...]] = Counter()
    named = {}
    for finding in sorted(findings, key=lambda finding: source.offset(finding.cell, finding.location)):
        looks = _looks(source, landmarks, finding)
        seen[looks] += 1
        fault = _digest(*looks, seen[looks])[:_FAULT_DIGITS]
        named[finding] = replace(finding, fingerprint=(fault + _digest(fault, path))[:_DIGITS])
    return [[named[finding] for finding in group] for group in groups]


def match_entries(source: Source, findings: Sequence[Finding], known: Collection[str]) -> dict[Finding, str]:
    """The entry among `known`, a baseline's for this file, that covers each finding. Give the silenced ones too.

    Migrating a `PRNGKey` changes the fingerprints of the findings at that call, and may renumber their look-alikes. So
    an entry that no finding has also covers one that had it under another spelling of the call.
    """
    matched = {finding: fault for finding in findings if (fault := within_file(finding.fingerprint)) in known}
    free = set(known).difference(matched.values())
    if free and len(matched) < len(findings):
        landmarks = Landmarks(source.text)
        for finding in (finding for finding in findings if finding not in matched):
            spellings = _spellings(*_looks(source, landmarks, finding), source.text)
            numbers = range(1, 1 + sum(other.code == finding.code for other in findings))
            earlier = (_digest(*looks, number)[:_FAULT_DIGITS] for looks in spellings for number in numbers)
            if entry := next(filter(free.__contains__, earlier), None):
                free.remove(entry)
                matched[finding] = entry
    return matched


def _looks(source: Source, landmarks: Landmarks, finding: Finding) -> _Looks:
    start, end = (source.offset(finding.cell, position) for position in (finding.location, finding.end_location))
    return finding.code, landmarks.scope(start), landmarks.callee(start), landmarks.leading_name(start, end)


def _spellings(code: str, scope: str, callee: str, subject: str, text: str) -> list[_Looks]:
    """How a finding at a call that makes a key may have looked, with that call raw or typed. Otherwise nothing."""
    makers = (*_MAKERS, *_ALIAS.findall(text))
    callees = makers if callee in _MAKERS else (callee,)
    subjects = [subject]
    module, dot, name = subject.rpartition(".")
    if name in _MAKERS and f"{subject}(" in text:
        subjects += (prefix + maker for prefix in (module + dot, "") for maker in makers)
    return [(code, scope, *names) for names in product(callees, subjects)] if len(callees) + len(subjects) > 2 else []


def within_file(fingerprint: str) -> str:
    """The part that tells one file's faults apart. The rest changes with the project's root, as when `.git` is gone."""
    return fingerprint[:_FAULT_DIGITS]


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def _path_in_project(path: Path, workspace: Workspace) -> str:
    """The same from any current folder, and in any checkout."""
    marks = (folder / marker for folder in path.parents for marker in _ROOT_MARKERS)
    roots = (mark.parent for mark in marks if workspace.kind(str(mark)) != "missing")
    return path.relative_to(next(roots, path.parent)).as_posix()
