"""The state of one execution of a snippet, along one path."""

import ast
import re
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from keylint_runtime.claims import Claim
from keylint_runtime.executor.choices import Choices
from keylint_runtime.executor.errors import Halt, NotRun
from keylint_runtime.executor.events import Assumption, Event, EventKind, Path, Settings, Step, StepKind
from keylint_runtime.executor.project import File, Project
from keylint_runtime.executor.values import KeyValue, Mark, StandIn, Value, digest, shorten

MAX_STEPS = 100_000
_KEY_NAME = re.compile(r"(\b|_)(p?rngs?|(sub|prng|rng)?keys?)(\b|_|\d)[^.]*$")

Located = ast.stmt | ast.expr | ast.excepthandler | ast.pattern
# For each place that a trace has read, its owner and its value.
Reads = dict[tuple[int, object], tuple[Value, Value]]


@dataclass(frozen=True)
class Interpreter:
    """The upper layers, which the lower ones call back. `foreign` calls what is not the user's own code."""

    execute: Callable[["Run", list[ast.stmt], Any], Generator[Value, None, Any]]
    evaluate: Callable[["Run", ast.expr, Any], Value]
    foreign: Callable[["Run", Value, list[Value], dict[str, Value]], Value]
    is_modelled: Callable[[str], bool]


@dataclass(frozen=True)
class Scenario:
    """What a rule needs of a run beyond one call with unknown arguments."""

    # Call the entry, and the outermost `jit`, a second time with other arguments.
    twice: bool = False
    # Call the entry again with the same arguments, as another process.
    two_processes: bool = False
    # Keep the arithmetic on named integers, so that a seed can be solved for them.
    symbolic_integers: bool = False
    # Let one unknown value that is folded in be a small counter.
    small_counter: bool = False
    # Take an unseen callee at the primary site to keep its state in Python, where a trace freezes it.
    frozen_callee: bool = False
    # Follow a key past the last site, to where it is used.
    follows_keys: bool = True
    # Record what the primary site returns or stores.
    escapes: bool = False
    # Go on past the first passes of a loop in which the pass decides something.
    long_loops: bool = False
    # In the end, call the functions with a site that the entry made but did not call.
    leftovers: bool = True


@dataclass(frozen=True, slots=True)
class Equation:
    """An operation on the tape. An `effect` is replayed even on unchanged operands. `guards` are `lax.cond` choices."""

    operation: Callable[..., Value]
    operands: tuple[Value, ...]
    result: Value
    path: Path
    effect: bool
    guards: tuple[tuple[Value, Value], ...]


