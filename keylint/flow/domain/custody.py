"""The part of the trail that says what is done to keys of known origin, other than drawing from them.

It is the same for raw and typed keys, and nothing in it bears on the run.
"""

from enum import Enum, auto
from typing import NamedTuple

from keylint.facts import Span
from keylint.flow.domain.shapes import CallShape, shape_of_call
from keylint.flow.domain.stack import Arguments, Frame
from keylint.flow.domain.structure import origins_of, within
from keylint.flow.domain.values import Choice, Form, Origins, Record, Value
from keylint.syntax import ir
from keylint.syntax.module import Module


class Handling(Enum):
    INDEXED = auto()
    ARITHMETIC = auto()
    INSPECTED = auto()
    PRINTED = auto()
    NUMERIC = auto()
    ANNOTATED_RAW = auto()
    SIGNATURE = auto()
    MEETS_UNKNOWN = auto()
    NAMES_GENERATOR = auto()
    LOST = auto()
    SAVED = auto()
    PACKED = auto()


class Handled(NamedTuple):
    how: Handling
    span: Span | None
    origins: Origins


class Meeting(NamedTuple):
    """Values that must have one dtype, each as its origins."""

    span: Span
    sides: tuple[Origins, ...]


class Custody:
    def __init__(self, has_keys: bool) -> None:
        self.has_keys = has_keys
        """A key of known origin exists. Until then there is nothing to look for in any value."""
        self.is_complete = True
        """No statement was given up on."""
        self.constructors: set[ir.Node] = set()
        """The mentions of `jax.random.key` and `PRNGKey` that were evaluated."""
        self.handled: dict[Handled, None] = {}
        self.meetings: dict[Meeting, None] = {}
        self.stored: dict[tuple[str, Form], None] = {}
        """The keys that went into each attribute or global, or out of a function, whose name then ends in "()"."""
        self.holders: dict[Module, None] = {}
        """The modules of the classes whose instances hold keys."""
        self.blind_reads: list[Span] = []
        """Where an object's attributes are read without being named."""
        self.method_calls: dict[tuple[str, CallShape], None] = {}

    def mention(self, constructor: ir.Node) -> None:
        self.constructors.add(constructor)
        self.has_keys = True

    def note(self, how: Handling, frame: Frame, node: ir.Node, *values: Value) -> None:
        if self.has_keys and (origins := origins_of(*values)):
            self.handled[Handled(how, frame.span(node), origins)] = None

    def lose(self, frame: Frame, *values: Value) -> None:
        """The interpreter does not keep track of the keys in these values."""
        if self.has_keys and (origins := origins_of(*values)):
            start = frame.function.start if frame.function else None
            span = None if start is None else Span(frame.module, start, start + 1)
            self.handled[Handled(Handling.LOST, span, origins)] = None

    def leave(self, frame: Frame, node: ir.Node, *values: Value) -> None:
        """The values go to code that cannot be seen, which may save a state that has a key in it."""
        if self.has_keys:
            states = (v for v in within(*values) if isinstance(v, Record) and v.kind in ("dict", "object"))
            self.note(Handling.PACKED, frame, node, *states)

    def meet(self, frame: Frame, node: ir.Node, *values: Value) -> None:
        if any(value.form.origins for value in values):
            self.meetings[Meeting(frame.span(node), tuple(value.form.origins for value in values))] = None

    def store(self, name: str, value: Value) -> None:
        """The value is stored under a name, by which other functions may read it."""
        for inner in within(value) if self.has_keys and name else ():
            if inner.form.origins:
                direct = inner is value or isinstance(value, Choice)
                if direct or not isinstance(value, Record) or value.kind != "object" or inner in value.items:
                    self.stored[name, inner.form if direct else inner.form.stacked()] = None

    def call_method(self, name: str, arguments: Arguments) -> None:
        """A call by this name may land in any method that has it."""
        if self.has_keys and origins_of(*arguments.values()):
            self.method_calls[name, shape_of_call(arguments)] = None
