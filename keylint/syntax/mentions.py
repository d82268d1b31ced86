"""Find the files around a given one whose text has a word, from an index that is made once for each workspace."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from keylint.source.file import Source
from keylint.source.workspace import Workspace
from keylint.syntax.layout import Layout

MAX_FILES = 5_000
_ONLY_WORDS = bytes(byte if byte > 127 or chr(byte).isalnum() or byte == ord("_") else 32 for byte in range(256))


@dataclass(frozen=True)
class Area:
    """The Python files in a folder and, if it is `deep`, below it."""

    folder: str
    deep: bool


def areas_around(path: Path, layout: Layout) -> list[Area]:
    """Where a file's importers may be: under its project's root, or else in its package and the scripts beside it."""
    folder = os.path.dirname(path)
    if root := layout.project_root(folder):
        return [Area(root, deep=True)]
    above = layout.import_root(folder)
    package = [] if above == folder else [Area(os.path.join(above, path.relative_to(above).parts[0]), deep=True)]
    return [Area(above, deep=False), *package]


def mentioning(word: str, area: Area, workspace: Workspace) -> list[Source]:
    return workspace.remember(area, lambda: _index(area, workspace)).get(word.encode(), [])


def _index(area: Area, workspace: Workspace) -> dict[bytes, list[Source]]:
    index = defaultdict(list)
    for path in islice(_files(area, workspace), MAX_FILES):
        if source := workspace.find_source(path):
            text = unicodedata.normalize("NFKC", source.text).encode(errors="replace")
            for word in set(text.translate(_ONLY_WORDS).split()):
                index[word].append(source)
    return index


def _files(area: Area, workspace: Workspace) -> Iterator[str]:
    listing = workspace.listing(area.folder)
    yield from (os.path.join(area.folder, name) for name in listing.files)
    for name in listing.folders if area.deep else ():
        yield from _files(Area(os.path.join(area.folder, name), deep=True), workspace)
