"""The state of one run of the interpreter.

There is one environment. Branches do not copy it: each runs under a guard, and a write under a guard leaves a Choice
between the new value and the old.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from keylint.facts import Fact, Span
from keylint.flow.destinations import Destinations
from keylint.flow.guards import ALWAYS, NEVER, Guard, Guards
from keylint.flow.trail import Arguments, Pass, Region, RegionKind, Site, Trail, Use
from keylint.flow.values import (
    Choice,
    Class,
    Closure,
    Constant,
    Counter,
    Record,
    RecordKind,
    Symbol,
    Transformed,
    Value,
    is_opaque,
    new_identity,
    origins_of,
    taint_of,
)
from keylint.knowledge.custom import CustomFunctions
from keylint.syntax import ir
from keylint.syntax.module import Module
from keylint.syntax.project import Project

MAX_OPTIONS = 12
MAX_RAISES = 64
MAX_JOINT_RAISES = 8
PROCESS_BIT = 1


@dataclass(slots=True, eq=False)
class Frame:
    """The variables of one call, comprehension or module. `live` holds the paths that have not returned yet."""

    module: Module
    function: ir.Function | None = None
    parent: Frame | None = None
    owner: Class | None = None
    in_root: bool = False
    """The code is part of the unit under analysis, rather than something that it calls."""
    live: Guard = ALWAYS
    born: int = 0
    """The bits of the transforms that were active when it began."""
    variables: dict[str, Value] = field(default_factory=dict)
    parameters: dict[str, Value] = field(default_factory=dict)
    outer_names: dict[str, str] = field(default_factory=dict)
    returns: list[tuple[Guard, Value, ir.Node]] = field(default_factory=list)
    stores: dict[tuple[Value, int], ir.Node] = field(default_factory=dict)
    breaks: Guard = NEVER
    continues: Guard = NEVER
    yields: list[Value] | None = None

    def span(self, node: ir.Node) -> Span:
        return Span(self.module, node.start, node.end)


@dataclass
class Usage:
    """What the runs over one file have seen of its functions."""

    callers: dict[ir.Function, set[tuple[ir.Node, ir.Function | None]]] = field(default_factory=dict)
    repeated: set[ir.Function] = field(default_factory=set)
    followed: set[ir.Function] = field(default_factory=set)


class Run:
    def __init__(
        self, project: Project, module: Module, custom: CustomFunctions, destinations: Destinations, usage: Usage
    ) -> None:
        self.project, self.module, self.custom = project, module, custom
        self.destinations, self.usage = destinations, usage
        self.has_custom = bool(custom.names)
        self.trail, self.guards = Trail(), Guards()
        self.guard: Guard = ALWAYS
        self.raised: list[Guard] = []
        """The paths that end in an exception."""
        self.sampled: Guard = ALWAYS
        """The conditions on loop counters as the sample numbers decide them."""
        self.module_frames: dict[Module, Frame] = {}
        self.frame = self.module_frame(self.module)
        self.site: Site | None = None
        self.passes: tuple[Pass, ...] = ()
        self.region_bits = 0
        self.draw_bits = 0
        self.draws: dict[int, list[Use]] = {}
        self.world = 0
        self.muted = 0
        self.defaulting = 0
        self.loop_weight = 1
        self.budget = 0
        self.stack: list[ir.Function] = []
        self.entered: set[ir.Function] = set()
        self.pending: list[tuple[Closure | Transformed, Guard, tuple[Pass, ...]]] = []
        self.returned: Span | None = None
        """The last `return` of the function that ended last."""
        self.subject: ir.Function | None = None
        """The function that is about to run as if called from outside."""
        self.haiku_streams: list[Callable[[], tuple[Value, Use | None]]] = []
        self.discarded: ir.Node | None = None
        """The call of the current statement, if the statement only waits for it or drops its result."""
        self.namesakes: set[str] = set()
        self.classes: dict[ir.Class, Class] = {}
        self.terms: dict[Hashable, Value] = {}
        self._identities: dict[Hashable, int] = {}
        self._bits = PROCESS_BIT
        self.none = self.constant(None)

    def release(self) -> None:
        """End the run. Breaking its cycles frees most values at once, which is far cheaper than collecting them."""
        for frame in self.module_frames.values():
            frame.variables.clear()
        for use in self.trail.uses:
            use.result = None
        vars(self).clear()

    def module_frame(self, module: Module) -> Frame:
        if module not in self.module_frames:
            self.module_frames[module] = Frame(module)
        return self.module_frames[module]

    def identity(self, *description: Hashable) -> int:
        identity = self._identities.get(description)
        if identity is None:
            identity = self._identities[description] = new_identity()
        return identity

    def new_bit(self) -> int:
        self._bits <<= 1
        return self._bits

    def constant(self, value: object, name: str = "") -> Value:
        """With a `name`, it was read from a variable, which is where people put a seed that they mean to change."""
        key = (type(value), value, name)
        constant = self.terms.get(key)
        if constant is None:
            constant = self.terms[key] = Constant(value)
            constant.identity, constant.name = self.identity("constant", value), name
            if type(value) in (int, float):
                constant.number = value  # type: ignore[assignment]
        return constant

    def counter(self, loop: object, number: int | float, taint: int = 0) -> Value:
        counter = Counter(loop)
        counter.identity, counter.number = self.identity("constant", number), number
        counter.counter, counter.taint = counter, taint | (loop.bit if isinstance(loop, Region) else 0)
        return counter

    def fresh(self, *inputs: Value) -> Symbol:
        """An unknown value, which may differ by lane, pass and call."""
        return Symbol(self.region_bits | taint_of(*inputs))

    def blend(self, *values: Value) -> Symbol:
        """An unknown value that stands for any of these, and is a key if one of them is."""
        blended = self.fresh(*values)
        keys = [value for value in values if value.is_key]
        if keys:
            blended.inherit(keys[0], keys[0].rank if len({key.rank for key in keys}) == 1 else None)
            if len({(value.raw, value.generator) for value in values}) > 1:
                blended.raw = blended.generator = None
        blended.origins = frozenset().union(*(value.origins for value in values))
        if packed := [value for value in values if not value.is_key and origins_of(value)]:
            self.destinations.lose(self.frame, *packed)
        return blended

    def record(self, kind: RecordKind, items: list[Value] | None = None) -> Record:
        record = Record(kind, items or [])
        record.identity, record.taint, record.fields = new_identity(), self.region_bits, {}
        return record

    def choose(self, options: list[tuple[Guard, Value]]) -> Value:
        if len(options) == 1:
            return options[0][1]
        if all(is_opaque(value) for _, value in options):
            return self.fresh(*(value for _, value in options))
        merged: dict[Value, Guard] = {}
        for guard, value in options:
            for inner_guard, inner in value.options if isinstance(value, Choice) else [(ALWAYS, value)]:
                if narrowed := self.guards.both(guard, inner_guard):
                    merged[inner] = self.guards.either(merged.get(inner, NEVER), narrowed)
        if len(merged) == 1:
            return next(iter(merged))
        if not merged or len(merged) > MAX_OPTIONS:
            return self.blend(*merged)
        choice = Choice([(guard, value) for value, guard in merged.items()])
        choice.identity, choice.taint = new_identity(), self.region_bits
        for value in merged:
            choice.taint |= value.taint
        return choice

    def options(self, value: Value) -> list[tuple[Guard, Value]]:
        """What the value can be on the current path, each with the path narrowed to it."""
        if not isinstance(value, Choice):
            return [(self.guard, value)]
        narrowed = ((self.guards.both(self.guard, guard), option) for guard, option in value.options)
        return [(guard, option) for guard, option in narrowed if guard]

    def narrow(self, value: Value) -> Value:
        """The one thing that the value can be on the current path, if there is just one."""
        if type(value) is not Choice:
            return value
        only = None
        for guard, option in value.options:
            if self.guards.overlap(self.guard, guard):
                if only is not None:
                    return value
                only = option
        return only or value

    def spread(self, value: Value, operation: Callable[[Value], Value]) -> Value:
        """Apply an operation to each value that `value` can be."""
        if not isinstance(value, Choice):
            return operation(value)
        outer, results = self.guard, []
        for guard, option in self.options(value):
            self.guard = guard
            results.append((guard, operation(option)))
        self.guard = outer
        return self.choose(results)

    def overwrite(self, old: Value | None, new: Value, live: Guard) -> Value:
        """What a variable holds after a write on the current path, given the paths that can still read it."""
        if old is None or old is new or self.guard == live:
            return new
        if is_opaque(new) and is_opaque(old):
            return self.fresh(old, new)
        others = self.guards.without(live, self.guard)
        return self.choose([(self.guard, new), (others, old)]) if others else new

    def push(self, node: ir.Node, arguments: Arguments, frame: Frame | None = None) -> Site:
        """Put a call on the stack. Setting `site` to its `caller` takes it off."""
        caller = self.site
        self.site = Site(node, frame or self.frame, arguments, caller, self.passes, caller.depth + 1 if caller else 1)
        return self.site

    @contextmanager
    def at(self, node: ir.Node, arguments: Arguments, frame: Frame | None = None) -> Iterator[Site]:
        site = self.push(node, arguments, frame)
        try:
            yield site
        finally:
            self.site = site.caller

    def region(self, kind: RegionKind, name: str, node: ir.Node, frame: Frame | None = None) -> Region:
        region = Region(kind, name, node, frame or self.frame, self.site.depth if self.site else 0)
        region.bit = self.new_bit() if region.is_traced else 0
        return region

    @contextmanager
    def inside(self, region: Region, number: int = 0) -> Iterator[None]:
        outer = self.passes, self.region_bits
        self.passes += (Pass(region, number),)
        self.region_bits |= region.bit
        try:
            yield
        finally:
            self.passes, self.region_bits = outer

    @contextmanager
    def aside(self, frame: Frame) -> Iterator[None]:
        """Work out a value that was made elsewhere, such as a global, without recording how."""
        raised = len(self.raised)
        outer = self.frame, self.guard, self.site, self.passes, self.region_bits, self.subject
        self.frame, self.guard, self.site, self.passes, self.region_bits = frame, ALWAYS, None, (), 0
        self.muted += 1
        try:
            yield
        finally:
            self.muted -= 1
            del self.raised[raised:]
            self.frame, self.guard, self.site, self.passes, self.region_bits, self.subject = outer

    @property
    def trace(self) -> Region | None:
        """The innermost transform around the current code."""
        return next((p.region for p in reversed(self.passes) if p.region.is_traced), None) if self.passes else None

    def fail(self) -> None:
        """The current path ends. It goes on, marked: narrowing all later guards by each such path would cost more."""
        if self.guard != ALWAYS and self.frame.module is self.module:
            self.raised.append(self.guard)

    def survives(self, path: Guard) -> bool:
        """Whether the path can be taken without an exception being raised."""
        remaining = path
        for number, raised in enumerate(self.raised[:MAX_RAISES]):
            # Exceptions are subtracted together only while that stays cheap.
            remaining = self.guards.without(remaining if number < MAX_JOINT_RAISES else path, raised)
            if not remaining:
                return False
        return bool(path)

    def note(self, fact: Fact) -> None:
        if not self.muted and fact.span.module is self.module and self.survives(self.guard):
            self.trail.facts.append(fact)
