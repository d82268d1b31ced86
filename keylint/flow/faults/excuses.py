"""Ways of sharing a key that are nearly always meant, each told by the flow of values. Only KEY901 reports them."""

from collections.abc import Iterator
from itertools import zip_longest

from keylint.facts import Excuse
from keylint.flow.domain.stack import Call, Region
from keylint.flow.domain.structure import lineage, taint_of, within
from keylint.flow.domain.trail import Action, Trail, Use
from keylint.flow.domain.values import Member, Range, Record, Seed, Split, Value
from keylint.syntax import ir


def excuse_for(trail: Trail, first: Use, second: Use, loop: Region | None) -> Excuse | None:
    return next((excuse for excuse, applies in _tests(trail, first, second, loop) if applies), None)


def _tests(trail: Trail, first: Use, second: Use, loop: Region | None) -> Iterator[tuple[Excuse, bool]]:
    yield Excuse.ONLY_REPORTED, first.in_dict or second.in_dict
    if loop:
        yield Excuse.TIMED, _is_timed(trail, first, second)
        yield Excuse.MODELS_COMPARED, _compares_variables(trail, first, second)
    if not loop or first.call.node is not second.call.node:
        yield Excuse.TARGET_NETWORK, _is_target_network(first, second)
        yield Excuse.EPISODE_REPLAYED, _replays_episode(first, second)
        yield Excuse.ROWS_ALIGNED, _aligns_rows(first, second)
        yield Excuse.DRY_RUN, _is_dry_run(first, second)
        yield Excuse.RECOMPUTED, _is_recomputed(trail, first, second)
        yield Excuse.OTHER_SUBKEYS, _takes_other_subkeys(trail, first, second)


def _parting_calls(first: Use, second: Use) -> tuple[Call, Call] | None:
    """The first two calls in which the ways to the uses differ."""
    return next(((a, b) for a, b in zip(first.call.chain(), second.call.chain(), strict=False) if a is not b), None)


def _calls_of_one_function(first: Use, second: Use) -> tuple[Call, Call] | None:
    """The two calls, of one followed function, that lead to the uses."""
    calls = _parting_calls(first, second)
    if calls is None or calls[0] is first.call or calls[1] is second.call:
        return None
    return calls if calls[0].node is calls[1].node or first.call.node is second.call.node else None


def _are_equal(one: Value | None, other: Value | None) -> bool:
    if isinstance(one, Record) and isinstance(other, Record) and one.exact and other.exact and not one.fields:
        return not other.fields and all(_are_equal(*pair) for pair in zip_longest(one.items, other.items))
    return one is not None and other is not None and one.identity == other.identity


def _changed_arguments(one: Call, other: Call) -> list[Value]:
    pairs = zip_longest(one.arguments.values(), other.arguments.values())
    return [now or before for before, now in pairs if not _are_equal(before, now)]


def _is_target_network(first: Use, second: Use) -> bool:
    """Two `.init` calls on one model, or on two of one class."""
    if not all(use.initialises and use.action is Action.CONVENTION for use in (first, second)):
        return False
    one, other = (use.receiver and (use.receiver.type.cls or use.receiver) for use in (first, second))
    return _are_equal(one, other)


def _replays_episode(first: Use, second: Use) -> bool:
    """Two `.reset` calls on one environment, with the same arguments, to get the same start again."""
    calls = _parting_calls(first, second)
    if calls is None or not all(isinstance(c.node, ir.Call) and ir.last_name(c.node) == "reset" for c in calls):
        return False
    return _are_equal(calls[0].callee, calls[1].callee) and not _changed_arguments(*calls)


