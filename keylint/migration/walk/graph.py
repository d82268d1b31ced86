"""The graph of everywhere that a file's raw keys may get to. It is built as far as it is walked.

A function's body is walked once for each way in which a key comes in, and what it gives back goes only to the calls
that handed it a key in that way.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from keylint import bounds
from keylint.migration.walk.access_paths import AccessPath
from keylint.migration.walk.obstacles import UNREAD, Hazard
from keylint.semantic.lookup.trees import Unread
from keylint.semantic.points_to.solver import PointsTo
from keylint.semantic.points_to.values import Bindings, Function, Values
from keylint.syntax import ir

Step = Callable[["Graph", ir.Node, AccessPath], None]
"""Says where a key goes from a node."""
Resume = Callable[[AccessPath], None]
"""Says where a call's result goes."""


class Entry(NamedTuple):
    function: ir.Function
    parameter: ir.Parameter
    path: AccessPath
    bindings: Bindings


class Place(NamedTuple):
    """`entry` is how the key came into the function that this lies in, if it came as an argument."""

    step: Step
    node: ir.Node
    path: AccessPath
    entry: Entry | None


class Stop(NamedTuple):
    hazard: Hazard
    node: ir.Node


class Meeting(NamedTuple):
    """The key is in one of so many `sides` that must have the same dtypes."""

    node: ir.Node
    side: Hashable
    sides: int
    path: AccessPath
    entry: Entry | None


Vertex = Place | Stop | Meeting


@dataclass
class Walk:
    """What one key gets to. The walk ends at the first stop that blocks."""

    stop: Stop | None = None
    meetings: list[Meeting] = field(default_factory=list)
    is_lost: bool = False
    is_cut_short: bool = False


class Graph:
    def __init__(self, solver: PointsTo, anchor: ir.Node) -> None:
        self.anchor = anchor
        """Stands for the place of a step that has none of its own."""
        self.solver, self.trees, self.program = solver, solver.trees, solver.program
        self.takes_code: dict[ir.Function, bool] = {}
        """Whether each function calls one of its parameters."""
        self._edges: dict[Vertex, dict[Vertex, None]] = {}
        self._callers: dict[Entry, list[tuple[Place, Resume]]] = {}
        self._exits: dict[Entry, dict[AccessPath, None]] = {}
        self._seen: dict[Vertex, Place | None] = {}
        self._pending: tuple[deque[Vertex], deque[Vertex]] = deque(), deque()
        """A bare key is followed before one in a state, as what it meets is the surer reason."""
        self._can_wait = cache(lambda path: path.is_state or path.is_guess)
        self.current: Place

    def walk(self, start: Place) -> Walk:
        walk = Walk()
        self._seen, self._pending = {start: None}, (deque([start]), deque())
        while any(self._pending):
            vertex = (self._pending[0] or self._pending[1]).popleft()
            if type(vertex) is Meeting:
                walk.meetings.append(vertex)
            elif type(vertex) is Stop:
                if vertex.hazard.blocks:
                    return Walk(vertex, walk.meetings)
                walk.stop, walk.is_lost = walk.stop or vertex, walk.is_lost or vertex.hazard.is_lost
            elif type(vertex) is Place:
                if len(self._seen) > bounds.KEY_STEPS.limit:
                    return Walk(walk.stop or Stop(Hazard.TOO_FAR, start.node), walk.meetings, True, True)
                self._visit(vertex)
        return walk

    def _visit(self, place: Place) -> None:
        self.current = place
        if place in self._edges:
            for vertex in self._edges[place]:
                self._reach(vertex)
            return
        self.program.project.workspace.check_cancelled()
        self._edges[place] = {}
        try:
            if type(place.node) is Unread:
                self.stop(UNREAD[place.node.cause], place.node)
            else:
                place.step(self, place.node, place.path)
        except RecursionError:
            self.current = place
            self.stop(Hazard.TOO_DEEP, place.node)

    def _reach(self, vertex: Vertex) -> None:
        if vertex not in self._seen and self.current in self._seen:
            self._seen[vertex] = self.current
            path = vertex.path if type(vertex) is Place else self.current.path
            self._pending[self._can_wait(path)].append(vertex)

    def _link(self, vertex: Vertex) -> None:
        self._edges[self.current][vertex] = None
        self._reach(vertex)

    def go(self, step: Step, node: ir.Node, path: AccessPath | None) -> None:
        if path is not None:
            self._link(Place(step, node, path, self.current.entry))

    def jump(self, step: Step, node: ir.Node, path: AccessPath | None) -> None:
        """Go to code that need not run within the current call."""
        if path is not None:
            self._link(Place(step, node, path, None))

    def stop(self, hazard: Hazard, node: ir.Node) -> None:
        # A key that is only guessed at is no reason to hold a call back, unless it would be saved.
        if not self.current.path.is_guess or not (hazard.blocks or hazard.is_lost):
            self._link(Stop(hazard, node))

    def meet(self, node: ir.Node, side: Hashable, sides: int, path: AccessPath) -> None:
        self._link(Meeting(node, side, sides, path, self.current.entry))

    def values(self, node: ir.Node) -> Values:
        entry = self.current.entry
        return self.solver.of(node, entry.bindings if entry else ())

    def receivers(self, node: ir.Node) -> Values:
        entry = self.current.entry
        return self.solver.rough.of(node, entry.bindings if entry else ())

    def enter(self, step: Step, function: Function, parameter: ir.Parameter, path: AccessPath, resume: Resume) -> None:
        entry = Entry(function.node, parameter, path, function.bindings)
        self._link(Place(step, parameter, path, entry))
        self._callers.setdefault(entry, []).append((self.current, resume))
        for given_back in list(self._exits.get(entry, ())):
            resume(given_back)

    def calls_into(self, entry: Entry) -> list[tuple[ir.Node, Entry | None]]:
        """Each call that hands the key in this way, with the way in which it came to the caller."""
        return [(self._call_around(place.node), place.entry) for place, _ in self._callers[entry]]

    def _call_around(self, node: ir.Node) -> ir.Node:
        return next((above for above in self.trees.above(node) if type(above) is ir.Call), node)

    def leave(self, path: AccessPath) -> None:
        """The function that the key was handed to gives it back."""
        here = self.current
        assert here.entry is not None
        exits = self._exits.setdefault(here.entry, {})
        if path not in exits:
            exits[path] = None
            for self.current, resume in list(self._callers[here.entry]):  # noqa: B020
                try:
                    resume(path)
                except RecursionError:
                    self.stop(Hazard.TOO_DEEP, self.current.node)
            self.current = here
