"""Turning a finding's places into sites in the files as they are now."""

import os
from collections.abc import Mapping
from contextlib import suppress

from keylint.findings import Finding, Place
from keylint.source.errors import SourceError
from keylint.source.file import Source
from keylint.source.workspace import Workspace
from keylint_runtime.claims import Claim, ClaimKind, Document, Site


class SiteGone(Exception):
    """A place of a finding no longer exists."""


class Documents:
    """The text of each file, read once."""

    def __init__(self, sources: Mapping[str, Source]) -> None:
        self._sources = sources
        self._documents: dict[str, Document] = {}

    def __getitem__(self, filename: str) -> Document:
        if filename not in self._documents:
            try:
                source = self._sources.get(filename) or Workspace().source(os.path.abspath(filename))
            except (SourceError, ValueError) as error:
                raise SiteGone(f"{filename}: {error}") from error
            cells = tuple((cell.number, source.text.count("\n", 0, cell.start) + 1) for cell in source.cells)
            self._documents[filename] = Document(str(source.path), source.filename, source.text, cells)
        return self._documents[filename]


def claim_for(kind: ClaimKind, finding: Finding, documents: Documents) -> Claim:
    """Only the primary place has to survive."""
    primary = _site(finding, documents[finding.filename])
    related, needed = [], [documents[finding.filename]]
    for place in finding.related:
        with suppress(SiteGone):
            related.append(_site(place, documents[place.filename]))
            needed.append(documents[place.filename])
    return Claim(kind, primary, tuple(related), tuple(dict.fromkeys(needed)))


def _site(place: Place, document: Document) -> Site:
    rows = document.text.removesuffix("\n").split("\n")
    first, end, name = 1, len(rows) + 1, f"line {place.location.row}"
    if document.cells or place.cell is not None:
        starts = dict(document.cells)
        if place.cell not in starts:
            raise SiteGone(f"{place.filename} has no code cell {place.cell}")
        first, name = starts[place.cell], f"cell {place.cell} {name}"
        end = min((start for start in starts.values() if start > first), default=end)
    row = first + place.location.row - 1
    if not first <= row < end:
        raise SiteGone(f"{place.filename} no longer has {name}")
    # Python's parser counts bytes.
    column = len(rows[row - 1][: place.location.column - 1].encode(errors="replace")) + 1
    return Site(document.path, row, column)