@dataclass(eq=False)
class Run:
    claim: Claim
    scenario: Scenario
    project: Project
    interpreter: Interpreter
    choices: Choices
    # Called after each statement that holds a site, so that the run can end once the fault has happened.
    checkpoint: Callable[["Run"], None] = lambda run: None
    settings: Settings = field(default_factory=Settings)

    # Where execution is.
    path: Path = ()
    functions: list[ast.AST] = field(default_factory=list)
    trying: int = 0
    aside: bool = False
    process: int = 0
    steps: int = 0
    serials: int = 0
    # The steps left to the callee that is running, if it holds no site.
    allowance: int | None = None

    # The first statement of the entry that can no longer matter.
    stop_before: ast.stmt | None = None

    # The traces under way.
    tape: list[Equation] | None = None
    guards: tuple[tuple[Value, Value], ...] = ()
    axes: tuple[tuple[Value, Value], ...] = ()
    # For each of them, whether it threads the state of its library.
    threading: tuple[bool, ...] = ()
    # The transforms under way that are not traced, but which a stream's state does not simply cross.
    boundaries: tuple[int, ...] = ()
    # What the first call of each signature has read, and that beside its own reads for each call under way.
    traces: list[tuple[Value, Reads]] = field(default_factory=list)
    reading: list[tuple[Reads, Reads]] = field(default_factory=list)

    # What the snippet has built.
    has_streams: bool = False
    # The tokens of the keys that streams have given.
    handed_out: set[int] = field(default_factory=set)
    modules: dict[str, Any] = field(default_factory=dict)
    stored: dict[int, dict[Any, Value]] = field(default_factory=dict)
    parts: dict[int, dict[Any, StandIn]] = field(default_factory=dict)
    annotations: dict[int, Callable[[], Value]] = field(default_factory=dict)
    # The values that a named number can have, where its loop says so.
    domains: dict[str, Sequence[int]] = field(default_factory=dict)
    counter: tuple[int, int] | None = None
    # The functions with a site that were made and not called, and those that others may call.
    uncalled: list[Value] = field(default_factory=list)
    given_away: list[Value] = field(default_factory=list)

    # What the judges read. A gap is a reason why finding no fault proves nothing.
    events: list[Event] = field(default_factory=list)
    keys: set[int] = field(default_factory=set)
    reached: set[tuple[str, int]] = field(default_factory=set)
    # How often each function was called, or may have been.
    entered: Counter[ast.AST] = field(default_factory=Counter)
    # The function that the scenario called again, by the serial of that step.
    repeated: dict[int, ast.AST] = field(default_factory=dict)
    gaps: list[str] = field(default_factory=list)
    # The constructs, functions and arguments that the executor has no case for. None may lie on the way to `refuted`.
    unmodelled: list[str] = field(default_factory=list)
    # The values that were tried for unknown ones, each with the number of events that do not depend on it.
    caveats: list[tuple[int, str]] = field(default_factory=list)
    cut_short: bool = False
    # The events of each loop or map that was cut short, and its length.
    cuts: list[tuple[list[Event], int | None]] = field(default_factory=list)
    chose_a_length: bool = False
    # Whether draws may have happened that are not among the events.
    partial: bool = False
    assumptions: list[Assumption] = field(default_factory=list)
    # Whether a loop was cut short though its later passes may differ.
    cut_too_soon: bool = False
    # The lengths of the arrays of keys that a pass has indexed, and the number of events before each unseen call.
    indexed_lengths: list[int] = field(default_factory=list)
    unseen_moments: list[int] = field(default_factory=list)

    # State from which assumptions are recorded: how often a pass has decided something, the conditions that led to a
    # site and whether each was derived, the objects that unseen callees have had, the unseen results whose type was
    # asked for, and the unseen callee that was called last, if nothing has happened since.
    pass_tests: int = 0
    steered: dict[int, bool] = field(default_factory=dict)
    exposed: dict[object, tuple[Mark, Value]] = field(default_factory=dict)
    probed: set[int] = field(default_factory=set)
    last_callee: str = ""

    def __post_init__(self) -> None:
        self._rows: dict[str, set[int]] = {}
        for site in self.claim.sites:
            self._rows.setdefault(site.path, set()).add(site.row)

    def tick(self) -> None:
        self.steps += 1
        if self.steps > MAX_STEPS:
            raise Halt(f"the snippet did not end within {MAX_STEPS:,} steps")
        if self.allowance is not None:
            self.allowance -= 1
            if self.allowance < 0:
                raise NotRun("it takes too long")

    def serial(self) -> int:
        self.serials += 1
        return self.serials

    def fresh(self, name: str, guessed: bool = True) -> StandIn:
        """A stand-in unlike any other."""
        return StandIn(digest(name, self.serial()), shorten(name), guessed=guessed)

    def is_key(self, value: Value) -> bool:
        """A stand-in is a key if it has been used as one, or is named like one."""
        if isinstance(value, StandIn):
            return not value.library and (value.token in self.keys or bool(_KEY_NAME.search(value.name)))
        return isinstance(value, KeyValue)

    def record(self, kind: EventKind, name: str, *values: Value, details: Any = None) -> None:
        if not self.aside:
            self.events.append(Event(kind, name, values, self.path, details, self.settings))

    def assume(self, text: str, between: bool = False, within: Step | None = None) -> None:
        if not self.aside:
            self.assumptions.append(Assumption(len(self.events), text, between, within))

    def no_case(self, what: str) -> StandIn:
        """Give up on a construct. It may have done anything, so past it nothing is refuted or certain."""
        self.unmodelled.append(f"keylint cannot run {what}")
        self.assume(f"{what}, which keylint cannot run, leaves the keys alone")
        return self.fresh(what)

    @property
    def threads_state(self) -> bool:
        return self.threading[-1:] == (True,)

    @property
    def in_a_pass(self) -> bool:
        return any(step.kind == "pass" for step in self.path)

    def step(self, file: File, node: Located, kind: StepKind = "site") -> Step:
        return Step(file, node.lineno, node.end_lineno or node.lineno, self.serial(), kind)

    def named_rows(self, file: File, first: Located, last: Located | None = None) -> list[int]:
        """The rows of the claim's sites from the start of one node to the end of another."""
        rows = self._rows.get(file.path)
        return [row for row in rows if first.lineno <= row <= ((last or first).end_lineno or 0)] if rows else []

    def is_primary(self, file: File, node: Located) -> bool:
        site = self.claim.primary
        return node.lineno <= site.row <= (node.end_lineno or 0) and file.path == site.path

    @property
    def at_primary(self) -> bool:
        return bool(self.path) and self.path[-1].touches(self.claim.primary)

    @contextmanager
    def inside(self, step: Step) -> Iterator[None]:
        outer = self.path
        self.path = (*outer, step)
        try:
            yield
        finally:
            self.path = outer

    @contextmanager
    def set_aside(self) -> Iterator[None]:
        """Run code that really ran before the snippet: outside any trace, and off the record."""
        saved = self.aside, self.tape, self.path, self.trying, self.allowance
        self.aside, self.tape, self.path, self.trying, self.allowance = True, None, (), 0, None
        try:
            yield
        finally:
            self.aside, self.tape, self.path, self.trying, self.allowance = saved
