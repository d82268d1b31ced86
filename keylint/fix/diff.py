"""The patch that `--diff` prints. It is bytes, since `git apply` must find the file's own encoding and line ends."""

import difflib
import io
import os
import re
from pathlib import Path

from keylint.source.file import display_name

_NEEDS_QUOTING = re.compile(rb'[^ -~]|["\\]')


def patch(path: Path, before: bytes, after: bytes) -> bytes:
    # Git does not patch through a symbolic link.
    name = os.fsencode(display_name(Path(os.path.realpath(path))))
    old, new = io.BytesIO(before).readlines(), io.BytesIO(after).readlines()
    lines = difflib.diff_bytes(difflib.unified_diff, old, new, _header(b"a/" + name), _header(b"b/" + name))
    return b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)


def _header(name: bytes) -> bytes:
    if _NEEDS_QUOTING.search(name):
        return b'"' + _NEEDS_QUOTING.sub(lambda byte: b"\\%03o" % ord(byte[0]), name) + b'"'
    return name + b"\t" if b" " in name else name
