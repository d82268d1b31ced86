"""k-limited access paths: where in a value a key lies, as the steps from the value down to an array of keys."""

from enum import IntEnum, auto
from itertools import groupby
from typing import NamedTuple

from keylint import bounds
from keylint.knowledge.conventions import is_random_key_name
from keylint.knowledge.passage import holds_no_key
from keylint.syntax import ir

_MOST_AXES = 3


class Kind(IntEnum):
    ITEM = auto()
    """Of a sequence or an iterator."""
    ENTRY = auto()
    """A dict's value."""
    FIELD = auto()
    """Of a record, which a library may take for a tree."""
    ATTRIBUTE = auto()
    """Of a plain object, which only code that knows the class looks into."""
    RESULT = auto()
    """Of calling the value."""
    MADE = auto()
    """The value is `PRNGKey` itself."""
    STREAM = auto()
    """The value is a library's source of keys."""
    DEEP = auto()
    """Any number of steps, or none."""
    GUESS = auto()
    """The value came from a library that was handed a key, and may or may not hold one. It is always the last step."""


class Step(NamedTuple):
    """A `name` or `position` of None may be any. `cls` is the class of the value, if it is the project's."""

    kind: Kind
    name: str | None = None
    position: int | None = None
    cls: ir.Class | None = None


ITEM, ENTRY, RESULT, MADE, STREAM, DEEP, GUESS = (
    Step(kind) for kind in (Kind.ITEM, Kind.ENTRY, Kind.RESULT, Kind.MADE, Kind.STREAM, Kind.DEEP, Kind.GUESS)
)
_CONTAINERS = (Kind.ITEM, Kind.ENTRY, Kind.FIELD, Kind.DEEP)


def item(index: int | None) -> Step:
    return Step(Kind.ITEM, position=index)


class AccessPath(NamedTuple):
    """`rank` counts the axes of the array of keys, leaving out that of a raw key's words. None is unknown."""

    steps: tuple[Step, ...] = ()
    rank: int | None = 0

    @property
    def kind(self) -> Kind | None:
        return self.steps[0].kind if self.steps else None

    @property
    def rest(self) -> "AccessPath":
        return AccessPath(self.steps[1:], self.rank)

    @property
    def is_guess(self) -> bool:
        return self.steps[-1:] == (GUESS,)

    @property
    def is_exposed(self) -> bool:
        """Whether the key is a leaf of the value as a tree, and so is printed, saved and mapped over with it."""
        return all(step.kind in _CONTAINERS for step in self.steps)

    @property
    def is_hidden(self) -> bool:
        """Whether the key is in a plain object, whose attribute is found by its name wherever the object goes."""
        return self.leaf[1].kind is Kind.ATTRIBUTE

    @property
    def is_array_like(self) -> bool:
        """Whether a function of arrays would take the value and meet the key."""
        return all(step.kind in (Kind.ITEM, Kind.DEEP) for step in self.steps)

    @property
    def is_state(self) -> bool:
        """Whether the key lies in a dict or a record, such as is written to checkpoints."""
        return self.is_exposed and not self.is_array_like

    @property
    def leaf(self) -> tuple[tuple[Step, ...], "AccessPath"]:
        """The way to the leaf that holds the key when the value is taken for a tree, and that leaf."""
        count = next((i for i, step in enumerate(self.steps) if step.kind not in _CONTAINERS), len(self.steps))
        return self.steps[:count], AccessPath(self.steps[count:], self.rank)

    def inside(self, *outer: Step) -> "AccessPath":
        steps = self.steps
        for step in reversed(outer):
            if steps[1:] == (GUESS,) and steps[0].kind in _CONTAINERS:
                steps = steps[1:]  # a guess is vague enough to stand for a container of guesses
            if not (step is DEEP and steps[:1] in ((DEEP,), (GUESS,))):
                steps = (step, *steps)
        if len(steps) > bounds.KEY_DEPTH.limit:
            # A call is no container, so it stays a step of its own.
            vague = (DEEP if step.kind in (*_CONTAINERS, Kind.ATTRIBUTE) else step for step in steps[1:-1])
            runs = groupby((steps[0], *vague, steps[-1]))
            steps = tuple(each for step, run in runs for each in ((step,) if step == DEEP else run))
            if len(steps) > 2 * bounds.KEY_DEPTH.limit:
                raise RecursionError
        return AccessPath(steps, self.rank)

    def scattered(self) -> "AccessPath":
        """As code that is not followed may hand it back: in any container, but still under its innermost name."""
        way, leaf = self.leaf
        named = [step for step in way if step.kind is Kind.FIELD or step.name is not None]
        return leaf.inside(DEEP, *named[-1:])

    def cases(self) -> list["AccessPath"]:
        """What the value itself may be. A first step that is `DEEP` stands for one step or more in these."""
        return [self, self.rest] if self.kind is Kind.DEEP else [self]

    def stacked(self, axes: int | None = 1) -> "AccessPath":
        if self.is_guess:
            return self
        rank = None if self.rank is None or axes is None else self.rank + axes
        return AccessPath(self.steps, rank if rank is None or rank <= _MOST_AXES else None)

    def at_index(self, index: int | None) -> "AccessPath | None":
        """What a container's item holds. None for the index is any."""
        step = self.steps[0]
        if step.kind in (Kind.DEEP, Kind.GUESS):
            return self
        if step.kind is Kind.STREAM:
            return AccessPath()
        is_ordered = step.kind is Kind.ITEM or (step.kind is Kind.FIELD and (step.position or 0) >= 0)
        return self.rest if is_ordered and (index is None or step.position in (None, index)) else None

    def at_name(self, name: str | None) -> "AccessPath | None":
        """What an attribute or a dict's entry holds. None for the name is any."""
        step = self.steps[0]
        if step.kind is Kind.GUESS:
            return KEY if name and is_random_key_name(name) else None if name and holds_no_key(name) else self
        if step.kind is Kind.DEEP:
            return self
        is_named = step.kind in (Kind.ENTRY, Kind.FIELD, Kind.ATTRIBUTE)
        return self.rest if is_named and (name is None or step.name in (None, name)) else None

    def may_coincide(self, other: "AccessPath") -> bool:
        """Whether both may describe the same leaf of two trees."""
        for mine, theirs in zip(self.steps, other.steps, strict=False):
            if {mine.kind, theirs.kind} & {Kind.DEEP, Kind.GUESS}:
                return True
            names, indices = {mine.name, theirs.name} - {None}, {mine.position, theirs.position} - {None, -1}
            if len(names) > 1 or len(indices) > 1:
                return False
        longer = max(self.steps, other.steps, key=len)[min(len(self.steps), len(other.steps)) :]
        return all(step in (DEEP, GUESS) for step in longer)


KEY, GUESSED = AccessPath(), AccessPath((GUESS,))
