"""Whether two keys differ in truth, or only because something was stood in for."""

import re
from collections.abc import Iterable

from keylint_runtime.executor.events import repeats
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.values import Batch, KeyValue, StandIn, ancestry
from keylint_runtime.judges.evidence import Evidence
from keylint_runtime.judges.formulas import terms
from keylint_runtime.judges.primary import ran_together
from keylint_runtime.judges.uses import Use

_INDEX = re.compile(r"\[-?\d+\]")


def doubt_about(run: Run, first: Use, second: Use) -> Evidence | None:
    """The elements of one argument are taken to differ, as are the arguments of two calls."""
    if mark := min(first.key.marks | second.key.marks, default=None):
        return Evidence(doubt=f"`{mark.callee}`, which was not run, may change what a key is made from")
    unknowns = _unknowns(first.key, second.key)
    made_from = (term for pair in unknowns for side in pair for value in side for term in terms(value))
    if guess := next((term for term in made_from if isinstance(term, StandIn) and term.guessed), None):
        return Evidence(doubt=f"a key comes from `{guess.name}`, which is not computed")
    if not unknowns or "escape" in (first.event.kind, second.event.kind):
        return None
    step = repeats(first.event.path, second.event.path)
    are_two_calls = step is not None and step.kind in ("call", "traced call")
    names = [[{_INDEX.sub("", value.name) for value in side} for side in pair] for pair in unknowns]
    if (are_two_calls or any(one == other for one, other in names)) and ran_together(run):
        return None
    listed = " and ".join(f"`{name}`" for name in sorted(names[0][0] | names[0][1])[:2])
    return Evidence(caller_doubt=f"whether the keys are equal depends on {listed}, which no caller here decides")


def later_pass(run: Run, pairs: list[tuple[Use, Use]]) -> Evidence | None:
    """A loop that was cut short may count on to the index that a use outside it has, in a split or a fold."""
    # Of an array that is handed on, too, only the first keys are seen.
    handed = dict.fromkeys(use.event for pair in pairs for use in pair if use.event.kind == "handoff")
    arrays = [([event], value.length) for event in handed for value in event.values if isinstance(value, Batch)]
    for events, length in (*run.cuts, *arrays):
        inside = set(events)
        apart = [pair for pair in pairs if (pair[0].event in inside) != (pair[1].event in inside)]
        involved = dict.fromkeys(use for pair in apart for use in pair)
        counted = _indices(use for use in involved if use.event in inside)
        for parent, others in _indices(use for use in involved if use.event not in inside).items():
            if len(seen := counted.get(parent, [])) > 1:
                stride = seen[1] - seen[0]
                reach = range(seen[0], seen[0] + stride * (length or 2**32), stride)
                if any(index in reach and index not in seen for index in others):
                    return Evidence(
                        doubt="only the first keys of a loop or an array were compared, and later ones may meet"
                    )
    return None


def _indices(found: Iterable[Use]) -> dict[KeyValue, list[int]]:
    """For each ancestor of the uses' keys, the indices by which they come from it, in order."""
    indices: dict[KeyValue, list[int]] = {}
    for link in dict.fromkeys(link for use in found for link in ancestry(use.key)):
        if link.parent and link.index is not None and link.index not in indices.get(link.parent, ()):
            indices.setdefault(link.parent, []).append(link.index)
    return indices


def _unknowns(first: KeyValue, second: KeyValue) -> list[tuple[list[StandIn], list[StandIn]]]:
    """What the two keys were made from at each step where they part. It is empty if they differ for certain."""
    if first.root != second.root:
        return [([first.root] if first.root else [], [second.root] if second.root else [])]
    found: list[tuple[list[StandIn], list[StandIn]]] = []
    for one, other in zip(ancestry(first), ancestry(second), strict=False):
        if one == other:
            return found
        if one.recipe != other.recipe or (one.parent is None) != (other.parent is None):
            sides = _sources(one), _sources(other)
            # A split is no fold, and one counter at two offsets has two values.
            if _operation(one) != _operation(other) or sides[0] == sides[1]:
                return []
            found.append(sides)
    return found


def _operation(key: KeyValue) -> str:
    return key.recipe.partition("(")[0].replace("PRNGKey", "key")


def _sources(key: KeyValue) -> list[StandIn]:
    return [term for term in terms(key.data) if isinstance(term, StandIn) and not term.formula and term.number is None]
