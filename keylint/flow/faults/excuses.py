"""Ways of sharing a key that are nearly always meant, each told by the flow of values. Only KEY901 reports them."""

from collections.abc import Iterable, Iterator
from functools import reduce
from operator import or_

from keylint.facts import Excuse
from keylint.flow.domain.fates import Contrast
from keylint.flow.domain.stack import Call, Region
from keylint.flow.domain.structure import lineage, taint_of, within
from keylint.flow.domain.terms import GRADIENT_BIT
from keylint.flow.domain.trail import Action, Trail, Use
from keylint.flow.domain.values import (
    Computed,
    Member,
    Range,
    Record,
    Seed,
    Split,
    Transformed,
    Value,
    field_name,
    underlying,
)
from keylint.flow.faults.blame import is_handed_state
from keylint.flow.faults.meetings import are_equal, calls_of_one_function, changed_arguments, parting_calls
from keylint.flow.faults.repeats import Repeats
from keylint.knowledge.conventions import DRAWING_METHODS, SEED_KEYWORD, words
from keylint.knowledge.entry import Effect
from keylint.syntax import ir


def excuse_for(trail: Trail, repeats: Repeats, first: Use, second: Use, loop: Region | None) -> Excuse | None:
    return next((excuse for excuse, applies in _tests(trail, repeats, first, second, loop) if applies), None)


def _tests(
    trail: Trail, repeats: Repeats, first: Use, second: Use, loop: Region | None
) -> Iterator[tuple[Excuse, bool]]:
    yield Excuse.ONLY_REPORTED, first.in_dict or second.in_dict
    yield Excuse.ROWS_ALIGNED, _aligns_rows(first, second, loop)
    yield Excuse.SEVERAL_LOADERS, _seeds_loaders(first, second)
    yield Excuse.SAME_LOSS, _is_same_loss(first, second, loop)
    if loop:
        yield Excuse.TIMED, _is_timed(trail, first, second)
        yield Excuse.MODELS_COMPARED, _compares_variables(trail, first, second)
        yield Excuse.EVALUATED, _is_evaluation(trail, first, second)
    if not loop or first.call.node is not second.call.node:
        yield Excuse.TARGET_NETWORK, _is_target_network(first, second)
        yield Excuse.EPISODE_REPLAYED, _replays_episode(first, second)
        yield Excuse.DRY_RUN, _is_dry_run(first, second)
        yield Excuse.RECOMPUTED, _is_recomputed(trail, first, second)
        yield Excuse.OTHER_SUBKEYS, _takes_other_subkeys(trail, first, second)
    draws = repeats.between(first, second)
    if not draws and first.call.node is not second.call.node:
        yield Excuse.OBSERVED, _only_observes(trail, repeats, first, second)
    if draws and not loop:
        yield Excuse.CONTRASTED, _is_contrasted(trail, *draws)
        yield Excuse.UNDONE, _is_undone(*draws)


def _is_target_network(first: Use, second: Use) -> bool:
    """Two `.init` calls on one model, or on two of one class."""
    if not all(use.initialises and use.action is Action.CONVENTION for use in (first, second)):
        return False
    one, other = (use.receiver and (use.receiver.type.cls or use.receiver) for use in (first, second))
    return are_equal(one, other)


def _replays_episode(first: Use, second: Use) -> bool:
    """Two `.reset` calls on one environment, with the same arguments, to get the same start again."""
    calls = parting_calls(first, second)
    if calls is None or not all(isinstance(c.node, ir.Call) and ir.last_name(c.node) == "reset" for c in calls):
        return False
    return are_equal(calls[0].callee, calls[1].callee) and not changed_arguments(*calls)


def _aligns_rows(first: Use, second: Use, loop: Region | None) -> bool:
    """Two arrays, such as inputs and labels, shuffled or subsampled in the same way."""
    if not all(use.entry and use.entry.keeps_order for use in (first, second)) or first.callee != second.callee:
        return False
    one, other = (use.call.arguments.values() for use in (first, second))
    if len(one) != len(other) or len(one) < (3 if first.callee == "choice" else 2):
        return False
    if any(array.number is not None or isinstance(array, Range) for array in (one[1], other[1])):
        return False
    if loop and first.call.node is second.call.node and not _steps_through_list(loop, one[1], other[1]):
        return False
    return not are_equal(one[1], other[1]) and all(map(are_equal, one[2:], other[2:]))


def _steps_through_list(loop: Region, *arrays: Value) -> bool:
    """Whether the loop makes one collection of another. A loop over batches is a statement, or is traced."""
    return isinstance(loop.body, ir.Comprehension) and not any(isinstance(array, Computed) for array in arrays)


def _seeds_loaders(first: Use, second: Use) -> bool:
    """The key is only ever the `seed=` of unseen functions that are no samplers, and those get other data."""
    known = [use for use in (first, second) if use.is_known]
    if not known or not all(map(_is_seed_argument, known)) or any(_is_in_loss(use) for use in known):
        return False
    calls = parting_calls(first, second)
    return calls is not None and any(not value.is_key for value in changed_arguments(*calls))


def _is_in_loss(use: Use) -> bool:
    return any(map(_gradient_of, use.call.chain()))


def _is_seed_argument(use: Use) -> bool:
    is_sampler = use.action is not Action.CONVENTION or use.callee in DRAWING_METHODS or use.dropout or use.initialises
    return not is_sampler and use.key is use.call.arguments.get(None, SEED_KEYWORD)


def _gradient_of(call: Call) -> Transformed | None:
    callee = call.callee
    return callee if isinstance(callee, Transformed) and callee.entry.effect is Effect.GRAD else None


