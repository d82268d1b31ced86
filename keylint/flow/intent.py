"""Ways of sharing a key that are nearly always meant. They are reported only by KEY901."""

import re
from itertools import zip_longest

from keylint.flow.trail import Action, Given, Region, Site, Use
from keylint.flow.values import Range, Seed, Value, taint_of
from keylint.syntax import ir

_PICK = re.compile(r"\[(\d+)\]")


def is_deliberate(first: Use, second: Use, loop: Region | None) -> bool:
    if first.carried or second.carried:
        return True
    if loop and (_is_timed(first, second, loop) or _compares_parameters(first, second)):
        return True
    if loop and first.site.node is second.site.node:
        return False
    return any(
        idiom(first, second)
        for idiom in (
            _is_target_network,
            _replays_episode,
            _aligns_rows,
            _is_dry_run,
            _is_recomputed,
            _keeps_other_halves,
        )
    )


def _is_target_network(first: Use, second: Use) -> bool:
    """Two `.init` calls on one receiver."""
    if not all(use.initialises and use.action is Action.CONVENTION for use in (first, second)):
        return False
    one, other = (use.receiver and (use.receiver.cls or use.receiver).identity for use in (first, second))
    return one == other


def _replays_episode(first: Use, second: Use) -> bool:
    """Two `.reset` calls on one environment, with the same arguments, to get the same start again."""
    for one, other in zip(first.site.chain(), second.site.chain(), strict=False):
        if one is not other:
            callees = {call.frame.span(call.node).text.partition("(")[0] for call in (one, other)}
            return len(callees) == 1 and callees.pop().endswith(".reset") and not _changed_arguments(one, other)
    return False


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
        [use.site.frame.span(given.node).text for given in use.site.arguments.all()[2:] if given.node]
        for use in (first, second)
    )
    return one == other


def _is_dry_run(first: Use, second: Use) -> bool:
    """A constant key, never split, that drives an environment or a model once to learn its shapes."""
    if not isinstance(first.key, Seed) or not first.key.fixed or first.dropout or second.dropout:
        return False
    uncertain = all(use.action in (Action.CONVENTION, Action.ASSUMED) for use in (first, second))
    starts = first.initialises or first.callee.startswith("reset") or second.callee.startswith("step")
    return uncertain and starts and not (first.initialises and second.initialises)


def _calls_of_one_function(first: Use, second: Use) -> tuple[Site, Site] | None:
    """The two calls, of one followed function, that lead to the uses."""
    for one, other in zip(first.site.chain()[:-1], second.site.chain()[:-1], strict=False):
        if one is not other:
            return (one, other) if one.node is other.node or first.site.node is second.site.node else None
    return None


def _changed_arguments(one: Site, other: Site) -> list[Given]:
    pairs = zip_longest(one.arguments.all(), other.arguments.all(), fillvalue=Given(Value()))
    return [now for before, now in pairs if before.value.identity != now.value.identity]


def _is_recomputed(first: Use, second: Use) -> bool:
    """One function run again on the same arguments: as a warm-up, or under a transform such as `grad`."""
    if (calls := _calls_of_one_function(first, second)) is None or _changed_arguments(*calls):
        return False
    return calls[0].discarded != calls[1].discarded or calls[0].transformed != calls[1].transformed


def _is_timed(first: Use, second: Use, loop: Region) -> bool:
    """A benchmark: a loop that repeats one call unchanged and waits for its result."""
    calls = _calls_of_one_function(first, second)
    if calls is None and second.action is Action.CONVENTION:
        calls = first.site, second.site
    return calls is not None and "block_until_ready" in loop.code and not _changed_arguments(*calls)


def _compares_parameters(first: Use, second: Use) -> bool:
    """Only a model's parameters change between the passes, and not by training: they meet the same randomness."""
    calls = _calls_of_one_function(first, second)
    changed = _changed_arguments(*calls) if calls else []
    trained = any(taint_of(given.value) & first.bit for given in changed)
    return bool(changed) and not trained and not second.dropout and all(map(_are_parameters, changed))


def _are_parameters(given: Given) -> bool:
    return (
        given.node is not None and ir.last_name(given.node).endswith("params") and not isinstance(given.node, ir.Call)
    )


def _keeps_other_halves(first: Use, second: Use) -> bool:
    """`split(key)[0]` and `split(key)[1]` are one split, written twice."""
    picks = [_PICK.match(use.site.frame.module.masked, use.site.node.end) for use in (first, second)]
    both_split = first.action is second.action is Action.SPLIT
    return both_split and picks[0] is not None and picks[1] is not None and picks[0][1] != picks[1][1]


def compares_models(use: Use, lanes: Region) -> bool:
    """Only a model's parameters differ by lane, so the lanes are a population judged on common random numbers."""
    return lanes.maps_only_parameters and not use.dropout
