"""The messages of the Language Server Protocol that the server answers."""

import asyncio
import os
from collections.abc import Sequence
from pathlib import Path

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from keylint.server.documents import FIX_ALL, Buffer, Offer
from keylint.server.editor import open_documents
from keylint.server.session import Session
from keylint.server.supervisor import Supervisor, WorkerError

_NOTEBOOKS = lsp.NotebookDocumentSyncOptions(
    [lsp.NotebookDocumentFilterWithNotebook("*", [lsp.NotebookCellLanguage("python")])]
)
_CHANGES = (
    lsp.TEXT_DOCUMENT_DID_OPEN,
    lsp.TEXT_DOCUMENT_DID_CHANGE,
    lsp.TEXT_DOCUMENT_DID_CLOSE,
    lsp.NOTEBOOK_DOCUMENT_DID_OPEN,
    lsp.NOTEBOOK_DOCUMENT_DID_CHANGE,
    lsp.NOTEBOOK_DOCUMENT_DID_CLOSE,
)


class Server(LanguageServer):
    root: Path
    session: Session | None = None
    checking: asyncio.Task[None]
    was_shut_down = False

    def publish(self, buffer: Buffer, diagnostics: list[lsp.Diagnostic]) -> None:
        self.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(buffer.uri, diagnostics, buffer.version))


def serve(version: str) -> int:
    server = Server("keylint", version, notebook_document_sync=_NOTEBOOKS)
    server.feature(lsp.INITIALIZE)(_initialize)
    server.feature(lsp.SHUTDOWN)(_shut_down)
    for method in _CHANGES:
        server.feature(method)(_changed)
    kinds = lsp.CodeActionOptions([lsp.CodeActionKind.QuickFix, FIX_ALL])
    server.feature(lsp.TEXT_DOCUMENT_CODE_ACTION, kinds)(_code_actions)
    server.start_io()
    return 0 if server.was_shut_down else 1


def _initialize(server: Server, params: lsp.InitializeParams) -> None:
    root = server.workspace.root_path
    server.root = Path(root) if root and os.path.isdir(root) else Path.cwd()
    os.chdir(server.root.anchor)  # Every check needs the current folder, and any other may be deleted.
    server.session = Session(Supervisor(), server.workspace.position_encoding or "utf-16", server.publish)
    server.checking = asyncio.create_task(server.session.run())


def _shut_down(server: Server, params: None) -> None:
    server.was_shut_down = True
    if server.session:
        server.checking.cancel()


def _changed(server: Server, params: object) -> None:
    assert server.session
    server.session.update(open_documents(server.workspace, server.root))


async def _code_actions(server: Server, params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
    assert server.session
    uri, asked, only = params.text_document.uri, params.range, params.context.only
    shown = await server.session.shown_for(uri)
    if shown is None:
        return []
    # A cursor anywhere on a finding's rows is offered its fixes.
    on_rows = (
        diagnostic
        for diagnostic in shown.diagnosis.by_uri[uri]
        if diagnostic.range.start.line <= asked.end.line and asked.start.line <= diagnostic.range.end.line
    )
    fingerprints = frozenset(str(each.data) for each in on_rows if _is_wanted(lsp.CodeActionKind.QuickFix.value, only))
    # Editors ask at each move of the cursor, so fix-all is worked out only on request, or beside a finding.
    fixes_all = _is_wanted(FIX_ALL, only) and bool(only or fingerprints)
    if not (fingerprints or fixes_all):
        return []
    able = server.client_capabilities.workspace
    is_versioned = able and able.workspace_edit and able.workspace_edit.document_changes
    offer = Offer(server.session.request_for(shown.request.document), fingerprints, fixes_all, bool(is_versioned))
    try:
        actions: list[lsp.CodeAction] | None = await server.session.supervisor.ask(offer)
    except WorkerError as error:
        raise JsonRpcException(str(error), lsp.LSPErrorCodes.RequestFailed.value) from error
    if actions is None or not server.session.is_open(shown.request.document):
        raise JsonRpcException("a document has changed", lsp.LSPErrorCodes.ContentModified.value)
    return actions


def _is_wanted(kind: str, only: Sequence[str] | None) -> bool:
    """A kind stands for all those under it, as `source.fixAll` does for `source.fixAll.keylint`."""
    return not only or any(f"{kind}.".startswith(each + ".") or not each for each in only)