def _is_same_loss(first: Use, second: Use, loop: Region | None) -> bool:
    """Gradients of several outputs of one function, or at a second point that the first gradient led to."""
    calls = calls_of_one_function(first, second)
    if calls is None or not all(gradients := list(map(_gradient_of, calls))):
        return False
    changed = changed_arguments(*calls)
    if loop:
        made_in = (each for gradient in filter(None, gradients) for each in gradient.call.iterations)
        return not changed and any(each.region is not loop and each not in second.iterations for each in made_in)
    closures = set(map(underlying, gradients))
    return len(closures) == 1 and changed == calls[1].arguments.values()[:1] and bool(taint_of(*changed) & first.bit)


def _is_evaluation(trail: Trail, first: Use, second: Use) -> bool:
    """Each iteration runs one function on the same data and newly trained parameters, and only reads the result."""
    calls = calls_of_one_function(first, second)
    changed = changed_arguments(*calls) if calls else []
    if len(changed) != 1 or second.dropout or first.bit & (taint_of(*changed) | trail.fates.differentiated):
        return False
    return bool(taint_of(*changed) & GRADIENT_BIT)


def _only_observes(trail: Trail, repeats: Repeats, first: Use, second: Use) -> bool:
    """A callee is handed a whole training state and evaluates with its key, with which the training goes on."""
    calls = parting_calls(first, second)
    if calls is None or calls[0] is first.call or not is_handed_state(calls[0], first.key):
        return False
    bits = reduce(or_, (end.bit for end in repeats.ends(first)), first.bit)
    is_trained = any(end.bit & trail.fates.differentiated for end in repeats.ends(second))
    return is_trained and not bits & (trail.fates.differentiated | taint_of(*calls[1].arguments.values()))


def _is_contrasted(trail: Trail, first: Use, second: Use) -> bool:
    """One function gets two inputs, and the difference or product of its results is what the program goes on with."""
    calls = calls_of_one_function(first, second)
    if calls is None or first.dropout or first.initialises or not _draw_alike(first, second):
        return False
    inputs = [value for value in changed_arguments(*calls) if not value.is_key]
    if taint_of(*inputs) & first.bit:
        return False  # one call feeds the other
    if all(value.fixed or isinstance(value, Record) or trail.is_only_probed(value) for value in inputs):
        return False
    return any(each.operator != "/" for each in _contrasts(trail, first, second))


def _is_undone(first: Use, second: Use) -> bool:
    """One function multiplies by a draw or adds it, and another divides its result by the same draw or subtracts it."""
    calls = parting_calls(first, second)
    if calls is None or calls[1] is second.call or not taint_of(*calls[1].arguments.values()) & first.bit:
        return False
    return first.callee == second.callee and first.operator + second.operator in ("*/", "/*", "+-", "-+")


def _draw_alike(first: Use, second: Use) -> bool:
    """Whether two draws have the same arguments, but for shapes that are read off the inputs."""
    changed = (value for value in changed_arguments(first.call, second.call) if not value.is_key)
    return all(any(field_name(ancestor) == "shape" for ancestor in lineage(value)) for value in _parts(changed))


def _parts(values: Iterable[Value]) -> Iterator[Value]:
    return (part for part in within(*values) if not isinstance(part, Record) and not part.fixed)


def _contrasts(trail: Trail, first: Use, second: Use) -> Iterator[Contrast]:
    both = first.bit | second.bit
    for each in trail.fates.contrasts:
        if {each.left & both, each.right & both} == {first.bit, second.bit} and each.bit & trail.fates.kept:
            yield each


def _is_dry_run(first: Use, second: Use) -> bool:
    """A constant key, never split, that drives an environment or a model once to learn its shapes."""
    if not isinstance(first.key, Seed) or not first.key.fixed or first.dropout or second.dropout:
        return False
    uncertain = all(use.action in (Action.CONVENTION, Action.ASSUMED) for use in (first, second))
    starts = first.initialises or "reset" in words(first.callee) or {"reset", "step"} & set(words(second.callee))
    return uncertain and bool(starts) and not (first.initialises and second.initialises)


def _is_recomputed(trail: Trail, first: Use, second: Use) -> bool:
    """One function run again on the same arguments: as a warm-up, or under a transform such as `grad`."""
    if (calls := calls_of_one_function(first, second)) is None or changed_arguments(*calls):
        return False
    one, other = calls
    return (one.node in trail.discarded) != (other.node in trail.discarded) or one.transformed != other.transformed


def _is_timed(trail: Trail, first: Use, second: Use) -> bool:
    """A benchmark: a loop repeats one call unchanged, and waits for a result that it does nothing with."""
    calls = parting_calls(first, second)
    if calls is None or calls[0].node is not calls[1].node or changed_arguments(*calls):
        return False
    made = (use.bit for use in trail.uses if use.iterations[: len(calls[0].iterations)] == calls[0].iterations)
    bits = sum(set(made))
    awaited, observed = bits & trail.fates.awaited, trail.fates.observed
    return bool(awaited) and not (first.bit | awaited) & observed


def is_variables(trail: Trail, value: Value) -> bool:
    """Whether the value goes first to an `apply`, alone or as an entry of a dict."""
    return any(value in lineage(inner) for applied, _ in trail.variables for inner in within(applied, depth=1))


def _compares_variables(trail: Trail, first: Use, second: Use) -> bool:
    """Only a model's variables change between the iterations, and not by training."""
    calls = calls_of_one_function(first, second)
    changed = changed_arguments(*calls) if calls else []
    trained = taint_of(*changed) & first.bit
    return bool(changed) and not trained and not second.dropout and all(is_variables(trail, v) for v in changed)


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
