"""The record of the run that is being watched."""

import os
import sys
import time
from collections.abc import Callable
from threading import Lock
from types import FrameType
from typing import TYPE_CHECKING

from keylint_audit.record.stacks import Stack, live_stack

if TYPE_CHECKING:
    from keylint_audit.record.ledger import Ledger
    from keylint_audit.record.process import Process


class Record:
    """`starts_afresh` is asked at each draw or compiled call. If it says so, the earlier draws are forgotten.

    `on_limit` is called each time that another `max_draws` draws have been made.
    """

    def __init__(
        self,
        starts_afresh: Callable[[FrameType], bool] = lambda frame: False,
        max_draws: int = 0,
        on_limit: Callable[[], None] = lambda: None,
    ) -> None:
        self.started = time.time()
        self.on_first_key: Callable[[], None] = lambda: None
        self.host_draws: dict[Stack, None] = {}
        """Each ends in a call of Python's or NumPy's randomness while JAX traced."""
        self.unwatched: set[str] = set()
        """The kinds of places in which draws could not be seen."""
        self.ledger: Ledger | None = None
        self._starts_afresh = starts_afresh
        self._max_draws = self._limit = max_draws
        self._on_limit = on_limit
        self._lock = Lock()

    def open_ledger(self) -> "Ledger":
        # The ledger needs NumPy, which must not be imported before the program has set its environment.
        if self.ledger is None:
            from keylint_audit.record.ledger import Ledger

            with self._lock:
                self.ledger = self.ledger or Ledger()
            self.on_first_key()
        return self.ledger

    def check_limit(self) -> None:
        if self.ledger and 0 < self._limit <= self.ledger.draws:
            self._limit = self.ledger.draws + self._max_draws
            self._on_limit()

    def caller(self, frame: FrameType) -> Stack:
        if self._starts_afresh(frame) and self.ledger:
            self.ledger.forget_draws()
        return live_stack(frame)

    def ended(self) -> "Process":
        from keylint_audit.record.process import Facts, Process

        ledger = self.open_ledger()
        repeats = ledger.repeats()
        job = getattr(sys.modules.get("jax._src.distributed"), "global_state", None)
        host = job.process_id if job and (job.num_processes or 1) > 1 else None
        counts = ledger.draws, ledger.cloned, ledger.thinned
        facts = Facts(os.getpid(), self.started, time.time(), host, *counts, sorted(self.unwatched))
        return Process(facts, *ledger.contents(), repeats, list(self.host_draws))


current: Record | None = None
"""Where the hooks write. They write nothing while it is `None`."""
