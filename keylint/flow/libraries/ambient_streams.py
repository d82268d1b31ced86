"""The streams of linen and Haiku, which `init` and `apply` set up and no value stands for."""

from keylint.flow.domain.run import Run
from keylint.flow.domain.stack import Region, RegionKind
from keylint.flow.domain.streams import Captured
from keylint.flow.domain.trail import Taken
from keylint.flow.domain.values import Constant, StreamKey


def next_key(run: Run) -> StreamKey:
    """Its count is Python state, so a transform that the model itself makes gives every lane or step the same key."""
    before = run.ambient.stream.varying if run.ambient.stream else 0
    inside = [each.region for each in run.iterations if each.region.bit & ~before]
    key = StreamKey(run.varying)
    if lanes := next(filter(_shares, inside), None):
        run.note(Captured(run.now(), lanes, key))
    if inside:
        run.note(Taken(run.now(), None, key))
    return key


def _shares(region: Region) -> bool:
    if region.kind is not RegionKind.LANES or region.name != "vmap" or region.transform is None:
        return False
    splits = region.transform.options.get(*region.transform.entry.at("split_rng"))
    return not region.threads_state or (isinstance(splits, Constant) and splits.value is False)
