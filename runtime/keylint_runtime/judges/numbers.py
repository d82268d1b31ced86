"""Whether two uses of one key lead to two draws of the same bits, or only break the rule of one use."""

from dataclasses import dataclass
from itertools import product

from keylint_runtime import prng
from keylint_runtime.executor.events import Event
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.values import KeyValue, ancestry
from keylint_runtime.judges.uses import Use, uses

# The samplers that draw from subkeys, by which halves of one split they take bits from. None: it splits otherwise.
SPLITTING: dict[str, tuple[int, ...] | None] = {
    "randint": (0, 1),
    "permutation": (1,),
    "shuffle": (1,),
    "choice": (1,),
    **dict.fromkeys(("ball", "beta", "binomial", "chisquare", "dirichlet", "double_sided_maxwell", "f", "gamma")),
    **dict.fromkeys(("generalized_normal", "loggamma", "multinomial", "poisson", "t", "wald")),
}
_MAX_DRAWS = 40
ONLY_THE_RULE = "only the rule was broken: these two uses led to no equal draws"


@dataclass(frozen=True)
class Numbers:
    """`draws` got the same bits. Without them, `open` says that they may have, and `unseen` in which callee."""

    draws: tuple[Use, Use] | None = None
    open: bool = False
    unseen: str = ""

    def __str__(self) -> str:
        if self.draws:
            return "the numbers repeated"
        if self.open:
            return "the rule was broken, and it is not known whether numbers repeat"
        return ONLY_THE_RULE


def numbers(run: Run, first: Use, second: Use) -> Numbers:
    later = uses(run, lambda event: event.kind in ("draw", "handoff"))
    sides = [[other for other in later if _follows(other, use)][:_MAX_DRAWS] for use in (first, second)]
    # A key that is made, returned or stored is drawn from by whoever gets it, and so may the subkeys of two splits be.
    kinds = {first.event.kind, second.event.kind}
    is_open = run.partial or not kinds <= {"draw", "split"} or not (all(sides) or "draw" in kinds)
    unseen = ""
    for one, other in product(*sides):
        if one.event is other.event:
            continue
        if handoffs := [use for use in (one, other) if use.event.kind == "handoff"]:
            if _are_kin(one.key, other.key):
                is_open, unseen = True, unseen or handoffs[0].event.name
        elif (shared := _share_bits(one, other)) is None:
            is_open = True
        elif shared:
            return Numbers((one, other))
    return Numbers(None, is_open, unseen)


def _follows(other: Use, use: Use) -> bool:
    """Whether a draw is the use itself, or has its key from it."""
    if use.event.kind == "split":
        return any(link.path == use.event.path and link.parent == use.key for link in ancestry(other.key))
    if use.event.kind in ("seed", "fold", "take"):
        return any(link == use.key and link.path == use.key.path for link in ancestry(other.key))
    return other.event is use.event


def _are_kin(first: KeyValue, second: KeyValue) -> bool:
    return first in ancestry(second) or second in ancestry(first)


def _share_bits(first: Use, second: Use) -> bool | None:
    # Under `vmap` these generators draw for all lanes at once.
    if "rbg" in first.key.key.impl and any(step.kind == "lane" for step in first.event.path):
        return None
    one, other = sources(first), sources(second)
    if one is not None and other is not None:
        return not one.keys().isdisjoint(other)
    if first.key == second.key and first.event.name == second.event.name:
        return True
    is_direct = first.key == second.key and first.key.key.words in (one or other or ())
    return None if _are_kin(first.key, second.key) and not is_direct else False


def sources(draw: Use) -> dict[tuple[int, ...], str] | None:
    """The words of each key whose bits a draw takes, with the JAX expression for it. None if that is not modelled."""
    if draw.event.name not in SPLITTING or _has_weights(draw.event):
        return {draw.key.key.words: "{}"}
    halves = SPLITTING[draw.event.name]
    return {prng.split(draw.key.key)[i].words: f"jax.random.split({{}})[{i}]" for i in halves} if halves else None


def _has_weights(event: Event) -> bool:
    args, kwargs = event.details
    return event.name == "choice" and kwargs.get("p", args[3] if len(args) > 3 else None) is not None
