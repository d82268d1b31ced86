"""The `keylint` command."""

import atexit
import gc
from collections.abc import Sequence

_INTERRUPTED = 130
# Syntax trees are many small objects that live long. At Python's default of 700, collecting is a fifth of a run.
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def main(arguments: Sequence[str] | None = None) -> int:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # Spares Python a last collection of memory that is about to go anyway.
    try:
        # Imported here so that Ctrl-C during start-up ends as cleanly as it does later.
        from keylint.cli.command import run

        return run(arguments)
    except KeyboardInterrupt:
        return _INTERRUPTED
