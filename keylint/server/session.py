"""Keep the diagnostics of the open documents up to date: which to check next, and with what laid over the disk."""

import asyncio
import os
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from lsprotocol import types as lsp

from keylint.server.checking import Review, not_checked
from keylint.server.disk import Disk
from keylint.server.documents import Buffer, Diagnose, Diagnosis, Document
from keylint.server.supervisor import Supervisor, WorkerError
from keylint.server.translation import Translator
from keylint.source.errors import NotAnalysedError

POLL_SECONDS = 1.0


@dataclass(frozen=True)
class Shown:
    request: Diagnose
    diagnosis: Diagnosis


class Session:
    def __init__(
        self, supervisor: Supervisor, encoding: str, publish: Callable[[Buffer, list[lsp.Diagnostic]], None]
    ) -> None:
        self.supervisor, self._encoding, self._publish = supervisor, encoding, publish
        self._open: dict[Path, Document] = {}
        self._survived: dict[Path, Document] = {}
        """Each document's latest text that did not end the worker. Only that is shown to the others' checks."""
        self._shown: dict[Path, Shown] = {}
        self._outdated: set[Path] = set()
        """The documents that rest on something that has changed, other than their own text."""
        self._disk = Disk()
        self._wake, self._progress = asyncio.Event(), asyncio.Condition()

    def update(self, documents: Mapping[Path, Document]) -> None:
        """Take note of all that is open now."""
        uris = {buffer.uri for document in documents.values() for buffer in document.buffers}
        for buffer in (buffer for document in self._open.values() for buffer in document.buffers):
            if buffer.uri not in uris:
                self._publish(Buffer(buffer.uri, None, ""), [])
        for path in self._open.keys() - documents.keys():
            self._shown.pop(path, None)
            self._survived.pop(path, None)
            self._outdate(_touched_by(path))
        if any(documents.get(path) != document for path, document in self._open.items()):
            self.supervisor.interrupt()
        self._open = dict(documents)
        self._wake.set()

    async def shown_for(self, uri: str) -> Shown | None:
        """What is shown for the document that has this buffer, once that is about its present text."""

        def document() -> Document | None:
            return next((each for each in self._open.values() for buffer in each.buffers if buffer.uri == uri), None)

        async with self._progress:
            await self._progress.wait_for(lambda: not (found := document()) or not self._is_edited(found))
        return self._shown[found.path] if (found := document()) else None

    def is_open(self, document: Document) -> bool:
        """Whether the editor still has this very text."""
        return self._open.get(document.path) == document

    def request_for(self, document: Document) -> Diagnose:
        others = tuple(other for path, other in self._survived.items() if path != document.path)
        return Diagnose(document, others, self._encoding)

    async def run(self) -> None:
        while True:
            self._wake.clear()
            edited = (document for document in self._open.values() if self._is_edited(document))
            outdated = (document for path, document in self._open.items() if path in self._outdated)
            if document := next(edited, None) or next(outdated, None):
                await self._check(document)
            async with self._progress:
                self._progress.notify_all()
            if not document:
                await self._rest()

    async def _rest(self) -> None:
        try:
            await asyncio.wait_for(self._wake.wait(), POLL_SECONDS)
        except TimeoutError:
            paths = {path for shown in self._shown.values() for path in shown.diagnosis.consulted}
            self._outdate(await asyncio.to_thread(self._disk.changes, paths - set(map(str, self._survived))))

    def _is_edited(self, document: Document) -> bool:
        shown = self._shown.get(document.path)
        return shown is None or shown.request.document != document

    async def _check(self, document: Document) -> None:
        path, request, started = document.path, self.request_for(document), time.time_ns()
        try:
            diagnosis, survived = await self.supervisor.ask(request), True
        except WorkerError as error:
            review = Review(document, not_checked(path, NotAnalysedError(str(error))), frozenset())
            diagnosis, survived = Translator(request, review).diagnosis(), False
        if diagnosis is None or not self.is_open(document):
            return
        if survived and self._survived.get(path) != document:
            self._outdate({str(path)} if path in self._survived else _touched_by(path))
            self._survived[path] = document
        self._shown[path] = Shown(request, diagnosis)
        self._outdated.discard(path)
        if any(other.path not in self._survived for other in request.others):  # It was closed meanwhile.
            self._outdated.add(path)
        for buffer in document.buffers:
            self._publish(buffer, diagnosis.by_uri[buffer.uri])
        self._disk.watch(diagnosis.consulted, started)

    def _outdate(self, changed: set[str]) -> None:
        self._outdated |= {path for path, shown in self._shown.items() if changed & shown.diagnosis.consulted}


def _touched_by(path: Path) -> set[str]:
    """A document that was never saved also brings its folders, and its place in their listings."""
    folders = () if os.path.exists(path) else path.parents
    return {str(path), *map(str, folders), *(os.path.join(folder, "") for folder in folders)}
