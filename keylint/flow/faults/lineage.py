"""Explain how keys came to their uses, by reading their derivation terms backwards.

Nothing here runs during the analysis. A fact only keeps its uses, and is explained if it is reported.
"""

from collections.abc import Sequence
from typing import cast

from keylint import bounds
from keylint.facts import CapturedKey, ConstantKey, DuplicateKey, Fact, KeyUse, Reuse, Span, StuckKey
from keylint.facts.seeds import Restart
from keylint.facts.streams import DroppedStream, EqualStreams
from keylint.flow.domain.stack import Call, Frame
from keylint.flow.domain.structure import contents, whole_lineage, within
from keylint.flow.domain.trail import Folded, Trail, Use
from keylint.flow.domain.values import Choice, Member, Parameter, Split, Value
from keylint.flow.faults.blame import argument_span
from keylint.flow.faults.derivations import maker

Step = tuple[Span, str]
Way = list[Step]


def ways(fact: Fact) -> list[Way]:
    """For a repeat, the way to each of its draws from where their keys were one."""
    if isinstance(fact, EqualStreams) and fact.draws:
        pairs = ((fact.other or fact.span, fact.draws[0]), (fact.span, fact.draws[-1]))
        return [[_written(start), _written(draw)] for start, draw in pairs]
    if isinstance(fact, DroppedStream):
        return [[_written(span) for span in (fact.call, fact.repeater.span, fact.draw)]] * 2
    uses = [cast(Use, use.record) for use in _repeating(fact)]
    if not uses:
        return []
    first, second = (_derivations(use.key) for use in uses)
    # What lies above the last key that both come from explains nothing. A use that repeats itself needs it all.
    common = sum(one is other for one, other in zip(first, second, strict=False)) if uses[0] is not uses[1] else 1
    outside = set(uses[0].call.chain()) & set(uses[1].call.chain()) if uses[0] is not uses[1] else set()
    return [
        _way(keys[max(common - 1, 0) :], use.call, outside) for keys, use in zip((first, second), uses, strict=True)
    ]


def key_history(trail: Trail) -> list[tuple[str, Way]]:
    """Under their headings, the steps that made the watched key and the calls that it goes to."""
    options = (each for value in trail.watched for each in (contents(value) if type(value) is Choice else [value]))
    origins: list[Way] = []
    uses: Way = []
    for key in list(dict.fromkeys(each for each in options if each.may_be_key))[: bounds.EXPLAINED_STEPS.limit]:
        calls = [use.call for use in trail.uses if _is_or_holds(key, use.key) and not use.void]
        calls += (event.key.call for event in trail.of(Folded) if _is_or_holds(key, event.key.parent))
        handed = (next((e for e in call.chain() if key in within(*e.arguments.values())), call) for call in calls)
        uses += (_written(call.span) for call in handed)
        origin = _way(_derivations(key), None, set()) or (_source(key, calls[0]) if calls else [])
        # A later iteration only adds steps to what an earlier one showed.
        if origin and not any(origin[-1] == other[-1] for other in origins):
            origins.append(origin)
    if not origins and not uses:
        return []
    used = "It is used by:" if uses else "It is not used here.", _shortened([*dict.fromkeys(uses)])
    return [*(("Or from:" if index else "This key comes from:", way) for index, way in enumerate(origins)), used]


def _is_or_holds(key: Value, used: Value) -> bool:
    """An array of keys is used where its members are."""
    return used.identity == key.identity or (isinstance(key, Split) and maker(used) is maker(key))


def _repeating(fact: Fact) -> Sequence[KeyUse]:
    if isinstance(fact, Reuse | DuplicateKey):
        return fact.draws or (fact.other or fact.use, fact.use)
    return (fact.use, fact.use) if isinstance(fact, StuckKey | CapturedKey | ConstantKey | Restart) else ()


def _derivations(key: Value) -> list[Value]:
    """The key's root, and each key that was derived on the way down from it. A subkey stands for its split."""
    keys: list[Value] = []
    for each in whole_lineage(key):
        if not (keys and maker(keys[-1]) is maker(each)):
            keys.append(each)
    return [each for each in reversed(keys) if maker(each) or each is keys[-1]]


def _way(keys: list[Value], end: Call | None, entered: set[Call]) -> Way:
    """The steps that make each of the keys, and then the call. Before each come the calls that lead down to it."""
    events = [(call, _index(key)) for key in keys if (call := maker(key))] + ([(end, "")] if end else [])
    steps = [] if maker(keys[0]) or not events else _source(keys[0], events[0][0])
    for call, index in events:
        chain = call.chain()
        leading = [each for each in chain[:-1] if each not in entered] if steps else []
        steps += (_written(each.span) for each in leading[:1])
        steps.append(_written(call.span, index))
        entered = entered.union(chain)
    return _shortened(list(dict.fromkeys(steps)))


def _source(key: Value, first: Call) -> Way:
    """Where a key that was not made in sight comes in: as a parameter, or else where it is first handed to a call."""
    for call in first.chain():
        frame: Frame | None = call.frame
        while frame and type(key) is Parameter:
            if frame.function and key.source in frame.function.parameters:
                return [(frame.span(key.source), f"{key.source.name}, given to {frame.function.name}")]
            frame = frame.parent
    spans = (argument_span(call, key) for call in reversed(first.chain()))
    return [_written(span) for span in spans if span][:1]


def _index(key: Value) -> str:
    if type(key) is not Member or not isinstance(key.parent, Split):
        return ""
    return f"[{key.step.number if key.step.fixed else key.step.name or 'i'}]"


def _written(span: Span, suffix: str = "") -> Step:
    prefix = "jax.random." if span.text.startswith("jax.random.") else ""
    return span, Span(span.module, span.start + len(prefix), span.end).quote + suffix


def _shortened(steps: Way) -> Way:
    """The middle of a long chain is the same step over and over."""
    half = bounds.EXPLAINED_STEPS.limit // 2
    if len(steps) <= 2 * half:
        return steps
    span, words = steps[half - 1]
    return [*steps[: half - 1], (span, f"{words}, and {len(steps) - 2 * half} more steps"), *steps[-half:]]
