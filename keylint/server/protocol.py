"""The messages of the Language Server Protocol that the server answers."""

import asyncio
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException, JsonRpcInvalidRequest, JsonRpcServerNotInitialized
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol

from keylint.server.documents import FIX_ALL, Buffer, Document, Hover, Offer
from keylint.server.editor import file_of, open_documents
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
_APPLY = "keylint.apply"


class Server(LanguageServer):
    root: Path
    session: Session | None = None
    checking: asyncio.Task[None]
    was_shut_down = False
    offered: dict[str, tuple[Document, lsp.CodeAction]]
    """The latest actions that were sent as commands, by their argument, each with the text that it is for."""

    def publish(self, buffer: Buffer, diagnostics: list[lsp.Diagnostic]) -> None:
        self.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(buffer.uri, diagnostics, buffer.version))


class _Lifecycle(LanguageServerProtocol):
    """Refuses what comes before `initialize` or after `shutdown` as the protocol says. pygls fails or stays silent."""

    _server: Server

    def handle_message(self, message: Any) -> None:
        method, has_started = getattr(message, "method", None), self._server.session is not None
        is_due = (method == lsp.INITIALIZE) != has_started and not self._server.was_shut_down
        if is_due or method in (None, lsp.EXIT):
            super().handle_message(message)
        elif hasattr(message, "id"):
            refusal = JsonRpcInvalidRequest if has_started else JsonRpcServerNotInitialized
            self._send_response(message.id, None, refusal().to_response_error())


def serve(version: str) -> int:
    server = Server("keylint", version, notebook_document_sync=_NOTEBOOKS, protocol_cls=_Lifecycle)
    server.feature(lsp.INITIALIZE)(_initialize)
    server.feature(lsp.SHUTDOWN)(_shut_down)
    server.feature(lsp.TEXT_DOCUMENT_HOVER)(_hover)
    for method in _CHANGES:
        server.feature(method)(_changed)
    server.start_io()
    return 0 if server.was_shut_down else 1


def _initialize(server: Server, params: lsp.InitializeParams) -> None:
    if _takes_literals(server):
        kinds = lsp.CodeActionOptions([lsp.CodeActionKind.QuickFix, FIX_ALL])
        server.feature(lsp.TEXT_DOCUMENT_CODE_ACTION, kinds)(_code_actions)
    else:
        server.offered = {}
        server.feature(lsp.TEXT_DOCUMENT_CODE_ACTION)(_commands)
        server.command(_APPLY)(_apply)
    root = file_of(server.workspace.root_uri or "")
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


async def _hover(server: Server, params: lsp.HoverParams) -> lsp.Hover | None:
    assert server.session
    if shown := await server.session.shown_for(params.text_document.uri):
        request = Hover(server.session.request_for(shown.request.document), params.text_document.uri, params.position)
        with suppress(WorkerError):  # The diagnostics say why, and a hover is asked for at every rest of the mouse.
            reply: lsp.Hover | None = await server.session.supervisor.ask(request)
            return reply
    return None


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


def _takes_literals(server: Server) -> bool:
    able = server.client_capabilities.text_document
    return bool(able and able.code_action and able.code_action.code_action_literal_support)


async def _commands(server: Server, params: lsp.CodeActionParams) -> list[lsp.Command]:
    """The code actions in the form that every client knows."""
    assert server.session
    actions = await _code_actions(server, params)
    shown = await server.session.shown_for(params.text_document.uri)
    server.offered = {uuid4().hex: (shown.request.document, action) for action in actions if shown}
    return [lsp.Command(action.title, _APPLY, arguments=[name]) for name, (_, action) in server.offered.items()]


async def _apply(server: Server, name: str) -> None:
    document, action = server.offered.get(name, (None, None))
    if server.session and document and action and action.edit and server.session.is_open(document):
        await server.workspace_apply_edit_async(lsp.ApplyWorkspaceEditParams(action.edit, action.title))
    else:
        server.window_show_message(lsp.ShowMessageParams(lsp.MessageType.Warning, "keylint: the text has changed"))


def _is_wanted(kind: str, only: Sequence[str] | None) -> bool:
    """A kind stands for all those under it, as `source.fixAll` does for `source.fixAll.keylint`."""
    return not only or any(f"{kind}.".startswith(each + ".") or not each for each in only)
