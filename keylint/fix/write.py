"""Replacing a file's contents at one stroke, so that it is always wholly old or wholly new."""

import os
import stat
from contextlib import suppress
from functools import partial
from pathlib import Path

from keylint.fix.errors import FixError


def replace_contents(path: Path, before: bytes, after: bytes) -> None:
    """Write `after` if the file still holds `before`. A symbolic link stays, and its target is written."""
    try:
        _replace(Path(os.path.realpath(path)), before, after)
    except OSError as error:
        raise FixError(error.strerror) from error


def _replace(target: Path, before: bytes, after: bytes) -> None:
    status = target.stat()
    if not stat.S_ISREG(status.st_mode):
        raise FixError("it is not a regular file")
    # A rename needs no permission on the file itself, and root passes every access check.
    if not status.st_mode & 0o222 or not os.access(target, os.W_OK):
        raise FixError("it is read-only")
    # Named before it is made, unlike one from `tempfile`, so that Ctrl-C at any moment finds it to remove.
    temporary = target.with_name(f".keylint-{os.urandom(8).hex()}.tmp")
    try:
        with open(temporary, "xb", opener=partial(os.open, mode=0o600)) as file:
            file.write(after)
            file.flush()
            os.fsync(file)
        if hasattr(os, "chown"):
            with suppress(PermissionError):
                os.chown(temporary, status.st_uid, status.st_gid)
        os.chmod(temporary, stat.S_IMODE(status.st_mode))
        if target.read_bytes() != before:
            raise FixError("it changed after keylint read it")
        os.replace(temporary, target)
    finally:
        temporary.unlink(missing_ok=True)
