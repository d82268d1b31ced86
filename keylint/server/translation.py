"""Put findings and edits into the protocol's terms, with columns in the units that the editor counts."""

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from lsprotocol import types as lsp
from pygls.workspace import PositionCodec

from keylint.findings import Edit, Finding, Place, Position, Related
from keylint.report.text import footnotes, visible
from keylint.server.checking import Review
from keylint.server.documents import BOM, Buffer, Diagnose, Diagnosis, Document, rows_of
from keylint.source.workspace import Workspace
from keylint_rules import page_file

_SEVERITIES = {
    "error": lsp.DiagnosticSeverity.Error,
    "warning": lsp.DiagnosticSeverity.Warning,
    "note": lsp.DiagnosticSeverity.Information,
}


class Translator:
    """For one review."""

    def __init__(self, request: Diagnose, review: Review) -> None:
        self._review, self._document = review, request.document
        self._open = {str(document.path): document for document in (*request.others, request.document)}
        self._workspace = review.project.workspace if review.project else Workspace()
        self._units = PositionCodec(request.encoding).client_num_units
        self._rows = cache(rows_of)

    def diagnosis(self) -> Diagnosis:
        by_uri: dict[str, list[lsp.Diagnostic]] = {buffer.uri: [] for buffer in self._document.buffers}
        for finding in self._review.checked.findings if by_uri else ():
            by_uri[self._document.buffer(finding.cell).uri].append(self.diagnostic(finding))
        return Diagnosis(by_uri, self._review.consulted)

    def diagnostic(self, finding: Finding) -> lsp.Diagnostic:
        lines = [finding.message, *(f"{title}: {text}" for title, text in footnotes(finding))]
        return lsp.Diagnostic(
            range=self._range(self._document.buffer(finding.cell), finding),
            message="\n".join(map(visible, lines)),
            severity=_SEVERITIES[finding.severity],
            code=finding.code,
            code_description=lsp.CodeDescription(page_file(finding.code).as_uri()),
            source="keylint",
            related_information=list(map(self._related, finding.related)),
            data=finding.fingerprint,
        )

    def text_edits(self, edits: list[Edit]) -> dict[Buffer, list[lsp.TextEdit]]:
        by_buffer: dict[Buffer, list[lsp.TextEdit]] = {}
        for edit in edits:
            buffer = self._document.buffer(edit.cell)
            first = self._rows(buffer.text)[0]
            content = edit.content.replace("\n", first[len(first.rstrip("\r\n")) :] or "\n")
            by_buffer.setdefault(buffer, []).append(lsp.TextEdit(self._range(buffer, edit), content))
        return by_buffer

    def differences(self, changed: Document) -> dict[Buffer, list[lsp.TextEdit]]:
        """Edits of whole rows. The editor keeps its cursor and marks on the others."""
        pairs = zip(self._document.buffers, changed.buffers, strict=True)
        return {old: list(self._row_edits(old.text, new.text)) for old, new in pairs if old != new}

    def _row_edits(self, old: str, new: str) -> Iterator[lsp.TextEdit]:
        from difflib import SequenceMatcher

        before, after = rows_of(old), rows_of(new)
        last = lsp.Position(len(before) - 1, self._units(before[-1]))
        for tag, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
            if tag != "equal":
                ends = (min(lsp.Position(row, 0), last) for row in (start, end))
                yield lsp.TextEdit(lsp.Range(*ends), "".join(after[new_start:new_end]))

    def _related(self, place: Related) -> lsp.DiagnosticRelatedInformation:
        path = os.path.abspath(place.filename)
        if document := self._open.get(path):
            buffer = document.buffer(place.cell)
        else:
            buffer = Buffer(Path(path).as_uri(), None, self._workspace.source(path).written)
        location = lsp.Location(buffer.uri, self._range(buffer, place))
        return lsp.DiagnosticRelatedInformation(location, visible(place.message))

    def _range(self, buffer: Buffer, span: Place | Edit) -> lsp.Range:
        return lsp.Range(self._position(buffer, span.location), self._position(buffer, span.end_location))

    def _position(self, buffer: Buffer, position: Position) -> lsp.Position:
        row = self._rows(buffer.text)[position.row - 1]
        # keylint's columns do not count a BOM.
        column = position.column - 1 + (position.row == 1 and row.startswith(BOM))
        return lsp.Position(position.row - 1, self._units(row[:column]))
