"""The record of the run that is being watched."""

from collections.abc import Callable
from dataclasses import dataclass
from threading import Lock
from types import FrameType
from typing import TYPE_CHECKING

from keylint_audit.record.draws import Repeat
from keylint_audit.record.stacks import Stack, live_stack

if TYPE_CHECKING:
    from keylint_audit.record.ledger import Ledger


@dataclass(frozen=True)
class HostDraw:
    """A call of Python's or NumPy's randomness while JAX traced. It is the last frame of the stack."""

    stack: Stack


class Record:
    """`starts_afresh` is asked at each draw or compiled call. If it says so, the earlier draws are forgotten."""

    def __init__(self, starts_afresh: Callable[[FrameType], bool] = lambda frame: False) -> None:
        self.host_draws: dict[HostDraw, None] = {}
        self.unwatched: set[str] = set()
        """The kinds of places in which draws could not be seen."""
        self.ledger: Ledger | None = None
        self._starts_afresh = starts_afresh
        self._lock = Lock()

    def open_ledger(self) -> "Ledger":
        # The ledger needs NumPy, which must not be imported before the program has set its environment.
        if self.ledger is None:
            from keylint_audit.record.ledger import Ledger

            with self._lock:
                self.ledger = self.ledger or Ledger()
        return self.ledger

    def caller(self, frame: FrameType) -> Stack:
        if self._starts_afresh(frame) and self.ledger:
            self.ledger.forget_draws()
        return live_stack(frame)

    def repeats(self) -> list[Repeat]:
        return self.ledger.repeats() if self.ledger else []


current: Record | None = None
"""Where the hooks write. They write nothing while it is `None`."""
