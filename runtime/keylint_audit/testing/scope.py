"""Telling a repeat within one call from a test apart from a test that hands one key to several calls."""

from collections.abc import Callable, Sequence
from types import FrameType

from keylint_audit.record.draws import Repeat
from keylint_audit.record.stacks import COMPILED, FAN_OUT, Frame, calls, frame_at, outwards
from keylint_audit.reporting.causes import fork


class OneCall:
    def __init__(self, is_test_file: Callable[[str], bool]) -> None:
        self._is_test_file = is_test_file
        self._call: FrameType | None = None

    def starts_afresh(self, innermost: FrameType) -> bool:
        """Whether the running code is in another call from the test than it was when last asked."""
        pairs = [(live, frame) for live in outwards(innermost) if (frame := frame_at(live.f_code, live.f_lasti))][::-1]
        entry = self._entry([frame for _, frame in pairs])
        # Holding the frame keeps its identity from passing to the next call.
        previous, self._call = self._call, None if entry is None else pairs[entry][0]
        return self._call is None or self._call is not previous

    def holds(self, repeat: Repeat) -> bool:
        """What `starts_afresh` cannot see: the calls that a test makes inside a transform of its own."""
        stack = repeat.later.stack
        entry = self._entry(stack)
        if entry is None:
            return False
        earlier, later, outer = calls(repeat.earlier.stack), calls(stack), stack[:entry]
        index = fork(earlier, later)
        if index is not None:
            return index >= len(calls(outer)) and not self._is_test(later[index])
        traced = outer[outer.index(COMPILED) :] if COMPILED in outer else ()
        return FAN_OUT not in outer and not any(map(self._is_test, traced))

    def holds_host_draw(self, stack: Sequence[Frame]) -> bool:
        return not self._is_test(stack[-1])

    def _entry(self, stack: Sequence[Frame]) -> int | None:
        """The index of the last frame of other code that test code called."""
        entry, after_test = None, False
        for index, frame in enumerate(stack):
            if frame.owner in ("user", "dependency"):
                entry = index if after_test and not self._is_test(frame) else entry
                after_test = self._is_test(frame)
        return entry

    def _is_test(self, frame: Frame) -> bool:
        return self._is_test_file(frame.path)
