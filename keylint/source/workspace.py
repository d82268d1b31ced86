"""The one way to read files or look for them: a snapshot of the disk, with unsaved text laid over it."""

import hashlib
import os
import re
import stat
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args

from keylint.source.errors import SourceError
from keylint.source.file import Source, read_bytes, source_from_bytes

T = TypeVar("T")
Kind = Literal["file", "folder", "other", "missing"]
Stamp = str
"""A path of a `Record`, a NUL, and a few characters that change when what was found there does."""

_NOT_SOURCE = re.compile(
    r"node_modules|site-packages|__pycache__|\.(?:git|hg|svn|bzr|\w*cache|ipynb_checkpoints|pytype)"
    r"|\.(?:[nt]ox|(?:v|py|dir)env|eggs|conda|pixi|local)"
)
_MANIFEST = re.compile(
    r"(?:pyproject|pixi|\.?pytest)\.toml|setup\.(?:py|cfg)|(?:tox|\.?pytest)\.ini|(?:uv|poetry|pdm)\.lock|Pipfile|\.env(?:rc)?"
    r"|.*(?:requirements|constraints).*\.(?:txt|in)|(?:env|conda).*\.ya?ml"
)
_SHEBANG = re.compile(rb"#!.*\b(?:i?python|uv\b)")
_MOST_SCRIPTS = 500
"""A folder with more files that have no suffix holds data, and they are not opened."""


class Cancelled(BaseException):
    """The check is no longer wanted. It is no `Exception`, as those are turned into findings."""


@dataclass(eq=False)
class Record:
    """What some work read or looked for. `parts` are the records of other work whose results it used.

    A folder whose contents were listed ends in a separator.
    """

    paths: set[str] = field(default_factory=set)
    parts: set["Record"] = field(default_factory=set)

    def closure(self) -> frozenset[str]:
        reached, pending = {self}, [self]
        while pending:
            new = pending.pop().parts - reached
            reached |= new
            pending += new
        return frozenset().union(*(record.paths for record in reached))


@dataclass(frozen=True)
class Listing:
    """The names of a folder's Python files, scripts and notebooks, and of its folders that may hold code, sorted."""

    files: tuple[str, ...]
    folders: tuple[str, ...]
    links: tuple[tuple[str, str], ...] = ()
    """Those of them that are symbolic links, each with its real path as seen from the folder."""
    manifests: tuple[str, ...] = ()
    """The files that may pin a dependency or set a variable of the environment."""


