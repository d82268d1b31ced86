"""The line that keeps a key from changing, where a loop that repeats it was plainly meant to change it."""

from keylint.facts import Cause
from keylint.flow.domain.stack import Region, RegionKind
from keylint.flow.domain.structure import lineage, within
from keylint.flow.domain.trail import Use
from keylint.flow.domain.values import Fold
from keylint.flow.faults.blame import argument_span


def cause_of(first: Use, second: Use, loop: Region) -> Cause | None:
    frames = [call.frame for call in first.call.chain()]
    closure, body = frames[0].function, loop.body
    if closure and body and frames[0].module is loop.frame.module and body.start <= closure.start < body.end:
        return Cause("bound late", frames[0].span(closure))
    for fold in (each for each in lineage(second.key) if isinstance(each, Fold) and not each.data.fixed):
        if any(each.region is loop for each in fold.call.iterations):
            return Cause("same data", argument_span(fold.call, fold.data) or fold.call.span)
    callees = (frame for frame in frames[loop.depth + 1 :] if loop.kind is RegionKind.PYTHON_LOOP)
    for frame in callees:
        for _, value, node in frame.returns if second.key is first.key else ():
            if first.key in within(value) and first.key in frame.parameters.values():
                return Cause("returned", frame.span(node))
    return None
