"""Which files may be loaded into one process with a given one. It errs towards too many."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple, TypeVar

from keylint.source.errors import SourceError
from keylint.source.file import Source, display_name
from keylint.source.lines import normalise_line_ends
from keylint.source.magics import blank
from keylint.syntax.areas import MAX_FILES, Area, areas_around, files_in, links_in, loose_scripts, plain
from keylint.syntax.imports import imports_in
from keylint.syntax.layout import NEVER_FOLLOWED
from keylint.syntax.mask import mask
from keylint.syntax.module import Module
from keylint.syntax.resolver import Resolver, Target

T = TypeVar("T")
_LOADERS = (
    *("import_module(", "__import__(", "run_path(", "run_module(", "spec_from_file_location(", "instantiate("),
    *("get_class(", "get_method(", "locate(", "resolve_name(", "entry_points("),
)
_RUN_MAGIC = re.compile(r"^\s*%run\b.*?(\w+)(?:\.py|\.ipynb)?\b[\"']?(?:\s|$)", re.MULTILINE)
_LITERAL = re.compile(r"""\s*["'](\w[\w.]*)["']\s*\)""")
_JSON_STRING = re.compile(r'"((?:[^"\\\n]|\\.)*)"')
_RUN_FIRST = ("__init__.py", "conftest.py")


class _Header(NamedTuple):
    """The dotted names that a file imports. With `loads_any`, it loads a module whose name it does not spell out."""

    names: frozenset[str]
    loads_by_name: bool
    loads_any: bool
    sets_path: bool


@dataclass
class _Graph:
    loads: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    loaded_by: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    loaders: set[str] = field(default_factory=set)
    open_loaders: set[str] = field(default_factory=set)
    """Those that may load any module."""
    closed: list[str] = field(default_factory=list)
    """The files of which nothing could be read."""


class Program(NamedTuple):
    """The files of one program. With `loads_by_name`, one of them loads a module by a computed name.

    The `closed` files could not be opened or are too large, so they may import and use anything.
    """

    paths: list[str]
    loads_by_name: bool
    closed: list[str]
    is_cut_short: bool = False
    is_searched: bool = False
    """None of the files lies outside the project, where imports are followed but nothing is looked for."""


class ImportGraph:
    """For the files around one. `libraries` are never taken for a folder of the same name that no import leads to."""

    def __init__(self, resolver: Resolver, path: Path, libraries: Collection[str]) -> None:
        self._resolver, self._workspace, self._layout = resolver, resolver.workspace, resolver.layout
        self._path, self._libraries = path, libraries

    def module_in(self, path: str) -> Module | None:
        """For a file that does not parse or decode, a module with no code, whose source has only what is `written`."""

        return self._resolver.module_in(path) or self._as_text(path)

    def _as_text(self, path: str) -> Module | None:
        def stand_in() -> Module | None:
            source = self._source(path)
            return Module(replace(source, text=blank(source.written)), piecewise=True) if source else None

        return self._workspace.remember((path, "as text"), stand_in)

    def manifests(self) -> list[Module]:
        """The lists of dependencies and variables in the folders from the file's own up to its project's root."""
        above = (each for each in self._path.parents if any(each.is_relative_to(area.folder) for area in self._areas))
        folders = (str(folder) for each in above for folder in (each, each / "requirements"))
        paths = (os.path.join(folder, name) for folder in folders for name in self._workspace.listing(folder).manifests)
        return list(filter(None, map(self._as_text, paths)))

    def _source(self, path: str) -> Source | None:
        def salvage() -> Source:
            try:
                text = normalise_line_ends(self._workspace.saved_bytes(path).decode("latin-1").replace("\0", ""))
            except SourceError:
                text = ""
            if path.endswith(".ipynb"):
                text = "\n".join(_JSON_STRING.findall(text)).replace("\\n", "\n") + "\n"
            return Source(display_name(Path(path)), Path(path), blank(text), text)

        if (source := self._workspace.find_source(path)) or self._workspace.kind(path) != "file":
            return source
        return self._workspace.remember((path, "salvaged"), salvage)

    def _unlinked(self, path: str) -> str:
        """The path by which the search of the areas knows the file."""
        for area in self._areas:
            for link, target in links_in(area, self._workspace).items():
                if (path + os.sep).startswith(link + os.sep):
                    return target + path.removeprefix(link)
        return path

    @cached_property
    def _areas(self) -> tuple[Area, ...]:
        own = areas_around(self._path, self._layout, self._workspace)
        return self._workspace.remember((self._resolver, own, "joined"), lambda: self._joined(own))

    def _joined(self, own: tuple[Area, ...]) -> tuple[Area, ...]:
        """With nothing to mark a root, a script that sets `sys.path` joins its folder to those that it imports from."""
        scripts, everything = loose_scripts(own, self._workspace)
        links: dict[Area, set[Area]] = defaultdict(set)
        for script in scripts:
            names = (name for name in _header_of(script).names if not self._layout.start(script.path, name))
            paths = [script.path, *(Path(path) for name in names for path in self._called(name, (everything,)))]
            linked = {area for path in paths for area in areas_around(path, self._layout, self._workspace)}
            for area in linked:
                links[area] |= linked
        return tuple(sorted(_closure(own, links)))

    def targets(self, importer: Module, dotted: str) -> list[Target]:
        """What an import may give. Where it leads nowhere, `sys.path` may have been set to any folder around."""
        if found := self._resolver.resolve(importer, dotted):
            found = self._resolver.module_in(self._unlinked(str(found[0].source.path))) or found[0], found[1]
        if found and not _header_of(importer.source).sets_path:
            return [found]
        above, _, last = dotted.rpartition(".")
        members = (self._resolver.member(module, last) for module in self._modules_called(above))
        modules = ((module, "") for module in self._modules_called(dotted))
        return list(dict.fromkeys(filter(None, [found, *members, *modules])))

    def _modules_called(self, dotted: str) -> Iterator[Module]:
        paths = self._files_called(dotted, self._areas) if self._may_be_own(dotted) else ()
        return filter(None, map(self.module_in, paths))

    def _may_be_own(self, dotted: str) -> bool:
        head = dotted.partition(".")[0]
        return bool(head) and head not in NEVER_FOLLOWED and head not in self._libraries

    def _files_called(self, dotted: str, areas: tuple[Area, ...]) -> list[str]:
        return self._workspace.remember((areas, "names"), lambda: self._by_name(areas)).get(dotted, [])

    def _called(self, dotted: str, areas: tuple[Area, ...]) -> list[str]:
        """The files that importing the name may load, from its first part to its last."""
        parts = dotted.split(".") if self._may_be_own(dotted) else []
        return [path for count in range(len(parts)) for path in self._files_called(".".join(parts[: count + 1]), areas)]

    def _by_name(self, areas: tuple[Area, ...]) -> dict[str, list[str]]:
        """The files that each dotted name would load, were some folder that is no package on `sys.path`."""
        found = defaultdict(list)
        for path in (path for path in self._paths(areas) if path.endswith(".py")):
            parts = path.removesuffix(".py").removesuffix(os.sep + "__init__").split(os.sep)
            outside = len(self._layout.import_root(os.path.dirname(path)).split(os.sep))
            for start in {len(parts) - 1, *range(max(outside - 2, 1), outside + 1)}:
                found[".".join(parts[start:])].append(path)
        return found

    def _paths(self, areas: tuple[Area, ...]) -> list[str]:
        return list(dict.fromkeys(path for area in areas for path in files_in(area, self._workspace)))

    def _graph(self, areas: tuple[Area, ...]) -> _Graph:
        graph, paths = _Graph(), self._paths(areas)
        known, file_of = set(paths), cache(self._layout.file_of)
        by_name = cache(lambda dotted: self._called(dotted, areas))

        @cache
        def run_first(folder: str) -> list[str]:
            own = [path for name in _RUN_FIRST if (path := os.path.join(folder, name)) in known]
            return own + (run_first(above) if (above := os.path.dirname(folder)) != folder else [])

        @cache
        def imported(folder: str, dotted: str) -> list[str]:
            stem, parts = self._layout.start(Path(folder, "_"), dotted) or ("", [])
            stems = (os.sep.join([stem, *parts[:count]]) for count in range(len(parts) + 1)) if stem else ()
            return [*map(self._unlinked, filter(None, map(file_of, stems)))] or by_name(dotted)

        for path in paths:
            if source := self._source(path):
                graph.closed += [] if source.written or self._workspace.find_source(path) else [path]
                header, folder = _header_of(source), os.path.dirname(path)
                graph.loads[path].update(run_first(folder), *(imported(folder, name) for name in header.names))
                graph.loads[path].update(*map(by_name, header.names if header.sets_path else ()))
                graph.loaders.update([path] if header.loads_by_name else [])
                graph.open_loaders.update([path] if header.loads_any else [])
                for other in graph.loads[path]:
                    graph.loaded_by[other].add(path)
        return graph

    def _texts(self) -> dict[str, str]:
        def read() -> dict[str, str]:
            sources = ((path, self._source(path)) for path in sorted(self._paths(self._areas)))
            return {path: plain(source.written) for path, source in sources if source}

        return self._workspace.remember((self._areas, "texts"), read)

    def mentioning(self, word: str, paths: frozenset[str]) -> frozenset[str]:
        """Those of the files whose text has the word, if only as part of another."""
        texts = self._texts()
        read, found = self._workspace.remember((self._areas, "word", word), lambda: (set[str](), set[str]()))
        found.update([path for path in paths - read if word in texts.get(path, "")])
        read |= paths
        return paths & found

    def search(self, find: Callable[[str], list[str]]) -> list[tuple[str, str]]:
        """What `find` finds in each file's text, with the file's path."""
        return self._workspace.remember(
            (self._areas, find), lambda: [(path, each) for path, text in self._texts().items() for each in find(text)]
        )

    def program(self, may_be_loaded: Callable[[str], bool]) -> Program:
        """Whatever imports the file, however indirectly, and all that those import.

        A computed name may load any module for whose name `may_be_loaded` holds.
        """
        areas = self._areas
        if any(len(files_in(area, self._workspace)) >= MAX_FILES for area in areas):
            return Program([], False, [], is_cut_short=True)
        graph = self._workspace.remember((areas, "imports"), lambda: self._graph(areas))
        paths = _closure(_closure([str(self._path)], graph.loaded_by), graph.loads)
        if not graph.open_loaders.isdisjoint(paths):
            modules = (path for path in self._paths(areas) if path.endswith(".py"))
            paths.update(path for path in modules if may_be_loaded(os.path.basename(path).removesuffix(".py")))
        elif graph.open_loaders and may_be_loaded(self._path.stem):
            paths |= _closure(_closure(graph.open_loaders, graph.loaded_by), graph.loads)
        return Program(
            sorted(paths), not graph.loaders.isdisjoint(paths), graph.closed, False, paths <= graph.loads.keys()
        )


def _header_of(source: Source) -> _Header:
    header = _header(source.text)
    if source.text == source.written:
        return header
    return header._replace(names=header.names.union(_header(source.written).names, _RUN_MAGIC.findall(source.written)))


@lru_cache(maxsize=MAX_FILES // 2)
def _header(text: str) -> _Header:
    """Remembered, as each round of `--fix` reads nearly the same files again."""
    try:
        masked = mask(text + "\n")
    except SourceError:
        masked = text
    names = frozenset(each.loaded.removesuffix("*") for each in imports_in(masked, 0, len(masked)))
    calls = (found for each in _LOADERS if each in masked for found in _calls(each, masked))
    loaded = [_spelled_out(text, masked, call.end()) for call in calls]
    return _Header(names.union(*filter(None, loaded)), bool(loaded), None in loaded, "sys.path" in masked)


def _calls(opening: str, masked: str) -> Iterator[re.Match[str]]:
    return re.finditer(rf"(?<!\w)(?<!def ){re.escape(opening)}", masked)


def _spelled_out(text: str, masked: str, start: int) -> list[str] | None:
    """The modules that a loader's argument may name, if it is a string or comes from a constant table of strings."""
    if not masked.endswith(("import_module(", "__import__("), 0, start):
        return None
    if literal := _LITERAL.match(text, start):
        return [literal[1]]
    variable = re.compile(r"(\w+)\)").match(masked, start)
    line = masked.rfind("\n", 0, start)
    before = masked[masked.rfind("\n", 0, max(line, 0)) + 1 : max(line, 0)]
    lookup = variable and re.fullmatch(rf"\s*{variable[1]} = (\w+)\[\w+\]\s*", before)
    table = lookup and re.search(rf'^{lookup[1]} = \{{[\s":,()]*\}}', masked, re.MULTILINE)
    if not lookup or not table or re.search(rf"\b{lookup[1]}(?:\.update|\.setdefault|\[\w+\] =)", masked):
        return None
    return re.findall(r"""["']([\w.]+)["']""", text[table.start() : table.end()])


def _closure(start: Iterable[T], links: Mapping[T, set[T]]) -> set[T]:
    found = set(start)
    pending = list(found)
    while pending:
        new = links.get(pending.pop(), set()) - found
        found |= new
        pending += new
    return found
