"""Follow two uses of equal keys down to the draws that they lead to, and find two that get the same bits."""

from collections.abc import Hashable, Iterator
from contextlib import suppress
from functools import cached_property, reduce
from itertools import islice, product
from typing import NamedTuple

from keylint import bounds
from keylint.flow.domain.guards import NEVER, Guard, TooComplexError
from keylint.flow.domain.structure import whole_lineage
from keylint.flow.domain.trail import Action, Trail, Use
from keylint.flow.domain.values import Split, Value
from keylint.flow.faults import derivations
from keylint.flow.faults.meetings import can_meet


class Step(NamedTuple):
    """From a key to its children with these indices. `unknown` is the identity of one that is not known."""

    indices: range
    unknown: int = 0
    size: int | None = None
    """The identity of the split's size, under a generator whose subkeys depend on that."""

    def meets(self, other: "Step") -> bool:
        overlap = max(self.indices.start, other.indices.start) < min(self.indices.stop, other.indices.stop)
        return self.size == other.size and (overlap or self.unknown == other.unknown != 0)


class Bits(NamedTuple):
    """Where a draw's bits come from: steps down from a use's key, then a sampler's secret if its steps are unknown."""

    draw: Use
    steps: tuple[Step, ...]
    secret: Hashable

    def meets(self, other: "Bits") -> bool:
        if self.secret != other.secret or self.draw is other.draw:
            return False
        if self.draw.key.identity == other.draw.key.identity and self.draw.sources == other.draw.sources:
            return True
        return len(self.steps) == len(other.steps) and all(map(Step.meets, self.steps, other.steps))


class Repeats:
    def __init__(self, trail: Trail, uses: list[Use]) -> None:
        self._trail, self._uses = trail, uses

    @cached_property
    def _below(self) -> dict[Use, list[Use]]:
        below: dict[Use, list[Use]] = {}
        for use in self._uses:
            for ancestor in whole_lineage(use.key) if use.action is not Action.SPLIT else ():
                if isinstance(ancestor, Split):
                    below.setdefault(ancestor.use, []).append(use)
        return below

    def ends(self, use: Use) -> list[Use]:
        """The draws and unseen callees that the use leads to."""
        return self._below.get(use, []) if use.action is Action.SPLIT else [use]

    def between(self, first: Use, second: Use) -> tuple[Use, Use] | None:
        """A draw that each use leads to, such that the two get equal bits and both values are used."""
        sides = (islice(self._bits(use), bounds.COMPARED_DRAWS.limit) for use in (first, second))
        for one, other in product(*sides):
            if one.meets(other) and can_meet(self._trail, one.draw, other.draw, *map(self._used, (one, other))):
                return one.draw, other.draw
        return None

    def _bits(self, use: Use) -> Iterator[Bits]:
        for draw in self.ends(use):
            is_read = not draw.bit or draw.bit & self._trail.fates.observed
            if draw.action is Action.DRAW and is_read and not _has_one_outcome(draw):
                steps = tuple(self._steps(draw.key, use))[::-1] if draw is not use else ()
                for source in draw.sources:
                    route, secret = (source, None) if isinstance(source, tuple) else ((), source)
                    yield Bits(draw, (*steps, *(Step(range(index, index + 1)) for index in route)), secret)

    def _steps(self, key: Value, split: Use) -> Iterator[Step]:
        """The steps from the key up to the split."""
        for ancestor in whole_lineage(key):
            if ancestor is split.result:
                return
            if index := derivations.index_of(ancestor):
                parent = ancestor.parent
                size = parent.size.identity if isinstance(parent, Split) and not parent.equals_folds else None
                yield Step(derivations.indices_reached(self._trail, ancestor), index.identity, size)
            elif ancestor.parent is None:
                yield Step(range(0), ancestor.identity)

    def _used(self, bits: Bits) -> Guard:
        """The paths on which something comes of the draw. A stream has no bit: its draws are out of sight."""
        draw = bits.draw
        guards = [guard for guard, taint in self._trail.fates.paths.items() if taint & draw.bit]
        with suppress(TooComplexError):
            return reduce(self._trail.paths.either, guards, NEVER) or draw.guard
        return draw.guard


def _has_one_outcome(draw: Use) -> bool:
    low, high = (draw.call.arguments.get(*place) for place in ((2, "minval"), (3, "maxval")))
    return draw.callee == "randint" and all(end and end.fixed and end.number == n for end, n in ((low, 0), (high, 1)))
