"""Facts about streams, which hand out keys and keep their own count."""

from dataclasses import dataclass
from typing import Literal

from keylint.facts import Fact, Repeater, Span


@dataclass(frozen=True, kw_only=True)
class DroppedStream(Fact):
    """A transform advances a copy of a stream, and the next `call` starts from the original again."""

    rule = "KEY204"
    cause: Literal["copied", "not returned", "ignored"]
    repeater: Repeater
    call: Span
    draw: Span
    certain: bool


StreamCause = Literal["each iteration", "same seed", "one call", "rewound", "copied", "lanes", "shared", "not split"]


@dataclass(frozen=True, kw_only=True)
class EqualStreams(Fact):
    """Two streams, or one in several lanes, hand out equal keys. `other` is where the first one starts."""

    cause: StreamCause
    other: Span | None = None
    draws: tuple[Span, ...]
    repeater: Repeater | None
    weights: bool = False
    certain: bool = False
    name: str = ""

    @property
    def code(self) -> str:
        in_lanes = self.cause in ("lanes", "shared", "not split")
        return "KEY103" if self.cause == "each iteration" else "KEY105" if in_lanes else "KEY107"
