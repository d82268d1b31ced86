"""Abstract values. A key is a term that says how it was derived, so equal keys have equal identities."""

from __future__ import annotations

from collections import abc
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import TYPE_CHECKING, Literal

from keylint.flow.guards import Guard
from keylint.knowledge.conventions import is_key_name
from keylint.knowledge.entry import Entry
from keylint.syntax import ir
from keylint.syntax.module import Module, Scope

if TYPE_CHECKING:
    from keylint.flow.state import Frame
    from keylint.flow.trail import Arguments, Site, Use

new_identity = count(1).__next__

MAX_NESTING = 4
"""How deep inside containers a key is looked for."""
MAX_LINEAGE = 64
MAX_BASES = 16
NO_ORIGINS: frozenset[int] = frozenset()


class Value:
    """Any value. The class attributes are the defaults for one of which nothing is known."""

    identity: int = 0
    """Equal for values that are equal, however they were made."""
    taint: int = 0
    """A bit for each lane, trace and draw on which the value may depend."""
    parent: Value | None = None
    """The key or container from which it was derived or taken."""
    name: str = ""
    is_key: bool = False
    """There is evidence that it is a key, or an array of keys. Evidence can come after the value's first use."""
    not_key: bool = False
    rank: int | None = None
    """How many axes an array of keys has: 0 for one key."""
    raw: bool | None = None
    generator: str | None = None
    origins: frozenset[int] = NO_ORIGINS
    """The offsets of the `PRNGKey` references that it may come from."""
    number: int | float | None = None
    fixed: bool = False
    """A constant expression. A loop counter has a number but is not fixed."""
    counter: Counter | None = None
    """The loop counter that it follows one to one."""
    library: str = ""
    """The table name of what it is, such as "equinox.nn.Dropout()"."""
    cls: Class | None = None
    annotation: tuple[ir.Node, Frame] | None = None
    fields: dict[int, tuple[Value, Value]] | None = None
    """What was stored in it, as (attribute name or subscript, value) by the identity of the first."""
    stacked: abc.Sequence[Value] = ()
    """The arrays that were stacked to make it."""
    item: Value | None = None
    """For a list of objects, a value that describes each of them."""
    field_names: abc.Sequence[Value] = ()
    """Those of a class that `namedtuple` made."""
    masks_dropout: bool = False
    """A key from the "dropout" stream."""
    evaluating: bool = False
    """A layer that was built in evaluation mode."""
    present: bool = False
    """Known not to be None."""
    epoch: int = 0
    """Counts the unseen calls that may have replaced a key in it."""
    reads: int = 0
    probes: int = 0
    """How many of the reads took only its shape."""

    def looks_like_key(self) -> bool:
        return self.is_key or (not self.not_key and is_key_name(self.name))

    def inherit(self, key: Value, rank: int | None) -> None:
        """Become a key of the same representation as `key`."""
        self.is_key, self.raw, self.generator = key.is_key, key.raw, key.generator
        self.origins, self.rank = key.origins, rank


class Symbol(Value):
    """A value of its own: a parameter, or the result of something that was not followed."""

    source: Literal["", "parameter", "clock", "host", "process", "key data", "given raw keys"] = ""
    site: Site | None = None
    wide: bool = False
    wraps: int = 0
    """For key data, the identity of its key."""
    drawn: abc.Sequence[Use] = ()
    """The draws of which it is the result."""
    use: Use | None = None
    """The use that stands for the stream that it came from."""

    def __init__(self, taint: int = 0, name: str = "") -> None:
        self.identity, self.taint, self.name = new_identity(), taint, name


@dataclass(eq=False)
class Constant(Value):
    value: object
    not_key = fixed = True


@dataclass(eq=False)
class Counter(Value):
    """The index of a pass or lane. Its number is a sample, which tells keys apart but decides no condition."""

    loop: object
    not_key = True


@dataclass(eq=False)
class Member(Value):
    """An attribute or element of its parent that nothing was seen to store."""

    step: Value


@dataclass(eq=False)
class Computed(Value):
    """The result of an operator or pure built-in."""

    operator: str
    operands: tuple[Value, ...]
    node: ir.Node
    module: Module


@dataclass(eq=False)
class Seed(Value):
    seed: Value
    site: Site
    defaulting: bool
    """Made because no key was given."""
    is_key = True


@dataclass(eq=False)
class Split(Value):
    size: Value
    use: Use
    statement: ir.Assign | None = None
    is_key = True


@dataclass(eq=False)
class Fold(Value):
    data: Value
    site: Site
    is_key = True


@dataclass(eq=False)
class View(Value):
    """The elements of its parent from `offset` on. As a `listed` one, it is a Python sequence."""

    offset: Value
    length: int | None
    listed: bool = False


@dataclass(eq=False)
class Repeated(Value):
    """A sequence or array whose every element is its parent."""

    listed: bool


@dataclass(eq=False)
class Range(Value):
    first: Value
    step: int
    length: int | None


@dataclass(eq=False)
class Zipped(Value):
    parts: list[Value]


RecordKind = Literal["tuple", "list", "dict", "object", "array", "spec", "iterator"]


