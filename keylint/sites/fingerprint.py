"""A name for a fault that rests on no row, no layout and no wording."""

import hashlib
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from keylint.findings import Finding
from keylint.sites.landmarks import Landmarks
from keylint.source.file import Source
from keylint.source.workspace import Workspace

_ROOT_MARKERS = ("pyproject.toml", ".git")
_DIGITS, _FAULT_DIGITS = 16, 10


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
    starts = {finding: source.offset(finding.cell, finding.location) for group in groups for finding in group}
    seen: Counter[tuple[str, ...]] = Counter()
    named = {}
    for finding, start in sorted(starts.items(), key=lambda item: item[1]):
        subject = landmarks.leading_name(start, source.offset(finding.cell, finding.end_location))
        looks = (finding.code, landmarks.scope(start), landmarks.callee(start), subject)
        seen[looks] += 1
        fault = _digest(*looks, seen[looks])[:_FAULT_DIGITS]
        named[finding] = replace(finding, fingerprint=(fault + _digest(fault, path))[:_DIGITS])
    return [[named[finding] for finding in group] for group in groups]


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
