"""Ways in which the lanes of a transform share a key on purpose, each told by the flow of values."""

from collections.abc import Iterator

from keylint.facts import Excuse
from keylint.flow.domain.stack import Region
from keylint.flow.domain.structure import lineage, within
from keylint.flow.domain.trail import Folded, Trail, Use
from keylint.flow.domain.values import Record, Split, Value, is_none
from keylint.flow.faults.excuses import is_variables


def excuse_for_lanes(trail: Trail, use: Use, lanes: Region) -> Excuse | None:
    return next((excuse for excuse, applies in _tests(trail, use, lanes) if applies), None)


def _tests(trail: Trail, use: Use, lanes: Region) -> Iterator[tuple[Excuse, bool]]:
    mapped = [value for value in lanes.inputs if value.taint & lanes.bit]
    yield Excuse.MODELS_COMPARED, len(mapped) == 1 and not use.dropout and is_variables(trail, mapped[0])
    yield Excuse.REPLICATED, _is_replicated(lanes)
    folds = [each for each in trail.of(Folded) if each.key.data.taint & lanes.bit]
    ancestors = lineage(use.key)
    optional = (each for each in folds if each.key.parent in ancestors)
    yield Excuse.OPTIONAL_FOLD, any(not trail.can_happen(each.at.guard, use.guard) for each in optional)
    yield Excuse.SIBLING_FOLDED, not use.dropout and any(_are_siblings(ancestors, each.key, lanes) for each in folds)


def _is_replicated(lanes: Region) -> bool:
    """Whether the transform is told that no part of its result has an axis of lanes."""
    layout = lanes.transform and lanes.transform.options.get(None, "out_specs", "out_axes")
    return layout is not None and all(is_none(v) or (isinstance(v, Record) and v.exact) for v in within(layout))


def _are_siblings(ancestors: list[Value], folded: Value, lanes: Region) -> bool:
    """Whether the two keys come from one split that every lane makes, and part there."""
    fork = next((ancestor for ancestor in lineage(folded) if ancestor in ancestors), None)
    split = fork if isinstance(fork, Split) else fork and fork.parent
    return isinstance(split, Split) and any(each.region is lanes for each in split.use.iterations)
