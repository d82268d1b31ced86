"""What stands between each raw key and a typed one, gathered from what the runs did with the keys."""

from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from keylint.facts import Obstacle, Span
from keylint.flow.domain.custody import Custody, Handling, Meeting
from keylint.flow.domain.values import Origins
from keylint.syntax import ir

_UNWRAP = "take `jax.random.key_data(...)` of the key there"


class Hazard(NamedTuple):
    reason: str
    advice: str
    blocks: bool = True
    """Otherwise it only makes the migration unsafe."""


HAZARDS = {
    Handling.INDEXED: Hazard("its words are indexed or unpacked", _UNWRAP),
    Handling.ARITHMETIC: Hazard(
        "it is computed with or compared", f"derive keys with `jax.random.fold_in`, or {_UNWRAP}"
    ),
    Handling.INSPECTED: Hazard(
        "its shape, dtype or an array method is used",
        "drop the trailing axis of 2, and test with `jax.dtypes.issubdtype(key.dtype, jax.dtypes.prng_key)`",
    ),
    Handling.PRINTED: Hazard("it is printed or formatted", _UNWRAP),
    Handling.NUMERIC: Hazard(
        "it goes to a function that treats it as numbers", f"{_UNWRAP}, and restore with `wrap_key_data`"
    ),
    Handling.ANNOTATED_RAW: Hazard("it is annotated as uint32", "annotate it as `jax.Array`"),
    Handling.SIGNATURE: Hazard(
        "it must match a fixed signature or sharding", "describe a typed key there, which has no axis of 2"
    ),
    Handling.MEETS_UNKNOWN: Hazard(
        "it meets a value that may be a raw key", "wrap that value with `jax.random.wrap_key_data`"
    ),
    Handling.NAMES_GENERATOR: Hazard(
        "it names a generator, which a raw key forgets", "check that later draws should use it too"
    ),
    Handling.LOST: Hazard("keylint cannot follow it further", "check by hand that nothing needs its raw words"),
    Handling.SAVED: Hazard(
        "it may be saved or logged", "save `jax.random.key_data(...)` and restore with `wrap_key_data`", blocks=False
    ),
    Handling.PACKED: Hazard(
        "it is packed into a state that leaves keylint's sight and may be checkpointed",
        "check how that state is saved: orbax and pickle take typed keys, `flax.serialization` does not",
        blocks=False,
    ),
}


class Obstacles:
    """An origin is a mention of a key constructor, or a store: anything that keys of other origins are put into.

    What happens to a store happens to all that was put into it. Keeping that as a graph, and not as sets of mentions,
    makes a hundred classes that each have a `self.key` cost no more than a hundred times one.
    """

    def __init__(self, raw: dict[ir.Node, Span]) -> None:
        self._raw = raw
        """The mentions of `PRNGKey` in the checked file."""
        self._reached: set[ir.Node] = set()
        self._contents: dict[Hashable, set[Hashable]] = {}
        self._handled: dict[Hashable, tuple[int, Handling, Span | None]] = {}
        self._meetings: dict[Meeting, None] = {}

    def read(self, custody: Custody) -> None:
        self._reached |= custody.constructors
        for how, span, origins in custody.handled:
            self.note(how, span, origins)
        self._meetings |= custody.meetings
        if not custody.is_complete:
            self.note(Handling.LOST, None, [*custody.constructors, *self._contents])

    def note(self, how: Handling, span: Span | None, origins: Iterable[Hashable]) -> None:
        """The first handling of an origin is the one to show, unless a later one is worse."""
        for origin in origins:
            known = self._handled.get(origin)
            if known is None or (HAZARDS[how].blocks and not HAZARDS[known[1]].blocks):
                self._handled[origin] = (len(self._handled), how, span)

    def put(self, store: Hashable, origins: Origins) -> None:
        self._contents.setdefault(store, set()).update(origins)

    def _below(self, origins: Iterable[Hashable], seen: set[Hashable]) -> Iterator[Hashable]:
        """The origins and all that was put into them, apart from those that were seen before."""
        pending = list(origins)
        while pending:
            if (origin := pending.pop()) not in seen:
                seen.add(origin)
                yield origin
                pending += self._contents.get(origin, ())

    def _above(self, origins: Iterable[Hashable]) -> set[Hashable]:
        """The origins and every store that one of them was put into."""
        holders: dict[Hashable, list[Hashable]] = {}
        for store, contents in self._contents.items():
            for origin in contents:
                holders.setdefault(origin, []).append(store)
        pending, found = list(origins), set[Hashable]()
        while pending:
            if (origin := pending.pop()) not in found:
                found.add(origin)
                pending += holders.get(origin, ())
        return found

    def _worst(self) -> dict[Hashable, tuple[Handling, Span | None]]:
        ranked = sorted(self._handled.items(), key=lambda item: (not HAZARDS[item[1][1]].blocks, item[1][0]))
        seen: set[Hashable] = set()
        return {inner: (how, span) for origin, (_, how, span) in ranked for inner in self._below([origin], seen)}

    def undecided(self) -> set[Hashable]:
        """The origins that may hold one of the file's raw keys which nothing blocks yet."""
        blocked = {origin for origin, (how, _) in self._worst().items() if HAZARDS[how].blocks}
        return self._above(node for node in self._raw if node not in blocked)

    def verdicts(self) -> dict[ir.Node, tuple[int, Obstacle | None]]:
        """For each `PRNGKey`, the group that it must migrate with, and that group's worst obstacle."""
        leaders = self._meet()
        worst, by_group = self._worst(), dict[Hashable, Obstacle]()
        groups = {node: _leader(leaders, node) for node in self._raw}
        for node, own in sorted(self._raw.items(), key=lambda item: item[0].start):
            found = worst.get(node) if node in self._reached else (Handling.LOST, own)
            if found and (groups[node] not in by_group or HAZARDS[found[0]].blocks > by_group[groups[node]].blocks):
                by_group[groups[node]] = Obstacle(found[1] or own, *HAZARDS[found[0]])
        starts: dict[Hashable, int] = {}
        return {node: (starts.setdefault(group, node.start), by_group.get(group)) for node, group in groups.items()}

    def _meet(self) -> dict[Hashable, Hashable]:
        """Keys that meet migrate together, and not at all if they meet anything but this file's raw keys."""
        made = {origin for contents in self._contents.values() for origin in contents}
        made.update(origin for meeting in self._meetings for side in meeting.sides for origin in side)
        foreign = self._above(origin for origin in made if isinstance(origin, ir.Node) and origin not in self._raw)
        leaders: dict[Hashable, Hashable] = {}
        seen: set[Hashable] = set()
        for span, sides in self._meetings:
            origins = [origin for side in sides for origin in side]
            if not all(sides) or not foreign.isdisjoint(origins):
                self.note(Handling.MEETS_UNKNOWN, span, origins)
            for origin in origins:
                leaders[_leader(leaders, origin)] = _leader(leaders, origins[0])
            for store in self._below(origins, seen):
                for origin in self._contents.get(store, ()):
                    leaders[_leader(leaders, origin)] = _leader(leaders, store)
        return leaders


def _leader(leaders: dict[Hashable, Hashable], origin: Hashable) -> Hashable:
    while (above := leaders.get(origin, origin)) != origin:
        leaders[origin] = leaders.get(above, above)
        origin = leaders[origin]
    return origin
