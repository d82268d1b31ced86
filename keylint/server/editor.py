"""Read the open documents out of the copy that pygls keeps of the editor's buffers."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from lsprotocol import types as lsp
from pygls.uris import to_fs_path
from pygls.workspace import TextDocument, Workspace

from keylint.server.documents import Buffer, Document, rows_of
from keylint.source.discovery import SUFFIXES
from keylint.source.file import is_notebook

# JupyterLab sends a notebook as one Python text, under its name in this folder of the root.
_JUPYTER_SHADOW = ".virtual_documents"


class _Rows(TextDocument):
    """pygls cuts a text into more rows than the editor does, and would then put each later change on the wrong one."""

    @property
    def lines(self) -> Sequence[str]:
        return rows_of(self.source)


def open_documents(workspace: Workspace, root: Path) -> dict[Path, Document]:
    texts = workspace.text_documents
    for key, text in texts.items():
        if not isinstance(text, _Rows):
            texts[key] = _Rows(
                text.uri, text.source, text.version, text.language_id, position_codec=text.position_codec
            )
    documents = []
    for text in texts.values():
        is_python = text.language_id == "python" or text.path.lower().endswith(SUFFIXES)
        if is_python and not workspace.get_notebook_document(cell_uri=text.uri):
            documents.append(Document(_path(text.uri, root), (Buffer(text.uri, text.version, text.source),)))
    for notebook in workspace.notebook_documents.values():
        path, cells = _path(notebook.uri, root), (_cell(workspace, cell) for cell in notebook.cells)
        documents.append(Document(path if is_notebook(path) else Path(f"{path}.ipynb"), tuple(cells)))
    return {document.path: document for document in documents}


def _cell(workspace: Workspace, cell: lsp.NotebookCell) -> Buffer:
    text = workspace.get_text_document(cell.document)
    if cell.kind == lsp.NotebookCellKind.Code and text.language_id == "python":
        return Buffer(text.uri, text.version, text.source)
    return Buffer(cell.document, text.version, "", is_python=False)


def file_of(uri: str) -> str | None:
    """`localhost` names this machine, where pygls takes it for a share on the network."""
    return to_fs_path(re.sub(r"(?i)^file://localhost/", "file:///", uri))


def _path(uri: str, root: Path) -> Path:
    """A document that is no file, such as a new one, is checked as if it lay in the root."""
    path = file_of(uri)
    if not path:
        return root / quote(uri, safe="")
    return Path(*(part for part in Path(os.path.abspath(path)).parts if part != _JUPYTER_SHADOW))
