"""Where each raw key goes, which decides whether its `PRNGKey` can become `key`."""

from __future__ import annotations

from enum import Enum
from typing import TYPE_CHECKING

from keylint.facts import Obstacle, Span
from keylint.flow.values import Choice, Record, Value, origins_of, within
from keylint.syntax import ir
from keylint.syntax.module import Module

if TYPE_CHECKING:
    from keylint.flow.state import Frame

FOREIGN = -1
"""The origin of a raw key that another file makes."""

_UNWRAP = "take `jax.random.key_data(...)` of the key there"


class Hazard(Enum):
    """Each has the reason, the advice, and whether it blocks the migration or only makes it unsafe."""

    INDEXED = ("its words are indexed or unpacked", _UNWRAP, True)
    ARITHMETIC = ("it is computed with or compared", f"derive keys with `jax.random.fold_in`, or {_UNWRAP}", True)
    INSPECTED = (
        "its shape, dtype or an array method is used",
        "drop the trailing axis of 2, and test with `jax.dtypes.issubdtype(key.dtype, jax.dtypes.prng_key)`",
        True,
    )
    PRINTED = ("it is printed or formatted", _UNWRAP, True)
    NUMERIC = ("it goes to a function that treats it as numbers", f"{_UNWRAP}, and restore with `wrap_key_data`", True)
    ANNOTATED = ("it is annotated as uint32", "annotate it as `jax.Array`", True)
    SIGNATURE = (
        "it must match a fixed signature or sharding",
        "describe a typed key there, which has no axis of 2",
        True,
    )
    MEETS_RAW = ("it meets a value that may be a raw key", "wrap that value with `jax.random.wrap_key_data`", True)
    GENERATOR = ("it names a generator, which a raw key forgets", "check that later draws should use it too", True)
    LOST = ("keylint cannot follow it further", "check by hand that nothing needs its raw words", True)
    SAVED = ("it may be saved or logged", "save `jax.random.key_data(...)` and restore with `wrap_key_data`", False)
    PACKED = (
        "it is packed into a state that leaves keylint's sight and may be checkpointed",
        "check how that state is saved: orbax and pickle take typed keys, `flax.serialization` does not",
        False,
    )


class Destinations:
    """Shared by all runs over a file. Origins are the offsets of its `PRNGKey` references."""

    def __init__(self, home: Module) -> None:
        self.home = home
        self.reached: set[int] = set()
        self.kept: dict[str, tuple[frozenset[int], int | None]] = {}
        """The origins and rank of the raw keys that each attribute, global or method's result may hold."""
        self.checked: set[tuple[object, frozenset[int]]] = set()
        """The predicates that have been run, each with the raw keys that it was given."""
        self.follows_names = False
        self.bases: dict[Module, None] = {}
        """The modules of the classes whose instances hold raw keys."""
        self.changed: set[str] = set()
        self._obstacles: dict[int, Obstacle] = {}
        self._leaders: dict[int, int] = {}

    def expose(self, hazard: Hazard, frame: Frame, node: ir.Node, *values: Value) -> None:
        if self.reached:
            for origin in origins_of(*values):
                self.obstruct(origin, hazard, frame.span(node))

    def obstruct(self, origin: int, hazard: Hazard, span: Span) -> None:
        obstacle, known = Obstacle(span, *hazard.value), self._obstacles.get(origin)
        if known is None or (obstacle.blocks and not known.blocks):
            self._obstacles[origin] = obstacle

    def lose(self, frame: Frame, *values: Value) -> None:
        if frame.function:
            self.expose(Hazard.LOST, frame, ir.Node(frame.function.start, frame.function.start + 1), *values)
        else:
            for origin in origins_of(*values):
                self.obstruct(origin, Hazard.LOST, Span(self.home, max(origin, 0), max(origin, 0) + 1))

    def abandon(self) -> None:
        """The analysis gave up part of the way, so no key seen so far is known to be safe."""
        for origin in self.reached:
            self.obstruct(origin, Hazard.LOST, Span(self.home, origin, origin + 1))

    def expose_kept(self, frame: Frame, node: ir.Node) -> None:
        """An object's attributes are read without being named."""
        for origins, _ in self.kept.values() if self.follows_names else ():
            for origin in origins:
                self.obstruct(origin, Hazard.LOST, frame.span(node))

    def leave(self, frame: Frame, node: ir.Node, *values: Value) -> None:
        """The values go to code that cannot be seen: fine for a key as such, unsafe for one inside a state."""
        if self.reached:
            for value in values:
                for inner in within(value):
                    if isinstance(inner, Record) and inner.kind in ("dict", "object"):
                        self.expose(Hazard.PACKED, frame, node, inner)

    def meet(self, frame: Frame, node: ir.Node, *values: Value) -> None:
        """The values must have one dtype."""
        origins = sorted(frozenset().union(*(value.origins for value in values)))
        for origin in origins[1:]:
            self._leaders[self.group(origin)] = self.group(origins[0])
        if origins and (FOREIGN in origins or not all(value.origins for value in values)):
            self.expose(Hazard.MEETS_RAW, frame, node, *values)

    def keep(self, name: str, value: Value) -> None:
        """The value is stored under a name, by which other functions may read it."""
        if not self.reached:
            return
        for inner in within(value):
            if inner.origins and name:
                direct = inner is value or isinstance(value, Choice)
                listed = isinstance(value, Record) and inner in value.items
                if direct or listed or not isinstance(value, Record) or value.kind != "object":
                    rank = None if inner.rank is None else inner.rank + (not direct)
                    self._merge(name, inner.origins, rank)

    def _merge(self, name: str, origins: frozenset[int], rank: int | None) -> None:
        known_origins, known_rank = self.kept.get(name, (frozenset(), rank))
        merged = (known_origins | origins, None if rank is None or known_rank is None else min(rank, known_rank))
        if merged != self.kept.get(name):
            self.kept[name] = merged
            self.changed.add(name)

    def adopt(self, value: Value, name: str) -> None:
        """The value was read by a name under which raw keys may be stored."""
        if self.follows_names and name in self.kept:
            origins, value.rank = self.kept[name]
            value.origins |= origins

    def undecided(self, names: set[str]) -> set[str]:
        """The names that hold a key which nothing blocks yet."""
        blocked = {origin for origin, obstacle in self._obstacles.items() if obstacle.blocks}
        return {name for name in names if self.kept[name][0] - blocked - {FOREIGN}}

    def group(self, origin: int) -> int:
        while self._leaders.get(origin, origin) != origin:
            origin = self._leaders[origin]
        return origin

    def obstacles(self) -> dict[int, Obstacle]:
        """The worst obstacle of each group."""
        worst: dict[int, Obstacle] = {}
        for origin, obstacle in sorted(self._obstacles.items(), key=lambda item: (item[1].blocks, -item[0])):
            worst[self.group(origin)] = obstacle
        return worst
