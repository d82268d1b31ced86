"""What the interpreter records as it runs: calls, the loops and transforms around them, and uses of keys."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

from keylint.facts import Fact, Span
from keylint.flow.guards import NEVER, Guard
from keylint.flow.values import Seed, Transformed, Value
from keylint.knowledge.entry import Entry
from keylint.syntax import ir

if TYPE_CHECKING:
    from keylint.flow.state import Frame

_VALUE = attrgetter("value")


@dataclass(slots=True)
class Given:
    """An argument, with the expression that gave it where the call has one."""

    value: Value
    node: ir.Node | None = None


@dataclass(slots=True)
class Arguments:
    """If `open`, something of unknown length was unpacked, and `loose` holds it and whatever came after it."""

    positional: list[Given] = field(default_factory=list)
    keywords: dict[str, Given] = field(default_factory=dict)
    loose: list[Given] = field(default_factory=list)
    open: bool = False

    @staticmethod
    def of(*values: Value) -> Arguments:
        return Arguments([Given(value) for value in values])

    def get(self, position: int | None, *keywords: str) -> Value | None:
        if position is not None and position < len(self.positional):
            return self.positional[position].value
        for name in keywords:
            if name in self.keywords:
                return self.keywords[name].value
        return None

    def all(self) -> list[Given]:
        return [*self.positional, *self.keywords.values(), *self.loose]

    def values(self) -> list[Value]:
        return list(map(_VALUE, self.all() if self.keywords or self.loose else self.positional))

    def after(self, count: int) -> Arguments:
        return Arguments(self.positional[count:], self.keywords, self.loose, self.open)

    def then(self, more: Arguments) -> Arguments:
        keywords = self.keywords | more.keywords
        if self.loose:
            return Arguments(self.positional, keywords, [*self.loose, *more.positional, *more.loose], True)
        return Arguments([*self.positional, *more.positional], keywords, more.loose, self.open or more.open)


class RegionKind(Enum):
    PYTHON_LOOP = auto()
    LEAVES = auto()
    LAX_LOOP = auto()
    LANES = auto()
    JIT = auto()
    KERNEL = auto()


@dataclass(eq=False)
class Region:
    """One execution of a loop or transform. `depth` counts the calls on the stack outside it."""

    kind: RegionKind
    name: str
    node: ir.Node
    frame: Frame
    depth: int
    bit: int = 0
    threads_state: bool = False
    inputs: list[Value] = field(default_factory=list)
    carries: list[Value] = field(default_factory=list)
    size: int | None = None
    code: str = ""
    """The masked text of a Python loop."""
    over_leaves: bool = False
    """It steps through the arrays of one data set."""
    maps_only_parameters: bool = False
    transform: Transformed | None = None
    returned: Span | None = None
    """Where the body of a `lax` loop returns its carry."""
    host_seeded: bool = False

    @property
    def is_traced(self) -> bool:
        return self.kind not in (RegionKind.PYTHON_LOOP, RegionKind.LEAVES)


class Pass(NamedTuple):
    region: Region
    number: int


@dataclass(slots=True, eq=False)
class Site:
    """One execution of a call."""

    node: ir.Node
    frame: Frame
    arguments: Arguments
    caller: Site | None
    passes: tuple[Pass, ...]
    depth: int
    discarded: bool = False
    """The call is a statement of its own, so nobody sees its result."""
    transformed: bool = False
    """The callee is under `jit` or `grad`."""
    bound_to: str | None = None
    """If it is the `partial` that supplied some arguments of a call, the name of the function."""

    @property
    def callee_name(self) -> str:
        wrapping = self.node.callee if isinstance(self.node, ir.Call) else None
        wrapped = (
            ir.last_name(wrapping.arguments[0].value) if isinstance(wrapping, ir.Call) and wrapping.arguments else ""
        )
        return self.bound_to or (wrapped if self.transformed else "") or ir.last_name(self.node)

    def chain(self) -> list[Site]:
        """The calls on the stack, outermost first, ending in this one."""
        sites: list[Site] = []
        site: Site | None = self
        while site:
            sites.append(site)
            site = site.caller
        return sites[::-1]


class Action(Enum):
    DRAW = auto()
    SPLIT = auto()
    CONVENTION = auto()
    """A draw by a callee that is known only by what it is called."""
    ASSUMED = auto()


@dataclass(slots=True, eq=False)
class Use:
    """A key is used up. Uses in different worlds belong to separate calls from outside, and never collide."""

    key: Value
    action: Action
    site: Site
    passes: tuple[Pass, ...]
    guard: Guard
    world: int
    entry: Entry | None = None
    dropout: bool = False
    initialises: bool = False
    receiver: Value | None = None
    result: Value | None = None
    bit: int = 0
    """It is in the taint of whatever comes of the result."""
    callee: str = ""
    masks: list[tuple[Value, bool]] = field(default_factory=list)
    """The draw's result survives `where`, `select` or a product only where each of these has this truth."""
    overwritten: Guard = NEVER
    """When the variable that held its result was written again unread."""
    carried: bool = False
    """The key only lies in a dict, such as metrics or a checkpoint, that the callee is handed."""
    void: bool = False

    @property
    def is_known(self) -> bool:
        return self.action is not Action.ASSUMED

    def counts(self) -> bool:
        """Whether it is a use of a key, judged once all evidence is in."""
        shape_only = self.result is not None and self.result.probes >= max(self.result.reads, 1)
        return not self.void and not shape_only and self.key.looks_like_key()


@dataclass(eq=False)
class Exit:
    """A value leaves a function that was run as if called from outside."""

    value: Value
    node: ir.Node
    guard: Guard
    frame: Frame
    world: int
    stored: bool = False


@dataclass
class Trail:
    uses: list[Use] = field(default_factory=list)
    exits: list[Exit] = field(default_factory=list)
    facts: list[Fact] = field(default_factory=list)
    """Facts that were plain as soon as they happened."""
    overwritten: list[Seed] = field(default_factory=list)
    """Keys from a constant seed that were put over a key parameter."""
    stateful: set[Value] = field(default_factory=set)
    taken: list[tuple[Value, Fact]] = field(default_factory=list)
    """Values taken from Python state under a trace, each with the fact that holds if it proves to be a key."""
    subjects: dict[int, Frame] = field(default_factory=dict)
    """The frame of the function that each world began with."""
    subkeys: list[tuple[ir.Name, Frame, Value]] = field(default_factory=list)
