"""Which code can have to do with keys. The rest is neither parsed nor followed, unless it is handed a key.

Code reaches a topic if it mentions a name that resolves to a row of the library tables with that topic, or mentions
other code of the project that does. Nothing is parsed to find that out, and no variable's name matters.
"""

from collections.abc import Collection, Iterable, Iterator
from functools import reduce
from itertools import chain
from operator import or_
from typing import NamedTuple

from keylint import bounds
from keylint.knowledge import conventions
from keylint.knowledge.custom import CustomFunctions
from keylint.knowledge.lookup import canonical, library_entry, overrules_source
from keylint.knowledge.python import CONSTRUCTORS
from keylint.semantic.index import Mentions, Piece, index_of
from keylint.semantic.names import imports_within
from keylint.semantic.topics import COMPLETE, Topic, entered_by, library_topics, or_held, with_halves_joined
from keylint.syntax import ir
from keylint.syntax.module import Module, Scope
from keylint.syntax.project import Project

REACH = bounds.REACH.limit
"""How many functions may lie between a piece of code and the function of the tables that it reaches."""
_CALLED_UNNAMED = frozenset({*CONSTRUCTORS, "__call__", "__next__", "__enter__"})

Code = tuple[Module, Piece]
ClassCode = tuple[Module, ir.Unit | ir.Class]


class _Links(NamedTuple):
    """What a name or a piece of code leads to directly."""

    topics: int = 0
    code: tuple[Code, ...] = ()
    classes: tuple[ClassCode, ...] = ()


_NO_LINKS = _Links()


def _joined(parts: Iterable[_Links]) -> _Links:
    linked = [part for part in parts if part is not _NO_LINKS]
    if len(linked) < 2:
        return linked[0] if linked else _NO_LINKS
    topics, code, classes = zip(*linked, strict=True)
    return _Links(reduce(or_, topics), tuple(dict.fromkeys(chain(*code))), tuple(dict.fromkeys(chain(*classes))))


