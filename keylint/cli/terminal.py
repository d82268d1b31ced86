"""The standard streams: writing to them, colour and progress."""

import errno
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO

from keylint.report.text import Palette, visible

_SECONDS_BEFORE_PROGRESS = 1.0


def write(stream: TextIO | None, output: str | bytes) -> None:
    """A reader that has gone, as `head` does, is no error. Python gives `None` for a stream that was closed."""
    if stream is None:
        return
    data = output if isinstance(output, bytes) else output.encode(stream.encoding, "backslashreplace")
    try:
        stream.flush()
        stream.buffer.write(data)
        stream.buffer.flush()
    except OSError as error:
        # Otherwise Python tries the same bytes again as it exits, and complains.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # Windows gives the second.
            raise


def write_patch(patch: bytes) -> None:
    """A pipe gets the exact bytes. A terminal gets text, with any escape in the source spelled out."""
    if not _is_terminal(sys.stdout):
        write(sys.stdout, patch)
        return
    lines = (line.decode(errors="backslashreplace").expandtabs(4) for line in patch.splitlines())
    write(sys.stdout, "".join(f"{visible(line)}\n" for line in lines))


def complain(message: str) -> None:
    write(sys.stderr, f"keylint: {palette(sys.stderr).paint('error', 'error')}: {visible(message)}\n")


def palette(stream: TextIO | None) -> Palette:
    if os.environ.get("NO_COLOR"):
        return Palette()
    # Windows' old console prints escapes as text. The terminals there that obey them each set one of these.
    has_colour = sys.platform != "win32" or not os.environ.keys().isdisjoint(("WT_SESSION", "TERM", "TERM_PROGRAM"))
    is_able = has_colour and _is_terminal(stream) and os.environ.get("TERM") != "dumb"
    return Palette(bool(os.environ.get("FORCE_COLOR")) or is_able)


@contextmanager
def progress(action: str, total: int, unit: str) -> Iterator[Callable[[], None]]:
    """Gives the function to call after each step. The bar shows only on a terminal, once the wait is noticeable."""
    if total < 2 or not _is_terminal(sys.stderr):
        yield lambda: None
        return
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # Its thread would make forking the workers unsafe.
    with tqdm(desc=action, total=total, unit=unit, delay=_SECONDS_BEFORE_PROGRESS, leave=False, miniters=1) as bar:

        def step() -> None:
            bar.update()

        yield step


def _is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty()
