"""The `keylint` command."""

import atexit
import gc
from collections.abc import Sequence

_INTERRUPTED = 130
# A file's garbage is collected at once, while the processor still has it cached. Syntax trees live long, so are
# seldom looked at again: at Python's default thresholds, collecting is a fifth of a run.
_COLLECTOR_THRESHOLDS = (5_000, 500)


def main(arguments: Sequence[str] | None = None) -> int:
    gc.set_threshold(*_COLLECTOR_THRESHOLDS)
    atexit.register(gc.freeze)  # Spares Python a last collection of memory that is about to go anyway.
    try:
        # Imported here so that Ctrl-C during start-up ends as cleanly as it does later.
        from keylint.cli.command import run
        from keylint.cli.signals import unwinding_on_termination

        with unwinding_on_termination():
            return run(arguments)
    except KeyboardInterrupt:
        return _INTERRUPTED
