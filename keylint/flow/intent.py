"""Ways of sharing a key that are nearly always meant. They are reported only by KEY901."""

import re

from keylint.flow.trail import Action, Region, Use
from keylint.flow.values import Range, Seed

_PICK = re.compile(r"\[(\d+)\]")


def is_deliberate(first: Use, second: Use, loop: Region | None) -> bool:
    if first.carried or second.carried:
        return True
    if loop and first.site.node is second.site.node:
        return False
    return any(
        idiom(first, second)
        for idiom in (_is_target_network, _aligns_rows, _is_dry_run, _is_recomputed, _keeps_other_halves)
    )


def _is_target_network(first: Use, second: Use) -> bool:
    """Two `.init` calls on one receiver."""
    if not all(use.initialises and use.action is Action.CONVENTION for use in (first, second)):
        return False
    one, other = (use.receiver and (use.receiver.cls or use.receiver).identity for use in (first, second))
    return one == other


def _aligns_rows(first: Use, second: Use) -> bool:
    """Two arrays, such as inputs and labels, shuffled or subsampled in the same way."""
    if not all(use.entry and use.entry.keeps_order for use in (first, second)) or first.callee != second.callee:
        return False
    one, other = (use.site.arguments.values() for use in (first, second))
    if len(one) != len(other) or len(one) < (3 if first.callee == "choice" else 2):
        return False
    arrays = (one[1], other[1])
    if any(array.number is not None or isinstance(array, Range) for array in arrays):
        return False
    same_options = [value.identity for value in one[2:]] == [value.identity for value in other[2:]]
    return one[1].identity != other[1].identity and (same_options or _same_text(first, second))


def _same_text(first: Use, second: Use) -> bool:
    one, other = (
        [use.site.frame.spot(given.node).text for given in use.site.arguments.all()[2:] if given.node]
        for use in (first, second)
    )
    return one == other


def _is_dry_run(first: Use, second: Use) -> bool:
    """A constant key, never split, that drives an environment or a model once to learn its shapes."""
    if not isinstance(first.key, Seed) or not first.key.fixed or first.dropout or second.dropout:
        return False
    uncertain = all(use.action in (Action.CONVENTION, Action.ASSUMED) for use in (first, second))
    return uncertain and not (first.initialises and second.initialises)


def _is_recomputed(first: Use, second: Use) -> bool:
    """One function run again on the same arguments: as a warm-up, or under a transform such as `grad`."""
    if first.site.node is not second.site.node:
        return False
    for one, other in zip(first.site.chain()[:-1], second.site.chain()[:-1], strict=False):
        if one is not other:
            same = [v.identity for v in one.arguments.values()] == [v.identity for v in other.arguments.values()]
            return same and (one.discarded != other.discarded or one.transformed != other.transformed)
    return False


def _keeps_other_halves(first: Use, second: Use) -> bool:
    """`split(key)[0]` and `split(key)[1]` are one split, written twice."""
    picks = [_PICK.match(use.site.frame.module.masked, use.site.node.end) for use in (first, second)]
    both_split = first.action is second.action is Action.SPLIT
    return both_split and picks[0] is not None and picks[1] is not None and picks[0][1] != picks[1][1]


def compares_models(use: Use, lanes: Region) -> bool:
    """Only a model's parameters differ by lane, so the lanes are a population judged on common random numbers."""
    return lanes.maps_only_parameters and not use.dropout