@dataclass(eq=False)
class Record(Value):
    """A container or object made in sight. One made by `replace` falls back on its `base`."""

    kind: RecordKind
    items: list[Value] = field(default_factory=list)
    exact: bool = True
    """`items` is all of the sequence, in order."""
    base: Value | None = None
    shared: bool = False
    """It is a global, of which each run has its own copy."""
    held: list[Use] = field(default_factory=list)
    """The assumed uses by the unseen constructor that made it."""


@dataclass(eq=False)
class Choice(Value):
    """One of several values, each under its own condition."""

    options: list[tuple[Guard, Value]]


@dataclass(eq=False)
class External(Value):
    """A name from outside the project; `library` holds it. `reference` is where the checked file mentions it."""

    reference: ir.Node | None = None
    not_key = True


@dataclass(eq=False)
class Imported(Value):
    """A module of the project."""

    module: Module
    not_key = True


@dataclass(eq=False)
class Class(Value):
    node: ir.Class
    frame: Frame
    scope: Scope
    find_bases: abc.Callable[[], list[Class]]
    prototype: Record | None = None
    _lineage: list[Class] | None = None
    not_key = True

    @property
    def lineage(self) -> list[Class]:
        """Itself and the bases that can be seen. Finding those may load modules, so it waits until it is needed."""
        if self._lineage is None:
            self._lineage = order = [self]
            for base in self.find_bases():
                inherited = [ancestor for ancestor in base.lineage if ancestor is not self]
                order = [known for known in order if known not in inherited] + inherited
            self._lineage = order[:MAX_BASES]
        return self._lineage


class Callable(Value):
    not_key = True


@dataclass(eq=False)
class Closure(Callable):
    """`source` is a unit where the function has not had to be parsed yet."""

    source: ir.Function | ir.Unit
    frame: Frame
    owner: Class | None = None
    defaults: dict[str, Value] = field(default_factory=dict)

    @property
    def function(self) -> ir.Function:
        if isinstance(self.source, ir.Unit):
            parsed = [node for node in self.source.statements if isinstance(node, ir.Function)]
            return (
                parsed[0] if parsed else ir.Function(self.source.start, self.source.start, self.name, [], [], None, [])
            )
        return self.source


@dataclass(eq=False)
class Bound(Callable):
    target: Value
    receiver: Value


@dataclass(eq=False)
class Partial(Callable):
    target: Value
    bound: Arguments
    site: Site


@dataclass(eq=False)
class Transformed(Callable):
    """A function under `jit`, `vmap` or their kin. With no `target`, it still waits for one, as a decorator does."""

    entry: Entry
    target: Value | None
    options: Arguments
    site: Site
    calls: int = 0


CONTAINERS = frozenset({Record, Choice, Zipped})


def contents(value: Value) -> list[Value]:
    """The values directly in a container or choice."""
    stored = [held for _, held in value.fields.values()] if value.fields else []
    if type(value) is Record:
        return value.items + stored
    if type(value) is Choice:
        return [option for _, option in value.options] + stored
    return value.parts + stored if type(value) is Zipped else stored


def within(value: Value, depth: int = MAX_NESTING) -> list[Value]:
    """The value and whatever it holds, breadth first."""
    if not value.fields and type(value) not in CONTAINERS:
        return [value]
    found, level = {value: None}, [value]
    for _ in range(depth):
        outer, level = level, []
        for container in outer:
            for inner in contents(container):
                if inner not in found:
                    found[inner] = None
                    if inner.fields or type(inner) in CONTAINERS:
                        level.append(inner)
        if not level:
            break
    return list(found)


def lineage(value: Value) -> Iterator[Value]:
    """The value and those that it was derived or taken from, nearest first."""
    ancestor: Value | None = value
    for _ in range(MAX_LINEAGE):
        if ancestor is None:
            return
        yield ancestor
        ancestor = ancestor.parent


def taint_of(*values: Value) -> int:
    taint = 0
    for value in values:
        taint |= value.taint
        if type(value) is Record:
            for inner in contents(value):  # `within(value, 2)`, without the cost of listing each value once
                taint |= inner.taint
                if inner.fields or type(inner) in CONTAINERS:
                    for innermost in contents(inner):
                        taint |= innermost.taint
    return taint


def origins_of(*values: Value) -> frozenset[int]:
    origins = NO_ORIGINS
    for value in values:
        if value.fields or type(value) in CONTAINERS:
            origins = origins.union(*[inner.origins for inner in within(value) if inner.origins])
        elif value.origins:
            origins |= value.origins
    return origins


def matters(value: Value) -> bool:
    """Whether the value may be or hold a key."""
    if not value.fields and type(value) not in CONTAINERS:
        return value.looks_like_key()
    return any(inner.looks_like_key() for inner in within(value, 2))


def is_opaque(value: Value) -> bool:
    """Whether nothing would be lost by forgetting which value this is, where paths join."""
    if isinstance(value, Computed):
        return value.operator in ("+", "-", "*", "/", "@", "format") and value.number is None
    plain = type(value) is Symbol and not value.present and not value.source and not value.fields and value.cls is None
    return plain and not value.looks_like_key() and not value.origins and "random" not in value.library


def is_none(value: Value) -> bool:
    return type(value) is Constant and value.value is None


def text_of(value: Value | None) -> str | None:
    return value.value if type(value) is Constant and type(value.value) is str else None
