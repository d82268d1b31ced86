"""Starting, asking and ending the process that runs snippets."""

import os
import pickle
import subprocess
import sys
import time
from contextlib import suppress

from keylint_runtime.claims import Claim, Outcome

# Only for a built-in that never returns. The steps that a claim may take need a few seconds.
MAX_SECONDS = 60.0


class Worker:
    """One process, which is started on demand and again after a snippet has ended it."""

    def __init__(self, seconds: float = MAX_SECONDS) -> None:
        self._seconds = seconds
        self._process: subprocess.Popen[bytes] | None = None

    def judge(self, claim: Claim) -> Outcome:
        process = self._process = self._process or self._start()
        assert process.stdin and process.stdout
        started = time.monotonic()
        try:
            pickle.dump(claim, process.stdin)
            process.stdin.flush()
            outcome: Outcome = pickle.load(process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            self.close()
            if time.monotonic() - started >= self._seconds:
                return Outcome("inconclusive", f"the snippet did not end within {self._seconds:g} seconds")
            return Outcome("inconclusive", f"the worker ended with status {process.returncode}")
        return outcome

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            # Leaving the block closes the pipes, which may hold a claim that nobody will read, and waits.
            # On Windows a broken pipe is a plain OSError.
            with suppress(OSError), process:
                process.kill()

    def _start(self) -> subprocess.Popen[bytes]:
        # -P keeps the user's folder off the path, where a `random.py` would be imported. NumPy's threads would
        # reserve memory that counts towards the limit, and a fixed hash seed fixes the order of the snippet's sets.
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "keylint_runtime.worker", str(self._seconds)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1", "PYTHONHASHSEED": "0"},
        )