def _aligns_rows(first: Use, second: Use) -> bool:
    """Two arrays, such as inputs and labels, shuffled or subsampled in the same way."""
    if not all(use.entry and use.entry.keeps_order for use in (first, second)) or first.callee != second.callee:
        return False
    one, other = (use.call.arguments.values() for use in (first, second))
    if len(one) != len(other) or len(one) < (3 if first.callee == "choice" else 2):
        return False
    if any(array.number is not None or isinstance(array, Range) for array in (one[1], other[1])):
        return False
    return not _are_equal(one[1], other[1]) and all(map(_are_equal, one[2:], other[2:]))


def _is_dry_run(first: Use, second: Use) -> bool:
    """A constant key, never split, that drives an environment or a model once to learn its shapes."""
    if not isinstance(first.key, Seed) or not first.key.fixed or first.dropout or second.dropout:
        return False
    uncertain = all(use.action in (Action.CONVENTION, Action.ASSUMED) for use in (first, second))
    starts = first.initialises or first.callee in ("reset", "reset_env") or second.callee in ("step", "step_env")
    return uncertain and starts and not (first.initialises and second.initialises)


def _is_recomputed(trail: Trail, first: Use, second: Use) -> bool:
    """One function run again on the same arguments: as a warm-up, or under a transform such as `grad`."""
    if (calls := _calls_of_one_function(first, second)) is None or _changed_arguments(*calls):
        return False
    one, other = calls
    return (one.node in trail.discarded) != (other.node in trail.discarded) or one.transformed != other.transformed


def _is_timed(trail: Trail, first: Use, second: Use) -> bool:
    """A benchmark: a loop repeats one call unchanged, and waits for a result that it does nothing with."""
    calls = _parting_calls(first, second)
    if calls is None or calls[0].node is not calls[1].node or _changed_arguments(*calls):
        return False
    made = (use.bit for use in trail.uses if use.iterations[: len(calls[0].iterations)] == calls[0].iterations)
    bits = sum(set(made))
    return bool(bits & trail.awaited) and not first.bit & trail.observed and not bits & trail.awaited & trail.observed


def _is_variables(trail: Trail, value: Value) -> bool:
    """Whether the value goes first to an `apply`, alone or as an entry of a dict."""
    return any(value in lineage(inner) for applied, _ in trail.variables for inner in within(applied, depth=1))


def _compares_variables(trail: Trail, first: Use, second: Use) -> bool:
    """Only a model's variables change between the iterations, and not by training."""
    calls = _calls_of_one_function(first, second)
    changed = _changed_arguments(*calls) if calls else []
    trained = taint_of(*changed) & first.bit
    return bool(changed) and not trained and not second.dropout and all(_is_variables(trail, v) for v in changed)


def excuse_for_lanes(trail: Trail, use: Use, lanes: Region) -> Excuse | None:
    """Only a model's variables differ by lane, so the lanes are a population judged on common random numbers."""
    mapped = [value for value in lanes.inputs if value.taint & lanes.bit]
    return Excuse.MODELS_COMPARED if len(mapped) == 1 and not use.dropout and _is_variables(trail, mapped[0]) else None


def _takes_other_subkeys(trail: Trail, first: Use, second: Use) -> bool:
    """`split(key)[0]` and `split(key)[1]` are one split written twice. So are a caller's and its callee's, unpacked."""
    taken = [_indices_read(trail, use.result) for use in (first, second)]
    if taken[0] is None or taken[1] is None or taken[0] & taken[1]:
        return False
    unpacked = any(isinstance(use.result, Split) and use.result.statement for use in (first, second))
    return not unpacked or first.call.frame.function is not second.call.frame.function


def _indices_read(trail: Trail, split: Value | None) -> set[int | float | None] | None:
    """None unless the split is only ever taken apart, at indices that are known."""
    if not isinstance(split, Split) or not split.parts or trail.reads.get(split):
        return None
    steps = {part: part.step for part in split.parts if isinstance(part, Member)}
    if len(steps) < len(split.parts) or not all(step.fixed and (step.number or 0) >= 0 for step in steps.values()):
        return None
    return {step.number for part, step in steps.items() if trail.reads.get(part)}
