"""Turning a finding's places into sites in the files as they are now."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from keylint.findings import Finding, Place, Related
from keylint.sites.following import Rows
from keylint.source.errors import SourceError
from keylint.source.file import Source
from keylint.source.workspace import Workspace
from keylint_runtime.claims import Claim, ClaimKind, Document, Site

P = TypeVar("P", bound=Place)


class SiteGone(Exception):
    """A place of a finding no longer exists."""


@dataclass(frozen=True)
class Text:
    """One file, in the forms that all its findings need."""

    source: Source

    @cached_property
    def lines(self) -> list[str]:
        return self.source.text.removesuffix("\n").split("\n")

    @cached_property
    def rows(self) -> Rows:
        return Rows(self.source)

    @cached_property
    def document(self) -> Document:
        source = self.source
        cells = tuple((cell.number, source.text.count("\n", 0, cell.start) + 1) for cell in source.cells)
        return Document(str(source.path), source.filename, source.text, cells)


class Documents:
    """The text of each file, read once."""

    def __init__(self, sources: Mapping[str, Source]) -> None:
        self._sources = sources
        self._texts: dict[str, Text] = {}

    def __getitem__(self, filename: str) -> Text:
        if filename not in self._texts:
            try:
                source = self._sources.get(filename) or Workspace().source(os.path.abspath(filename))
                self._texts[filename] = Text(source)
            except (SourceError, ValueError) as error:
                raise SiteGone(f"{filename}: {error}") from error
        return self._texts[filename]


def followed(finding: Finding, documents: Documents) -> Finding:
    """A stored finding at its present places, without the related ones that are gone."""

    def now(site: Related) -> Related | None:
        with suppress(SiteGone):
            return _followed(site, documents)
        return None

    return _followed(finding, documents).with_sites(now)


def _followed(place: P, documents: Documents) -> P:
    if place.context is None:
        return place
    now = documents[place.filename].rows.follow(place, place.context)
    if now is None:
        raise SiteGone(f"the code of {_name(place)} is no longer in {place.filename}")
    return replace(place, cell=now.cell, location=now.location, end_location=now.end_location, context=None)


def claim_for(kind: ClaimKind, finding: Finding, documents: Documents) -> Claim:
    """Only the primary place has to survive."""
    primary = _site(finding, documents[finding.filename])
    related, needed = [], [documents[finding.filename].document]
    for place in finding.related:
        with suppress(SiteGone):
            related.append(_site(place, documents[place.filename]))
            needed.append(documents[place.filename].document)
    return Claim(kind, primary, tuple(related), tuple(dict.fromkeys(needed)))


def _name(place: Place) -> str:
    return f"line {place.location.row}" if place.cell is None else f"cell {place.cell} line {place.location.row}"


def _site(place: Place, text: Text) -> Site:
    document = text.document
    first, end = 1, len(text.lines) + 1
    if document.cells or place.cell is not None:
        starts = dict(document.cells)
        if place.cell not in starts:
            raise SiteGone(f"{place.filename} has no code cell {place.cell}")
        first = starts[place.cell]
        end = min((start for start in starts.values() if start > first), default=end)
    row = first + place.location.row - 1
    if not first <= row < end:
        raise SiteGone(f"{place.filename} no longer has {_name(place)}")
    # Python's parser counts bytes.
    column = len(text.lines[row - 1][: place.location.column - 1].encode(errors="replace")) + 1
    return Site(document.path, row, column)
