"""Group facts by their cause, so that each fault is reported once, and find the line that keeps a key from changing."""

from dataclasses import replace

from keylint.facts import CapturedKey, Cause, ConstantKey, Escape, Fact, Failure, Repeat, Reuse, Sharing, Span, StuckKey
from keylint.flow.domain.stack import Region, RegionKind
from keylint.flow.domain.structure import lineage, within
from keylint.flow.domain.trail import Use
from keylint.flow.domain.values import Fold, Record
from keylint.flow.faults.blame import argument_span
from keylint.flow.faults.culprits import keepers_of
from keylint.flow.faults.derivations import fork
from keylint.syntax import ir

_ORDER = [f"KEY{n}" for n in (106, 202, 204, 104, 105, 203, 201, 107, 102, 103, 101, 108, 109, 302, 301, 901, 307, 305)]
"""The rules that can fit one fault, from the one that says most. The others are reported beside any of these."""
_SEVERITIES = ("note", "warning", "error")


def one_per_fault(found: list[Fact]) -> list[Fact]:
    """Of the facts about one fault, the one whose rule says most. The worst of them sets its grade."""
    stuck = {fact.span for fact in found if isinstance(fact, StuckKey)}
    kept: list[Fact] = []
    at: dict[Span | ir.Node, list[int]] = {}
    for fact in sorted(found, key=lambda fact: _precedence(fact, stuck)):
        places: list[Span | ir.Node] = [
            *([fact.span] if fact.code in _ORDER else []),
            *fact.fault.site,
            *fact.fault.calls,
        ]
        near = sorted({index for place in places for index in at.get(place, ())})
        index = next((each for each in near if _explains(kept[each], fact)), len(kept))
        if index < len(kept):
            kept[index] = _as_bad_as(kept[index], fact)
            continue
        kept.append(fact)
        for place in places:
            at.setdefault(place, []).append(index)
    return kept


def _precedence(fact: Fact, stuck: set[Span]) -> tuple[int, int]:
    """A callee's escape comes before its caller's, and a key that never advances before the calls that show it."""
    if isinstance(fact, Reuse) and fact.repeat is Repeat.SEQUENCE and fact.other is None and fact.span in stuck:
        return len(_ORDER), 0
    rank = _ORDER.index(fact.code) if fact.code in _ORDER else 0
    depth = len(fact.fault.calls) if isinstance(fact, Escape) else 0
    return rank, depth


def _explains(cause: Fact, fact: Fact) -> bool:
    one, other = cause.fault, fact.fault
    if (cause.span == fact.span and fact.code in _ORDER) or (
        one.site and (one.failure, one.site) == (other.failure, other.site)
    ):
        return True
    if other.failure in (Failure.ESCAPE, Failure.ADVANCE) and other.site & one.calls:
        return True
    if not one.site or not one.site <= other.calls:
        return False
    if isinstance(fact, Reuse) and fact.repeat is not Repeat.LANES:
        is_after_loop = one.failure is Failure.CARRY and fact.repeat is Repeat.SEQUENCE
        return is_after_loop or one.failure in (Failure.STATE, Failure.CAPTURE)
    return one.failure is other.failure is Failure.ESCAPE


def _as_bad_as(fact: Fact, other: Fact) -> Fact:
    if not isinstance(other, Sharing) or not other.is_plain:
        return fact
    if isinstance(fact, Sharing) and fact.is_plain:
        return replace(fact, verdict=max(fact.verdict, other.verdict, key=lambda v: _SEVERITIES.index(v.severity)))
    if isinstance(fact, StuckKey | ConstantKey | CapturedKey) and other.verdict.severity == "error":
        return replace(fact, certain=True)
    return fact


def cause_of(first: Use, second: Use, loop: Region) -> Cause | None:
    frames = [call.frame for call in first.call.chain()]
    closure, body = frames[0].function, loop.body
    if closure and body and frames[0].module is loop.frame.module and body.start <= closure.start < body.end:
        return Cause("bound late", frames[0].span(closure))
    folds = (each for each in lineage(second.key) if isinstance(each, Fold))
    for fold in (fold for fold in folds if any(each.region is loop for each in fold.call.iterations)):
        if cause := _hands_count_back(fold, loop):
            return cause
        if not fold.data.fixed:
            return Cause("same data", argument_span(fold.call, fold.data) or fold.call.span)
    callees = (frame for frame in frames[loop.depth + 1 :] if loop.kind is RegionKind.PYTHON_LOOP)
    for frame in callees:
        for _, value, node in frame.returns if second.key is first.key else ():
            if first.key in within(value) and first.key in frame.parameters.values():
                return Cause("returned", frame.span(node))
    return None


def _hands_count_back(fold: Fold, loop: Region) -> Cause | None:
    """The `return` of a step that folds in a count from its state, and gives the state back with the same count."""
    count, data = argument_span(fold.call, fold.data), fold.data
    calls = fold.call.chain()[loop.depth :] if count and not count.text.isdigit() else []
    for frame in (call.frame for call in reversed(calls) if call.frame.function is not loop.frame.function):
        for _, result, node in frame.returns:
            copied = [each.base for each in within(result) if isinstance(each, Record) and each.base]
            if data in within(result) or data.parent in copied:
                return Cause("not counted", frame.span(node), count)
    return None


def second_naming(first: Use, second: Use) -> Cause | None:
    """The later of two calls that gave back equal folds, or objects that keep one key."""
    if keepers := keepers_of(first, second):
        return Cause("kept twice", next((use for use in keepers[1].held if use.key is second.key), second).call.span)
    one, other = fork(first.key, second.key) or (None, None)
    if not isinstance(one, Fold) or not isinstance(other, Fold):
        return None
    earlier = one.call.chain()
    call = next((each for each in other.call.chain() if each not in earlier), other.call)
    return None if call in second.call.chain() or call is other.call else Cause("named twice", call.span)