class Relevance:
    """It answers from memory, so it lives as long as its project."""

    def __init__(self, project: Project, custom: CustomFunctions) -> None:
        self._project = project
        self._custom = {name.rpartition(".")[2]: Topic.KEYS for name in (*custom.consumers, *custom.makers)}
        self._custom |= {name.rpartition(".")[2]: Topic.TRACING for name in custom.jit_wrappers}
        self._paths: dict[Module, dict[str, _Links]] = {}
        self._named: dict[Piece, _Links] = {}
        self._links: dict[Piece, _Links] = {}
        self._members: dict[Piece, dict[str, list[Code]]] = {}
        self._neighbours: dict[Piece, tuple[ClassCode, ...]] = {}
        self._reached: dict[tuple[Piece, int], int] = {}

    def is_worth_running(self, module: Module, unit: ir.Unit, *, by_name: bool) -> bool:
        """Whether the unit may give a fact when it is run as if called from outside."""

        def gets_to(topic: int) -> bool:
            return bool(self._topics(module, unit, int(topic), REACH) & topic)

        if gets_to(Topic.KEYS) or _suggests_keys(module, unit, by_name):
            return True
        return gets_to(Topic.HOST_RANDOMNESS) and gets_to(Topic.TRACING)

    def reaches(self, module: Module, piece: Piece, topic: Topic, steps: int = REACH) -> bool:
        """A module that the piece only holds counts too, as it may hand that to its caller."""
        wanted = or_held(topic)
        return bool(self._topics(module, piece, wanted, steps) & wanted)

    def _topics(self, module: Module, piece: Piece, wanted: int, steps: int) -> int:
        """All the topics that the piece reaches, or only some if the wanted one is among them."""
        topics = self._reached.get((piece, steps), 0)
        if not topics & (wanted | COMPLETE):
            links = self._links_of(module, piece)
            topics = with_halves_joined(topics | links.topics)
            for owner, code in links.code if steps else ():
                if topics & wanted:
                    break
                topics = with_halves_joined(topics | self._topics(owner, code, wanted, steps - 1) & ~COMPLETE)
            self._reached[piece, steps] = topics if topics & wanted else topics | COMPLETE
        return topics

    def may_touch(self, module: Module, piece: Piece, attributes: Collection[str]) -> bool:
        """Whether the piece, or code that it mentions directly, may use an attribute of one of these names."""
        for owner, code in ((module, piece), *self._links_of(module, piece).code):
            index = index_of(owner)
            holder = next(reversed(index.units_at(code.start)), None)
            is_called = not (isinstance(code, ir.Unit) and code.name in CONSTRUCTORS) or code is piece
            if is_called and any(holder in index.units_with(name) for name in attributes):
                return True
        return False

    def _links_of(self, module: Module, piece: Piece) -> _Links:
        """The names that the piece mentions, and the members of that name of each class that its objects may have."""
        if piece not in self._links:
            index, named = index_of(module), self._names_in(module, piece)
            mentions, own = index.mentions(piece), index.class_at(piece.start)
            family = [own, *index.heirs.get(own.name, ())] if own else []
            classes = {*named.classes, *((module, cls) for cls in family)}
            if mentions.attributes:
                builders = index.units_with(own.name) if own else ()  # they may hand its constructor their objects
                classes.update(cls for unit in builders for cls in self._names_in(module, unit).classes)
                classes.update(cls for code in named.code for cls in self._names_in(*code).classes)
                classes.update([neighbour for cls in classes for neighbour in self._neighbours_of(*cls)])
                classes.update([(m, heir) for m, cls in classes for heir in index_of(m).heirs.get(cls.name, ())])
            code = dict.fromkeys(named.code)
            for cls in classes:
                members = self._members_of(*cls)
                used = mentions.attributes | _CALLED_UNNAMED | {""} if cls in named.classes else mentions.attributes
                for name in members.keys() & used:
                    code.update(dict.fromkeys(members[name]))
            topics = named.topics | self._class_topics(module, own, piece)
            topics |= Topic.KEYS if _uses_streams(mentions) else 0
            for word in self._custom.keys() & mentions.words if self._custom else ():
                topics |= self._custom[word]
            self._links[piece] = _Links(int(topics) | entered_by(mentions.attributes), tuple(code))
        return self._links[piece]

    def _class_topics(self, module: Module, cls: ir.Unit | None, piece: Piece) -> int:
        """A transform that decorates a class traces the calls of its instances."""
        if cls is None or not isinstance(piece, ir.Unit) or piece.name != "__call__":
            return 0
        return _joined(self._path(module, path) for path in index_of(module).header(cls).paths).topics & Topic.TRACING

    def _names_in(self, module: Module, piece: Piece) -> _Links:
        if piece not in self._named:
            paths = index_of(module).mentions(piece).paths
            links = [self._path(module, path) for path in paths]
            if "import" in paths:
                local = imports_within(piece.statements if isinstance(piece, ir.Unit) else [piece])
                for head, _, rest in (path.partition(".") for path in paths):
                    if target := local.get(head):
                        links.append(self._imported(module, target, rest))
            self._named[piece] = _joined(links)
        return self._named[piece]

    def _path(self, module: Module, path: str) -> _Links:
        known = self._paths.setdefault(module, {})
        links = known.get(path)
        if links is None:
            known[path] = _NO_LINKS  # ends cycles of imports
            head, _, rest = path.partition(".")
            binders = module.binders.get(head)
            if binders or "*" in module.binders:
                known[path] = _joined(self._bound(module, head, rest) if binders else self._starred(module, head, rest))
            links = known[path]
        return links

    def _bound(self, module: Module, name: str, rest: str) -> Iterator[_Links]:
        units = module.binders[name]
        for binder in module.bindings(name) if any(map(module.is_compound, units)) else units:
            if isinstance(binder, ir.Alias):
                yield self._imported(module, binder.target, rest)
            elif isinstance(binder, ir.Class) or (isinstance(binder, ir.Unit) and binder.kind == "class"):
                yield _Links(classes=((module, binder),))
            else:
                yield _Links(code=((module, binder),))

    def _starred(self, module: Module, name: str, rest: str) -> Iterator[_Links]:
        for star in module.bindings("*") if name.isidentifier() else ():
            assert isinstance(star, ir.Alias)
            yield self._imported(module, star.target[:-1] + name, rest)

    def _imported(self, module: Module, dotted: str, rest: str) -> _Links:
        parts, whole = rest.split(".") if rest else [], f"{dotted}.{rest}" if rest else dotted
        entry = library_entry(canonical(whole))
        target = None if entry and overrules_source(entry) else self._project.resolve(module, dotted)
        while target and not target[1] and parts:
            target = self._project.member(target[0], parts.pop(0))
        if target is None:
            topics = library_topics(whole) | self._custom.get(whole.rpartition(".")[2], 0)
            return _Links(topics) if topics else _NO_LINKS
        return self._path(target[0], ".".join([target[1], *parts])) if target[1] else _NO_LINKS

    def _members_of(self, module: Module, cls: ir.Unit | ir.Class) -> dict[str, list[Code]]:
        """The code behind each attribute, in the class and its bases. Statements that call something are under ""."""
        if cls not in self._members:
            members = self._members[cls] = {}
            index = index_of(module)
            for name, units in Scope(module.masked, cls.members).binders.items():
                members[name] = [(module, unit) for unit in units if unit.kind != "class"]
            for unit in cls.members:
                if unit.kind == "other" and "(" in module.code(unit):
                    members.setdefault("", []).append((module, unit))
                for name in index.mentions(unit).attributes if unit.name in CONSTRUCTORS else ():
                    members.setdefault(name, []).append((module, unit))
            for base in _joined(self._path(module, path) for path in index.header(cls).paths).classes:
                for name, code in self._members_of(*base).items() if base[1] is not cls else ():
                    members[name] = [*members.get(name, ()), *code]
        return self._members[cls]

    def _neighbours_of(self, module: Module, cls: ir.Unit | ir.Class) -> tuple[ClassCode, ...]:
        """The classes that its constructors and fields mention, of which its attributes may be instances."""
        if cls not in self._neighbours:
            members = {member for code in self._members_of(module, cls).values() for member in code}
            setters = (m for m in members if isinstance(m[1], ir.Unit) and m[1].name in ("", *CONSTRUCTORS))
            self._neighbours[cls] = _joined(self._names_in(*setter) for setter in setters).classes
        return self._neighbours[cls]


def _uses_streams(mentions: Mentions) -> bool:
    """Whether the code may hand linen a dict of keys by stream, or ask it for a key."""
    paths, attributes = mentions.paths, mentions.attributes
    takes_dict = conventions.STREAMS_KEYWORD in paths or not conventions.INITIALISING_METHODS.isdisjoint(attributes)
    return conventions.STREAM_METHOD in attributes or (takes_dict and ("{" in paths or "dict" in paths))


def _suggests_keys(module: Module, unit: ir.Unit, by_name: bool) -> bool:
    """Whether an annotation or a convention may show a value to be a key, with no help from the tables."""
    mentions = index_of(module).mentions(unit)
    words = mentions.words
    if "Key" in words or any(map(conventions.is_key_type, words)):
        return True
    if not any(map(conventions.is_key_name, words)):
        return False
    # A local variable called `step` is no method, but an imported function may be one.
    may_import = "import" in words or "*" in module.binders
    methods = conventions.DRAWING_METHODS & words
    draws = any(may_import or name in mentions.attributes or name in module.binders for name in methods)
    draws = draws or conventions.SEED_KEYWORD in words
    return by_name or draws or conventions.STREAMS_KEYWORD in words or any(map(conventions.is_dropout, words))
