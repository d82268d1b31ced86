"""The `keylint` command."""

import atexit
import gc
from collections.abc import Sequence

_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    atexit.register(gc.freeze)  # Spares Python a last collection of memory that is about to go anyway.
    try:
        # Imported here so that Ctrl-C during start-up ends as cleanly as it does later.
        from keylint.tuning import tune_process

        tune_process()
        from keylint.cli.command import run
        from keylint.cli.signals import unwinding_on_termination

        with unwinding_on_termination():
            return run(arguments)
    except KeyboardInterrupt:
        return _INTERRUPTED
