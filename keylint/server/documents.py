"""What the editor has open, and what the server asks of its worker about that."""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path

from lsprotocol import types as lsp

from keylint.findings import Edit
from keylint.fix.splice import splice
from keylint.source.file import Source, is_notebook, source_from_text

FIX_ALL = "source.fixAll.keylint"
BOM = "\ufeff"
# `str.splitlines` also breaks at a form feed and at U+2028, which end no row for an editor or for Python.
_ROW_END = re.compile(r"(?<=\n)|(?<=\r)(?!\n)")


def rows_of(text: str) -> list[str]:
    """Each with its line end, so the last has none, and may be empty."""
    return _ROW_END.split(text)


@dataclass(frozen=True)
class Buffer:
    """A file's text, or one cell's."""

    uri: str
    version: int | None
    text: str
    is_python: bool = True


@dataclass(frozen=True)
class Document:
    """A file with one buffer, or a notebook with one for each cell."""

    path: Path
    buffers: tuple[Buffer, ...]

    def buffer(self, cell: int | None) -> Buffer:
        return self.buffers[(cell or 1) - 1]

    def source(self) -> Source:
        """Raises SourceError."""
        if not is_notebook(self.path):
            return source_from_text(self.buffers[0].text, self.path)
        cells = [
            {"cell_type": "code" if buffer.is_python else "raw", "source": buffer.text.removeprefix(BOM)}
            for buffer in self.buffers
        ]
        return source_from_text(json.dumps({"cells": cells}), self.path)

    def edited(self, edits: list[Edit]) -> "Document":
        """`edits` are in order and do not overlap."""
        buffers = []
        for number, buffer in enumerate(self.buffers, 1):
            own = [edit for edit in edits if (edit.cell or 1) == number]
            code = buffer.text.removeprefix(BOM)
            buffers.append(replace(buffer, text=BOM * (code != buffer.text) + splice(code, own)))
        return replace(self, buffers=tuple(buffers))


@dataclass(frozen=True)
class Diagnose:
    """A request for a document's `Diagnosis`. `others` are the rest of what is open."""

    document: Document
    others: tuple[Document, ...]
    encoding: str


@dataclass(frozen=True)
class Diagnosis:
    """The diagnostics of each buffer, and the paths that they rest on. A listed folder ends in a separator."""

    by_uri: dict[str, list[lsp.Diagnostic]]
    consulted: frozenset[str]


@dataclass(frozen=True)
class Offer:
    """A request for code actions: the quick fixes of these diagnostics, by their `data`, and perhaps fix-all."""

    about: Diagnose
    fingerprints: frozenset[str]
    fixes_all: bool
    has_versioned_edits: bool


@dataclass(frozen=True)
class Hover:
    """A request for what is known of the key at a position in one of the document's buffers."""

    about: Diagnose
    uri: str
    position: lsp.Position
