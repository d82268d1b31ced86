"""Replacing a file's contents and nothing else about it, so that it ends wholly old or wholly new.

A new file is renamed over it where that can be made alike in all else. Otherwise, as with a colleague's file, it is
written in place.
"""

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
        is_alike = _copy_metadata(target, status, temporary)
        if target.read_bytes() != before:
            raise FixError("it changed after keylint read it")
        if is_alike:
            os.replace(temporary, target)
        else:
            temporary.unlink()  # It has shown that there is room.
            _overwrite(target, before, after)
    finally:
        temporary.unlink(missing_ok=True)


def _copy_metadata(target: Path, status: os.stat_result, temporary: Path) -> bool:
    """Whether the new file could be given the old one's owner, group, mode and extended attributes, ACLs among them."""
    if not hasattr(os, "listxattr"):  # Only on Linux can Python see them all.
        return False
    try:
        os.chown(temporary, status.st_uid, status.st_gid)
        os.chmod(temporary, stat.S_IMODE(status.st_mode))
        wanted = {name: os.getxattr(target, name) for name in os.listxattr(target)}
        for name in set(os.listxattr(temporary)) - wanted.keys():  # The folder's default ACL.
            os.removexattr(temporary, name)
        for name, value in wanted.items():
            os.setxattr(temporary, name, value)
    except OSError:
        return False
    return True


def _overwrite(target: Path, before: bytes, after: bytes) -> None:
    def put(data: bytes) -> None:
        with open(target, "r+b") as file:
            file.write(data)
            file.truncate()

    try:
        put(after)
    except BaseException:
        with suppress(OSError):
            put(before)
        raise
