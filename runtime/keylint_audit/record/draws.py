"""What is known of a draw besides its key, and of two draws that shared one."""

from dataclasses import dataclass, field

from keylint.knowledge.samplers import SPLITTING, Route
from keylint_audit.record.stacks import Stack


@dataclass(frozen=True)
class Sampler:
    """A function of `jax.random`. `method` is the sampler that it draws as, which differs for `choice`."""

    name: str
    method: str
    initialiser: bool = False
    """One of `jax.nn.initializers` called it."""
    is_global: bool = False
    """It makes one array for all the hosts of a job, so they must agree on its key."""

    @property
    def paths(self) -> set[Route]:
        """The keys whose bits it reads. Most read those of the key that they are given."""
        return SPLITTING.get(self.method, {()})


@dataclass(frozen=True)
class Origin:
    """All the draws of one sampler that were reached by the same calls."""

    stack: Stack
    sampler: Sampler
    subkey: int | None = None
    """The key is this half of the split that the sampler makes inside."""
    device: int | None = None
    """Under `pmap` and `shard_map` each device draws for itself."""
    mapped: bool = False
    """The draw is under `vmap`."""
    broadcast: bool = False
    """Under `vmap`, several lanes got the one key that was not mapped."""

    def reads(self) -> set[Route]:
        """The descendants of the recorded key whose bits the draw reads."""
        return self.sampler.paths if self.subkey is None else {()}


@dataclass
class Span:
    """An origin's part in a run. Each time that it runs is a step. `first` and `last` count all origins' steps."""

    generator: str
    first: int
    last: int = 0
    steps: int = 0
    tallies: dict[str, tuple[int, int]] = field(default_factory=dict)
    """For each shape, the number of draws, and a sum over their keys that any other keys would change."""


@dataclass(frozen=True)
class Step:
    """A call that made a key. `index` tells the keys of a split apart."""

    stack: Stack
    function: str
    index: int = 0
    is_to_blame: bool = False


Way = tuple[Step, ...]
UNSEEN = Step((), "a key that was restored, built from words, or is one of a wide batch")
LOST = Step((), "the way is lost here, past the cap on memory")


@dataclass
class Repeat:
    """`later` drew `times` times from a key that `earlier` had drawn from. The two may be one origin."""

    earlier: Origin
    later: Origin
    key: tuple[int, ...]
    """The first such key."""
    source: int
    """Stands for the ancestor of that key at which the two derivations began to be the same."""
    ways: tuple[Way, ...] = ()
    """How the earlier and the later draw came by that key."""
    times: int = 0

    @property
    def shares_bits(self) -> bool:
        return not self.earlier.reads().isdisjoint(self.later.reads())
