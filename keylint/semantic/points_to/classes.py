"""The project's classes: their bases, subclasses, members and fields."""

import re
from collections.abc import Callable, Iterator

from keylint.knowledge import passage
from keylint.semantic.classes import linearised, own_fields
from keylint.semantic.lookup.program import ProgramIndex
from keylint.semantic.lookup.trees import Definition, function_of
from keylint.semantic.points_to.values import UNKNOWN, Class, Library, Values
from keylint.syntax import ir
from keylint.syntax.module import WORD

_NO_FIELDS = ("typing", "collections", "flax.linen", "flax.struct", "equinox")
_ATTRS = ("define", "frozen", "mutable", "s", "attrs")
_NOT_POSITIONAL = re.compile(r"\binit *= *False|kw_only|KW_ONLY")
EXCEPTION = re.compile(r"builtins\.\w*(?:Error|Exception)")
_HOOKED = re.compile(r"\b(?:converter|validator|alias) *=|= *(?:attr\.ib|(?:attr\.)?attrib)\(")
_METACLASS = re.compile(r"metaclass\s*=\s*(?:\w+\.)*(\w+)")


class Classes:
    def __init__(self, program: ProgramIndex, values_of: Callable[[ir.Node], Values]) -> None:
        self._program, self._trees, self._values_of = program, program.trees, values_of
        self._bases: dict[ir.Class, Values] = {}
        self._mros: dict[ir.Class, list[ir.Class]] = {}
        self._subclasses: dict[ir.Class, list[ir.Class]] = {}
        self._fields: dict[ir.Class, list[str]] = {}

    def _bases_of(self, cls: ir.Class) -> Values:
        if cls not in self._bases:
            self._bases[cls] = ()
            nodes = (base.value if isinstance(base, ir.Subscript) else base for base in cls.bases)
            self._bases[cls] = tuple(value for node in nodes for value in self._values_of(node))
        return self._bases[cls]

    def mro(self, cls: ir.Class) -> list[ir.Class]:
        """Itself and its bases in the project, in the order in which they are searched."""
        if cls not in self._mros:
            self._mros[cls] = [cls]  # what a base that leads back here sees
            bases = (self.mro(base.node) for base in self._bases_of(cls) if type(base) is Class)
            self._mros[cls] = linearised(cls, bases)
        return self._mros[cls]

    def outer_bases(self, cls: ir.Class) -> list[str]:
        """The names of the library classes that it inherits from."""
        bases = (base for ancestor in self.mro(cls) for base in self._bases_of(ancestor) if type(base) is not Class)
        names = (base.name if isinstance(base, Library) else ".Base" for base in bases)
        return [name for name in names if not name.startswith(passage.EMPTY_BASES)]

    def is_linen(self, cls: ir.Class) -> bool:
        return any(name.startswith(("flax.linen.", "flax.nn.", ".")) for name in self.outer_bases(cls))

    def is_exception(self, cls: ir.Class) -> bool:
        return any(map(EXCEPTION.fullmatch, self.outer_bases(cls)))

    def is_plain(self, cls: ir.Class) -> bool:
        """Whether no library takes an instance for a tree of its attributes, or prints them."""
        if any(each.decorators or self.own(each, "tree_flatten") for each in self.mro(cls)):
            return False
        if not all(name.startswith(passage.TEST_BASES) or EXCEPTION.fullmatch(name) for name in self.outer_bases(cls)):
            return False
        return not any("register_" in self._trees.module(each).masked for each in self.mro(cls))

    def are_related(self, first: ir.Class, second: ir.Class) -> bool:
        """Whether one object can be an instance of both."""
        if first in self.mro(second) or second in self.mro(first):
            return True
        if UNKNOWN in self._bases_of(first):
            return True
        return any(second in self.mro(subclass) for subclass in self.subclasses(first) if len(subclass.bases) > 1)

    def subclasses(self, cls: ir.Class) -> list[ir.Class]:
        found = [cls]
        for known in found:
            aliases = (node.name for node in self._program.find(known.name, "renamed") if isinstance(node, ir.Alias))
            names = dict.fromkeys([known.name, *aliases])
            for node in (node for name in names for node in self._program.find(name, "base")):
                subclasses = (above for above in self._trees.above(node) if isinstance(above, ir.Class))
                if (subclass := next(subclasses, None)) and subclass not in found and known in self.mro(subclass):
                    found.append(subclass)
        return found[1:]

    def possible_subclasses(self, cls: ir.Class) -> list[ir.Class]:
        """Its subclasses, and the classes whose base is not known, as that of a class in a factory is."""
        if cls not in self._subclasses:
            bases = self._program.classes_on_variables
            made = (each for each in map(self._trees.parent.__getitem__, bases) if isinstance(each, ir.Class))
            self._subclasses[cls] = [*self.subclasses(cls), *(each for each in made if UNKNOWN in self._bases_of(each))]
        return self._subclasses[cls]

    def metaclasses(self, cls: ir.Class) -> Iterator[ir.Class]:
        for owner in self.mro(cls):
            module = self._trees.module(owner)
            if named := _METACLASS.search(module.masked, owner.start, owner.members[0].start if owner.members else 0):
                for definition in self._program.find(named[1], "provider"):
                    if isinstance(definition, Definition) and isinstance(definition.subject, ir.Class):
                        yield definition.subject

    def own(self, cls: ir.Class, name: str) -> list[ir.Node]:
        """What writes the name in the class's own body."""
        variable = self._program.variables.own(cls, name)
        return variable.writes if variable else []

    def members(self, cls: ir.Class, name: str, *, is_exact: bool = True, skip: int = 0) -> list[ir.Node]:
        """What writes the name in the first class of the MRO that has it, and perhaps in the subclasses."""
        found = next(filter(None, (self.own(each, name) for each in self.mro(cls)[skip:])), [])
        subclasses = () if is_exact else self.possible_subclasses(cls)
        return list(dict.fromkeys([*found, *(write for each in subclasses for write in self.members(each, name))]))

    def methods(self, cls: ir.Class, is_wanted: Callable[[str, str], bool]) -> Iterator[ir.Function]:
        """Those of the MRO for whose name and code `is_wanted` holds."""
        for owner in self.mro(cls):
            module = self._trees.module(owner)
            for unit in owner.members:
                if unit.kind == "def" and is_wanted(unit.name, module.text[unit.start : unit.end]):
                    yield from filter(None, map(function_of, self.own(owner, unit.name)))

    def has_known_order(self, cls: ir.Class) -> bool:
        """Whether its constructor takes just its `fields` by position. Those of a library's base would come first."""
        texts = (self._trees.module(each).code(each) for each in self.mro(cls))
        is_own = all(base.startswith(_NO_FIELDS) for base in self.outer_bases(cls))
        # attrs moves a field that is declared again to the end, where a dataclass leaves it in its place.
        is_moved = self.mro(cls)[1:] and any(ir.is_decorated(each, *_ATTRS) for each in self.mro(cls))
        return is_own and not is_moved and not any(map(_NOT_POSITIONAL.search, texts))

    def is_hooked(self, cls: ir.Class, name: str) -> bool:
        """Whether code that is not followed converts, checks or fills the field, as in attrs and Equinox."""
        for write in self.members(cls, name):
            module, statement = self._trees.module(write), self._trees.assignment_of(write)
            if isinstance(statement, ir.Assign) and isinstance(statement.value, ir.Call):
                if f"@{name}." in module.masked or _HOOKED.search(module.code(statement)):
                    return True
        return False

    def fields(self, cls: ir.Class) -> list[str]:
        """The parameters of the constructor that a dataclass or a named tuple is given."""
        if cls not in self._fields:
            names: dict[str, None] = {}
            for owner in reversed(self.mro(cls)):
                for base in self._bases_of(owner):
                    names |= dict.fromkeys(tuple_fields(base) if isinstance(base, Library) else ())
                names |= dict.fromkeys(own_fields(self._trees.module(owner), owner))
            self._fields[cls] = list(names)
        return self._fields[cls]


def tuple_fields(made: Library) -> list[str]:
    """The fields of a class that `namedtuple` made."""
    if made.last.lower() != "namedtuple" or len(made.given) < 2:
        return []
    listed = made.given[1].value
    entries = listed.items if isinstance(listed, ir.Display) else [listed]
    texts = (
        ir.text_in(entry.items[0] if isinstance(entry, ir.Display) and entry.items else entry) for entry in entries
    )
    return [word for text in texts for word in WORD.findall(text or "")]
