"""The part of the trail that says what becomes of drawn values. Each is known by its bit in a taint."""

from collections import defaultdict
from typing import NamedTuple

from keylint.flow.domain.guards import Guard


class Contrast(NamedTuple):
    """An operator whose two sides come of different draws. `bit` is in the taint of whatever comes of its result."""

    operator: str
    left: int
    right: int
    bit: int


class Fates:
    def __init__(self) -> None:
        self.kept = 0
        """The taint of all that is returned, stored, tested or handed to unseen code."""
        self.shown = 0
        """The taint of all that is printed or asserted."""
        self.paths: dict[Guard, int] = defaultdict(int)
        """Both of those, by the paths on which it happens."""
        self.awaited = 0
        """The taint of all that `block_until_ready` waits for."""
        self.dropped = 0
        """The taint of what a constant switches off, and of the example inputs of `init`."""
        self.differentiated = 0
        """The taint of every function value of which a gradient is taken."""
        self.contrasts: list[Contrast] = []

    @property
    def observed(self) -> int:
        return self.kept | self.shown

    def never_matters(self, bit: int) -> bool:
        return bool(bit & self.dropped) and not bit & self.observed
