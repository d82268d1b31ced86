"""Whether two uses of one key lead to two draws of the same bits, or only break the rule of one use."""

from dataclasses import dataclass
from itertools import product

from keylint.knowledge.samplers import ROUTES, Route
from keylint_runtime import prng
from keylint_runtime.executor.events import Event
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.values import KeyValue, ancestry
from keylint_runtime.judges.uses import Use, uses

# The splitting samplers of which the table lists every key that they read. Any other may loop, and read more.
_FULLY_LISTED = ("randint", "permutation", "shuffle", "choice")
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
    if not sources(first).keys().isdisjoint(sources(second)):
        return True
    if first.key == second.key and first.event.name == second.event.name:
        return True
    loose = [use for use in (first, second) if _routes(use) != {()} and use.event.name not in _FULLY_LISTED]
    is_direct = first.key == second.key and {()} in (_routes(first), _routes(second))
    return None if loose and _are_kin(first.key, second.key) and not is_direct else False


def _routes(draw: Use) -> set[Route]:
    name, options = draw.event.name, draw.event.details[1]
    routes = ROUTES.get(f"jax.random.{'permutation' if name == 'choice' else name}", {()})
    if _has_weights(draw.event) or (name == "poisson" and options.get("method") == "approximate"):
        return {()}
    # In legacy threefry a subkey depends on the size of its split, which a route does not give.
    return routes if draw.key.key.partitionable or routes == {()} or name in _FULLY_LISTED else set()


def sources(draw: Use) -> dict[tuple[int, ...], str]:
    """The words of keys whose bits a draw surely takes, each with the JAX expression for it."""
    found = {}
    for route in _routes(draw):
        key, recipe = draw.key.key, "{}"
        for index in route:
            key, recipe = prng.split(key)[index], f"jax.random.split({recipe})[{index}]"
        found[key.words] = recipe
    return found


def _has_weights(event: Event) -> bool:
    args, kwargs = event.details
    return event.name == "choice" and kwargs.get("p", args[3] if len(args) > 3 else None) is not None
