"""A record's file: a line with the version, the length and a checksum, and then the contents.

Nothing here imports NumPy, so a file can be checked before the program starts.
"""

import os
import re
import tempfile
import zlib
from collections.abc import Sequence
from pathlib import Path

VERSION = 1
MAX_BYTES = 2**27
_NAME = b"keylint-record"


class RecordError(Exception):
    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"{path}: {reason}")


def write(path: Path, chunks: Sequence[bytes | memoryview]) -> None:
    """Whole or not at all."""
    checksum = 0
    for chunk in chunks:
        checksum = zlib.crc32(chunk, checksum)
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with draft.open("wb") as file:
            file.writelines([b"%s %d %d %08x\n" % (_NAME, VERSION, sum(map(len, chunks)), checksum), *chunks])
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def read(path: Path) -> bytes:
    with path.open("rb") as file:
        line = file.readline(80)
        if not line.startswith(_NAME + b" "):
            raise RecordError(path, "not a record that `keylint-audit --record` wrote" if line else "the file is empty")
        version = re.match(rb"\S+ (\d+)\s", line)
        if version and int(version[1]) > VERSION:
            reason = f"the record has version {int(version[1])}, and this keylint reads up to {VERSION}: upgrade it"
            raise RecordError(path, reason)
        fields = re.fullmatch(rb"\S+ 1 (\d+) ([0-9a-f]{8})\n", line)
        if not fields:
            raise RecordError(path, "the record is " + ("damaged" if line.endswith(b"\n") else "cut short"))
        if (length := int(fields[1])) > MAX_BYTES:
            raise RecordError(path, f"the record is damaged: none is larger than {MAX_BYTES >> 20} MB")
        contents = file.read(length + 1)
    if len(contents) < length:
        raise RecordError(path, f"the record is cut short: it has {len(contents):,} of {length:,} bytes")
    if len(contents) > length or zlib.crc32(contents) != int(fields[2], 16):
        raise RecordError(path, "the record is damaged: its checksum is wrong")
    return contents


def require_room(path: Path) -> None:
    """A name that was forgotten must not cost the file that is named next."""
    if path.exists():
        if not path.is_file():
            raise RecordError(path, "a record must be a plain file")
        with path.open("rb") as file:
            if not _NAME.startswith(file.read(len(_NAME))):
                raise RecordError(path, "--record would overwrite a file that is not a record")
    path.parent.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=path.parent).close()


def for_host(path: Path, host: int | str) -> Path:
    return path.with_name(f"{path.stem}.host{host}{path.suffix}")


def named_by(path: Path) -> list[Path]:
    """The name that a job of several hosts was given stands for the records of them all."""
    pattern = re.escape(for_host(path, "\0").name).replace("\0", r"\d+") if path.name else ""
    hosts = [] if path.exists() else [each for each in path.parent.glob("*") if re.fullmatch(pattern, each.name)]
    return sorted(hosts) or [path]
