"""Cutting a loop or a map short, and whether the passes or lanes that ran speak for the rest."""

from keylint_runtime.executor.run import Run
from keylint_runtime.executor.values import FEW, LONG


class Passes:
    """Watches one loop, or the lanes of one map, from before its first pass. `length` is None where it is unknown."""

    def __init__(self, run: Run, length: int | None, are_lanes: bool = False) -> None:
        self._run, self._length, self._are_lanes = run, length, are_lanes
        self._events, self._tests, self._indexes = len(run.events), run.pass_tests, len(run.indexed_lengths)

    @property
    def is_uneven(self) -> bool:
        """Whether the pass has decided something about the keys, so that a later one may differ."""
        return self._run.pass_tests > self._tests

    def limit(self, usual: int = FEW) -> int:
        return max(usual, LONG) if self.is_uneven and self._run.scenario.long_loops else usual

    def cut(self, kept: int) -> None:
        run, length = self._run, self._length
        run.cut_short |= not self._are_lanes
        if run.aside:
            return
        run.cuts.append((run.events[self._events :], length))
        if length and not self._are_lanes and any(event.kind in ("split", "fold") for event in run.cuts[-1][0]):
            # From here on, keys are no longer those of the real program.
            run.caveats.append((len(run.events), f"a loop of {length} passes cut to {kept}"))
        if any(length is None or size < length for size in run.indexed_lengths[self._indexes :]):
            # JAX clamps an index, so all the later passes would get the last key.
            run.gaps.append("a loop was cut short, and may have more passes than the array that it takes keys from")
        if self.is_uneven:
            run.cut_too_soon = True
            what = f"a map was cut to {kept} lanes" if self._are_lanes else f"a loop was cut to {kept} passes"
            run.gaps.append(f"{what}, and the keys of a later one may differ")
            if not self._are_lanes:
                run.assume(f"the passes of a loop after the first {kept} do as those did", between=True)
