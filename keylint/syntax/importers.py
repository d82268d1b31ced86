"""Find the files of a project that may import a given one."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path

from keylint.source.errors import SourceError
from keylint.source.file import read_source
from keylint.syntax.layout import Layout

MAX_FILES = 5_000
_NOT_SOURCE = frozenset({"node_modules", "site-packages", "build", "dist", "__pycache__"})


def _python_files(folder: str) -> Iterator[str]:
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in _NOT_SOURCE)
        yield from (os.path.join(parent, name) for name in sorted(files) if name.endswith(".py"))


def _candidates(path: Path, layout: Layout) -> list[str]:
    """The whole project if it has a root; otherwise the file's package, and the scripts beside that."""
    if root := layout.project_root(str(path.parent)):
        return list(islice(_python_files(root), MAX_FILES))
    above = layout.import_root(str(path.parent))
    package = path.relative_to(above).parts[0]
    scripts = sorted(str(script) for script in islice(Path(above).glob("*.py"), MAX_FILES))
    return scripts + list(islice(_python_files(os.path.join(above, package)), MAX_FILES))


@lru_cache(maxsize=MAX_FILES)
def _text(path: str, stamp: tuple[int, int]) -> str:
    """`stamp` only keys the cache."""
    with suppress(SourceError):
        return read_source(Path(path)).text
    return ""


def files_mentioning(path: Path, names: set[str], layout: Layout) -> Iterator[str]:
    """The other files of the project whose text has one of the names."""
    mention = re.compile(rf"\b(?:{'|'.join(sorted(names))})\b")
    for other in _candidates(path, layout) if names else ():
        with suppress(OSError):
            status = os.stat(other)
            text = _text(other, (status.st_mtime_ns, status.st_size))
            if other != str(path) and any(name in text for name in names) and mention.search(text):
                yield other
