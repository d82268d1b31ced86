"""Facts about seeds, and about the keys of several runs or processes."""

from dataclasses import dataclass
from typing import Literal

from keylint.facts import Fact, KeyUse, Repeater, Span


@dataclass(frozen=True, kw_only=True)
class MixedSeed(Fact):
    """A seed made by arithmetic or from the process index. `parts` is (base seed, index) where both are plain."""

    seed: Span
    process: Span | None
    parts: tuple[Span, Span] | None
    constructor: Span
    arithmetic: Span | None = None
    inner: Span | None = None
    """The call that makes the key, where that is in another file."""
    is_far: bool = False
    """Only a large literal is added, so runs with nearby seeds do not meet."""
    is_small: bool = False
    """The index is a counter, a process or a literal, so it fits in what `fold_in` takes."""
    initialises: bool = False
    """A model's initial weights come from the key."""
    only_noise: bool = False
    """All that is done with the key was seen, and none of it initialises."""

    @property
    def code(self) -> str:
        return "KEY301" if self.process is None else "KEY302"


@dataclass(frozen=True, kw_only=True)
class OutOfRange(Fact):
    problem: Literal["wide seed", "lost seed", "huge seed", "negative", "fractional", "truncated", "wide data"]
    other: Span | None = None
    """The other seed that gives the same key, or the part of this one that has no effect."""


@dataclass(frozen=True, kw_only=True)
class ProcessKeyForGlobalArray(Fact):
    """If `drawn`, the `repeater` gets what was drawn from the key, and `mixed` is where the process index went in."""

    repeater: Repeater
    drawn: bool = False
    mixed: Span | None = None


@dataclass(frozen=True, kw_only=True)
class Restart(Fact):
    """A stream begins again. `source` is the seed that does not change, or the key that is not restored."""

    rule = "KEY305"
    cause: Literal["loop", "call", "resume"]
    use: KeyUse
    source: Span | None = None
    repeater: Repeater | None = None
    method: str = ""
    stream: Literal["splits", "count", "streams"] = "splits"
    """What a resumed run starts again."""
    checkpoints: tuple[Span, ...] = ()
    """Where a state is saved or restored without it."""


@dataclass(frozen=True, kw_only=True)
class HostsShareKey(Fact):
    """`local` shows that the draw is one process's own. With `is_argument`, the span is a sampler's own key."""

    use: KeyUse
    local: Span
    made: Span
    is_argument: bool


@dataclass(frozen=True, kw_only=True)
class SeedNotForwarded(Fact):
    """A call leaves out `keyword`, though its caller has `held`."""

    rule = "KEY307"
    callee: str
    parameter: Span
    keyword: str
    held: str
    use: KeyUse
