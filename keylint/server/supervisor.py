"""Start the worker, ask it one thing at a time, and replace it when it dies or hangs."""

import asyncio
import pickle
import signal
import subprocess
import sys
from contextlib import suppress
from typing import Any

from keylint.server.documents import Diagnose, Hover, Offer

MAX_SECONDS = 60


class WorkerError(Exception):
    """A request got no proper answer. The message says why."""


class Supervisor:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._turn = asyncio.Lock()

    async def ask(self, request: Diagnose | Offer | Hover) -> Any:
        """The reply, or None if the request was interrupted. Raises WorkerError."""
        # A request that the editor withdraws must still take its reply out of the pipe.
        return await asyncio.shield(self._in_turn(request))

    def _start(self) -> subprocess.Popen[bytes]:
        if self._process and self._process.poll() is not None:
            self._stop()
        # -P keeps the user's folder off the path, where a `random.py` would be imported.
        command = [sys.executable, "-P", "-m", "keylint.server.worker"]
        self._process = self._process or subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        return self._process

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(OSError), process:  # Leaving the block closes the pipes, and waits.
                process.kill()

    def interrupt(self) -> None:
        if self._process and self._turn.locked():
            _send(self._process, None)

    async def _in_turn(self, request: Diagnose | Offer | Hover) -> Any:
        async with self._turn:
            try:
                process = self._start()
            except OSError as error:
                raise WorkerError(f"the process that checks files could not be started: {error}") from error
            assert process.stdout
            _send(process, request)
            try:
                reply = await asyncio.wait_for(asyncio.to_thread(pickle.load, process.stdout), MAX_SECONDS)
            except TimeoutError:
                self._stop()
                raise WorkerError(f"the check did not end within {MAX_SECONDS} seconds") from None
            except asyncio.CancelledError:  # The server is ending, and would wait for the thread that reads.
                self._stop()
                raise
            except (EOFError, OSError, pickle.UnpicklingError):
                self._stop()
                status = process.returncode
                cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
                raise WorkerError(f"the process that was checking this file died: {cause}") from None
        if isinstance(reply, str):
            raise WorkerError(reply)
        return reply


def _send(process: subprocess.Popen[bytes], request: Diagnose | Offer | Hover | None) -> None:
    assert process.stdin
    with suppress(OSError):  # If it has died, reading from it says so.
        process.stdin.write(pickle.dumps(request))
        process.stdin.flush()
