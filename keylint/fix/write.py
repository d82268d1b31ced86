"""Replacing a file's contents at one stroke, so that it is always wholly old or wholly new."""

import os
import stat
import tempfile
from contextlib import suppress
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
    descriptor, temporary = tempfile.mkstemp(prefix=".keylint-", suffix=".tmp", dir=target.parent)
    try:
        with open(descriptor, "wb") as file:
            file.write(after)
            file.flush()
            os.fsync(descriptor)
        if hasattr(os, "chown"):
            with suppress(PermissionError):
                os.chown(temporary, status.st_uid, status.st_gid)
        os.chmod(temporary, stat.S_IMODE(status.st_mode))
        if target.read_bytes() != before:
            raise FixError("it changed after keylint read it")
        os.replace(temporary, target)
    finally:
        Path(temporary).unlink(missing_ok=True)
