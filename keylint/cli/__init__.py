"""The `keylint` command."""

from collections.abc import Sequence

_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        # Imported here so that Ctrl-C during start-up ends as cleanly as it does later.
        from keylint.cli.command import run

        return run(arguments)
    except KeyboardInterrupt:
        return _INTERRUPTED
