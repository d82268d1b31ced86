"""Find the files around a given one whose text has a word, from an index that is made once for each workspace."""

from collections import defaultdict

from keylint.source.file import Source
from keylint.source.workspace import Workspace
from keylint.syntax.areas import Area, files_in, plain

_ONLY_WORDS = bytes(byte if byte > 127 or chr(byte).isalnum() or byte == ord("_") else 32 for byte in range(256))


def mentioning(word: str, area: Area, workspace: Workspace) -> list[Source]:
    return workspace.remember(area, lambda: _index(area, workspace)).get(word.encode(), [])


def _index(area: Area, workspace: Workspace) -> dict[bytes, list[Source]]:
    index = defaultdict(list)
    for path in files_in(area, workspace):
        if source := workspace.find_source(path):
            text = plain(source.written).encode(errors="replace")
            for word in set(text.translate(_ONLY_WORDS).split()):
                index[word].append(source)
    return index
