"""The process that checks for the server, so that a crash in the parser costs one check.

Pickled requests come on standard input, and each gets one pickled reply. `None` cancels the request under way.
"""

import os
import pickle
import sys
import threading
from contextlib import suppress
from queue import SimpleQueue

from keylint.server.actions import actions
from keylint.server.checking import Checker
from keylint.server.documents import Diagnose, Hover, Offer
from keylint.server.hover import hover
from keylint.server.translation import Translator
from keylint.source.workspace import Cancelled
from keylint.syntax.stack import on_large_stack

_requests: SimpleQueue[Diagnose | Offer | Hover | None] = SimpleQueue()


def _listen() -> None:
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            _requests.put(pickle.load(sys.stdin.buffer))
    os._exit(0)  # The server has gone, so a check that is under way need not end.


def _answer() -> None:
    checker = Checker(is_cancelled=lambda: not _requests.empty())
    while True:
        if request := _requests.get():
            sys.stdout.buffer.write(pickle.dumps(_reply(checker, request)))
            sys.stdout.buffer.flush()


def _reply(checker: Checker, request: Diagnose | Offer | Hover) -> object:
    """None if the request was cancelled. A fault that could not become a finding is given as text."""
    try:
        if isinstance(request, Offer):
            return actions(checker, request)
        if isinstance(request, Hover):
            return hover(checker, request)
        return Translator(request, checker.review(request.document, request.others)).diagnosis()
    except Cancelled:
        return None
    except Exception as error:
        return f"keylint failed with {type(error).__name__}: {error}"


if __name__ == "__main__":
    threading.Thread(target=_listen, daemon=True).start()
    with suppress(KeyboardInterrupt, BrokenPipeError):
        on_large_stack(_answer)
    os._exit(0)  # Python's own exit would wait for the lock of standard input, which `_listen` holds.
