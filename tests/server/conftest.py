"""An editor made of pygls's client, which talks to the real `keylint-server` over its standard input and output."""

import asyncio
import os
import re
import sysconfig
from collections import defaultdict
from contextlib import contextmanager

import psutil
import pytest
from lsprotocol import types as lsp
from pygls.lsp.client import LanguageClient

SERVER = os.path.join(sysconfig.get_path("scripts"), "keylint-server")
CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
LITERALS = lsp.CodeActionClientCapabilities(
    code_action_literal_support=lsp.ClientCodeActionLiteralOptions(lsp.ClientCodeActionKindOptions(["quickfix"]))
)


class Editor:
    def __init__(self, runner, root, encoding, versioned, environment, literals):
        self._runner, self.encoding = runner, encoding or "utf-16"
        self.client = LanguageClient("test", "1")
        self.texts, self.versions, self.published, self.complaints = {}, {}, {}, []
        self.counts = defaultdict(int)

        @self.client.feature(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        def publish(params):
            self.published[params.uri] = params
            self.counts[params.uri] += 1

        @self.client.feature(lsp.WINDOW_SHOW_MESSAGE)
        def complain(params):
            self.complaints.append(params.message)

        self.wait(self.client.start_io(SERVER, cwd=root, env=os.environ | environment))
        capabilities = lsp.ClientCapabilities(
            general=lsp.GeneralClientCapabilities(position_encodings=encoding and [encoding]),
            workspace=lsp.WorkspaceClientCapabilities(
                workspace_edit=lsp.WorkspaceEditClientCapabilities(document_changes=versioned)
            ),
            text_document=lsp.TextDocumentClientCapabilities(code_action=LITERALS if literals else None),
            notebook_document=lsp.NotebookDocumentClientCapabilities(lsp.NotebookDocumentSyncClientCapabilities()),
        )
        start = lsp.InitializeParams(capabilities, root_uri=root.as_uri())
        self.capabilities = self.wait(self.client.initialize_async(start)).capabilities
        self.client.initialized(lsp.InitializedParams())

    @property
    def process(self):
        return psutil.Process(self.client._server.pid)

    def wait(self, awaitable):
        return self._runner.run(asyncio.wait_for(awaitable, 90))

    def until(self, holds):
        async def poll():
            async with asyncio.timeout(60):
                while not holds():
                    await asyncio.sleep(0.005)

        try:
            self.wait(poll())
        except TimeoutError:
            pytest.fail(f"still published: {self.published}")

    def item(self, uri, text, language="python"):
        self.texts[uri], self.versions[uri] = text, self.versions.get(uri, 0) + 1
        return lsp.TextDocumentItem(uri, language, self.versions[uri], text)

    def open(self, path, text, language="python"):
        uri = path if isinstance(path, str) else path.as_uri()
        self.client.text_document_did_open(lsp.DidOpenTextDocumentParams(self.item(uri, text, language)))
        return uri

    def close(self, uri):
        del self.texts[uri]
        self.client.text_document_did_close(lsp.DidCloseTextDocumentParams(lsp.TextDocumentIdentifier(uri)))

    def typed(self, uri, old, new):
        """The versioned name of the buffer, and the change that puts `new` in place of the last `old`."""
        text = self.texts[uri]
        start = text.rindex(old)
        span = lsp.Range(self.position(text, start), self.position(text, start + len(old)))
        version = self.item(uri, text[:start] + new + text[start + len(old) :]).version
        return lsp.VersionedTextDocumentIdentifier(version, uri), [lsp.TextDocumentContentChangePartial(span, new)]

    def type(self, uri, old, new):
        self.client.text_document_did_change(lsp.DidChangeTextDocumentParams(*self.typed(uri, old, new)))

    def diagnostics(self, uri):
        """Those of the buffer's present text."""
        self.until(lambda: uri in self.published and self.published[uri].version == self.versions[uri])
        return list(self.published[uri].diagnostics)

    def found(self, uri):
        return [f"{each.range.start.line + 1} {each.code}" for each in self.diagnostics(uri)]

    def comes_to(self, uri, found):
        self.until(lambda: self.found_now(uri) == found)

    def found_now(self, uri):
        shown = self.published.get(uri)
        return shown and [f"{each.range.start.line + 1} {each.code}" for each in shown.diagnostics]

    def actions(self, uri, row=1, only=None):
        cursor = lsp.Range(lsp.Position(row - 1, 0), lsp.Position(row - 1, 0))
        params = lsp.CodeActionParams(lsp.TextDocumentIdentifier(uri), cursor, lsp.CodeActionContext([], only))
        return {action.title: action for action in self.wait(self.client.text_document_code_action_async(params))}

    def applied(self, action):
        """The texts of the buffers that the action changes."""
        changes = dict(action.edit.changes or {})
        for change in action.edit.document_changes or ():
            assert change.text_document.version == self.versions[change.text_document.uri]
            changes[change.text_document.uri] = change.edits
        texts = {uri: self.texts[uri] for uri in changes}
        for uri, edits in changes.items():
            for edit in sorted(edits, key=lambda edit: edit.range.start)[::-1]:
                start, end = (self.offset(self.texts[uri], each) for each in (edit.range.start, edit.range.end))
                texts[uri] = texts[uri][:start] + edit.new_text + texts[uri][end:]
        return texts

    def position(self, text, offset):
        codec, width = CODECS[self.encoding]
        rows = re.split(r"\r\n|\r|\n", text[:offset])
        return lsp.Position(len(rows) - 1, len(rows[-1].encode(codec)) // width)

    def offset(self, text, position):
        codec, width = CODECS[self.encoding]
        start = [0, *(end.end() for end in re.finditer(r"\r\n|\r|\n", text))][position.line]
        return start + len(text[start:].encode(codec)[: position.character * width].decode(codec))

    def between(self, text, span):
        return text[self.offset(text, span.start) : self.offset(text, span.end)]

    def quit(self):
        workers = self.process.children()
        self.wait(self.client.shutdown_async(None))
        self.client.exit(None)
        assert self.wait(self.client._server.wait()) == 0
        assert self.wait(self.client._server.stderr.read()).decode() == ""  # It ends when the worker has ended too.
        self.wait(self.client.stop())
        assert self.complaints == [] and len(workers) <= 1


@contextmanager
def running(root, encoding=None, versioned=True, environment=None, literals=True):
    with asyncio.Runner() as runner:
        editor = Editor(runner, root, encoding, versioned, environment or {}, literals)
        yield editor
        editor.quit()


@pytest.fixture(scope="package")
def shared_editor(tmp_path_factory):
    with running(tmp_path_factory.mktemp("root")) as editor:
        yield editor


@pytest.fixture
def editor(shared_editor, project):
    """One server serves most tests, as it takes a second to start."""
    yield shared_editor
    for uri in list(shared_editor.texts):
        shared_editor.close(uri)


@pytest.fixture
def new_editor(project):
    return lambda **options: running(project, **options)