class Workspace:
    """It gives the same answer for as long as it lives, whatever happens on disk. Paths are absolute."""

    def __init__(self, unsaved: Iterable[Source] = (), is_cancelled: Callable[[], bool] = lambda: False) -> None:
        self._unsaved = {str(source.path): source for source in unsaved}
        self._is_cancelled = is_cancelled
        self._record = Record()
        self._kinds: dict[str, Kind] = dict.fromkeys(self._unsaved, "file")
        self._kinds |= {str(folder): "folder" for path in self._unsaved for folder in Path(path).parents}
        self._data: dict[str, bytes | SourceError] = {}
        self._sources = dict(self._unsaved)
        self._listings: dict[str, Listing] = {}
        self._stamps: dict[str, Stamp] = {}
        self._answers: dict[Hashable, tuple[Any, Record]] = {}

    def check_cancelled(self) -> None:
        if self._is_cancelled():
            raise Cancelled

    def kind(self, path: str) -> Kind:
        self._record.paths.add(path)
        if path not in self._kinds:
            self._kinds[path] = _kind_on_disk(path)
        return self._kinds[path]

    def saved_bytes(self, path: str) -> bytes:
        """What the file holds on disk. Raises SourceError."""
        self.check_cancelled()
        self.kind(path)
        if path not in self._data:
            self._stamps.pop(path, None)
            try:
                self._data[path] = read_bytes(Path(path))
            except SourceError as error:
                self._data[path] = error
        data = self._data[path]
        if isinstance(data, SourceError):
            raise data.with_traceback(None)
        return data

    def source(self, path: str) -> Source:
        """Raises SourceError."""
        self._record.paths.add(path)
        if path not in self._sources:
            self._sources[path] = source_from_bytes(self.saved_bytes(path), Path(path))
        return self._sources[path]

    def find_source(self, path: str) -> Source | None:
        """None if there is no such file, or it cannot be read. A pipe is not opened, since that could block."""
        with suppress(SourceError):
            return self.source(path) if self.kind(path) == "file" else None
        return None

    def listing(self, folder: str) -> Listing:
        self._record.paths.add(os.path.join(folder, ""))
        if folder not in self._listings:
            self._listings[folder] = self._list(folder)
        return self._listings[folder]

    def _list(self, folder: str) -> Listing:
        is_folder: dict[str, bool] = {}
        linked: set[str] = set()
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                linked.update([entry.name] if entry.is_symlink() else [])
                is_folder[entry.name] = os.path.isdir(entry) if entry.name in linked else entry.is_dir()
        for path in map(Path, self._unsaved):
            if path.is_relative_to(folder):
                name, *below = path.relative_to(folder).parts
                is_folder.setdefault(name, bool(below))
        folders = [name for name in sorted(is_folder) if is_folder[name] and not _NOT_SOURCE.fullmatch(name)]
        others = [name for name in sorted(is_folder) if not is_folder[name]]
        bare = [name for name in others if "." not in name]
        scripts = {name for name in bare if len(bare) <= _MOST_SCRIPTS and _is_script(os.path.join(folder, name))}
        files = [name for name in others if name in scripts or name.lower().endswith((".py", ".pyw", ".ipynb"))]
        links = [(name, _real_path(folder, name)) for name in (*files, *folders) if name in linked]
        in_requirements = os.path.basename(folder) == "requirements"
        manifests = [name for name in others if _MANIFEST.fullmatch(name) or (in_requirements and name[-4:] == ".txt")]
        return Listing(tuple(files), tuple(folders), tuple(links), tuple(manifests))

    def stamps(self, paths: Iterable[str]) -> list[Stamp]:
        """What this snapshot saw on disk at paths that it was asked about."""
        known = self._stamps
        return [known.get(path) or known.setdefault(path, f"{path}\0{self._state(path)}") for path in paths]

    def _state(self, path: str) -> str:
        if path.endswith(os.sep):
            return _digest(ascii(self.listing(os.path.dirname(path))).encode())
        if (kind := self.kind(path)) != "file" or path not in self._data:
            return kind
        data = self._data[path]
        return _digest(data) if isinstance(data, bytes) else data.message

    @contextmanager
    def recording(self, record: Record) -> Iterator[None]:
        """Note in `record` what is read or looked for meanwhile. The work that is under way rests on that too."""
        outer = self._record
        outer.parts.add(record)
        self._record = record
        try:
            yield
        finally:
            self._record = outer

    def rest_on(self, record: Record) -> None:
        """Say that the work under way uses a result of the work that `record` belongs to."""
        self._record.parts.add(record)

    def remember(self, question: Hashable, work: Callable[[], T]) -> T:
        """Do `work` once for each `question`. What it consulted is recorded for everyone who asks."""
        if question not in self._answers:
            with self.recording(record := Record()):
                self._answers[question] = work(), record
        answer: T
        answer, record = self._answers[question]
        self.rest_on(record)
        return answer


def still_holds(stamp: Stamp) -> bool:
    """Contents are compared, not times: those miss a quick edit, and change with every checkout."""
    (path, _, state), workspace = stamp.rpartition("\0"), Workspace()
    if state not in get_args(Kind) and workspace.kind(path) == "file":
        with suppress(SourceError):
            workspace.saved_bytes(path)
    return workspace.stamps([path]) == [stamp]


def _is_script(path: str) -> bool:
    with suppress(OSError):
        if os.path.isfile(path):  # opening a pipe would block
            with open(path, "rb") as file:
                return bool(_SHEBANG.match(file.readline(200)))
    return False


def _real_path(folder: str, name: str) -> str:
    real = os.path.realpath(os.path.join(folder, name))
    with suppress(ValueError):  # It may be on another Windows drive.
        return os.path.relpath(real, os.path.realpath(folder))
    return real


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def _kind_on_disk(path: str) -> Kind:
    try:
        mode = os.stat(path).st_mode
    except (OSError, ValueError):
        return "missing"
    return "file" if stat.S_ISREG(mode) else "folder" if stat.S_ISDIR(mode) else "other"
