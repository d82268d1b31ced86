"""How much more work a run may do."""

from keylint import bounds
from keylint.flow.domain.values import new_identity


class Budget:
    """Each call that a unit makes itself has an allowance of its own, so one large callee cannot hide the next.

    A call into another module that is handed no key is only probed: it gets a small allowance, unless that shows one of
    the caller's values to be a key after all.
    """

    def __init__(self, characters: int) -> None:
        self._total = bounds.UNIT_CALLS.limit + characters
        self._spent = 0
        self.calls = 0
        """All that were made."""
        self._probe_began = 0
        """Values with a smaller identity are older than the probe. 0 if there is no probe."""
        self.loop_weight = 1
        """How often the loops around the current code run it in all."""

    def spend(self) -> None:
        self.calls += 1
        self._spent += 1

    def renew(self, *, as_probe: bool = False) -> None:
        self._spent, self._probe_began = 0, new_identity() if as_probe else 0

    def found_key_in(self, identity: int) -> None:
        if identity < self._probe_began:
            self._probe_began = 0

    @property
    def is_late(self) -> bool:
        return self.calls > self._total

    @property
    def may_probe(self) -> bool:
        return self._spent <= bounds.PROBE.limit

    @property
    def is_probing(self) -> bool:
        return bool(self._probe_began)

    @property
    def met(self) -> bounds.Bound | None:
        """The bound on the current allowance, if that is spent."""
        bound = bounds.PROBE if self._probe_began else bounds.LATE_CALLS if self.is_late else bounds.CALLS
        return bound if self._spent > bound.limit else None
