"""Find pairs of uses that get equal keys on one feasible path."""

from collections.abc import Hashable, Iterator
from typing import Literal

from keylint.facts import DuplicateKey, Fact, Repeat, Reuse
from keylint.flow import derivations
from keylint.flow.conditions import truth
from keylint.flow.guards import Guard
from keylint.flow.intent import is_deliberate
from keylint.flow.places import enclosure, locate, occurrences, site_tokens, use_site
from keylint.flow.state import Run
from keylint.flow.subkeys import Subkeys
from keylint.flow.trail import Action, Region, RegionKind, Site, Use
from keylint.flow.values import Fold, Seed, Value, lineage, within

MAX_PARTNERS = 16


def find_collisions(run: Run, uses: list[Use], subkeys: Subkeys) -> Iterator[Fact]:
    equals: dict[tuple[int, int], list[Use]] = {}
    siblings: dict[tuple[int, int], list[Use]] = {}
    for use in uses:
        partners = equals.setdefault((use.world, use.key.identity), [])
        # A use that repeats itself in a loop says more than its neighbour does.
        nearest = sorted(_nearest(partners), key=lambda partner: not (use.passes and _is_same_call(partner, use)))
        facts = (_judge(run, partner, use, subkeys) for partner in nearest if _can_meet(run, partner, use))
        if fact := _strongest(facts):
            yield fact
        partners.append(use)
        if (parent := derivations.derived_from(use.key)) is not None:
            partners = siblings.setdefault((use.world, parent.identity), [])
            if not fact and (fact := _strongest(_overlap(run, partner, use) for partner in _nearest(partners))):
                yield fact
            partners.append(use)


def _nearest(partners: list[Use]) -> list[Use]:
    return partners[: -MAX_PARTNERS - 1 : -1]


def _is_same_call(first: Use, second: Use) -> bool:
    return site_tokens(first.site.chain()) == site_tokens(second.site.chain())


def _strongest(facts: Iterator[Reuse | DuplicateKey | None]) -> Fact | None:
    """The first that is evident, or else the first."""
    weaker = None
    for fact in facts:
        if fact and fact.evident:
            return fact
        weaker = weaker or fact
    return weaker


def _kept(run: Run, use: Use) -> Guard:
    kept = run.guards.without(use.guard, use.overwritten)
    for condition, outcome in use.masks:
        holds = truth(run, condition) if outcome else run.guards.negate(truth(run, condition))
        # Masks that contradict each other show that the result goes two ways, not that it is dropped.
        kept = holds and (run.guards.both(kept, holds) or kept)
    return kept


def _can_meet(run: Run, first: Use, second: Use) -> bool:
    guards = run.guards
    path = guards.both(first.guard, second.guard)
    if path and (first.masks or second.masks or first.overwritten) and not _loop_between(first, second):
        path = guards.both(_kept(run, first), _kept(run, second))
    if path and first.key is not second.key and any(derivations.is_sampled(use.key) for use in (first, second)):
        path = guards.both(path, run.sampled)
    return run.survives(path)


def _loop_between(first: Use, second: Use) -> Region | None:
    """The outermost loop of which the two are in different passes."""
    for one, other in zip(first.passes, second.passes, strict=False):
        if one.region is not other.region:
            return None
        if one.number != other.number:
            return one.region
    return None


def _overlap(run: Run, first: Use, second: Use) -> DuplicateKey | None:
    """Two children of one key whose indices meet in a pass or lane that was not run."""
    keys = (first.key, second.key)
    makers = [derivations.maker(key) for key in keys]
    if not any(isinstance(key, Fold) for key in keys) or not makers[0] or not makers[1]:
        return None
    if makers[0].node is makers[1].node or first.key.generator == "unsafe_rbg":
        return None
    one, other = map(derivations.indices_reached, keys)
    both_swept = len(one) > 1 and len(other) > 1 and all(isinstance(key, Fold) for key in keys)
    if both_swept or max(one.start, other.start) >= min(one.stop, other.stop):
        return None
    # A use under a condition on its counter may well skip the index that the other has.
    if first.guard != second.guard or not _can_meet(run, first, second):
        return None
    return _duplicate(run, first, second, keys, surely=False)


def _judge(run: Run, first: Use, second: Use, subkeys: Subkeys) -> Reuse | DuplicateKey | None:
    loop = _loop_between(first, second)
    if fork := derivations.fork(first.key, second.key):
        one, other = map(derivations.maker, fork)
        from_splits = not any(isinstance(step, Seed | Fold) for step in fork)
        if from_splits and one is not other:
            return None  # the two splits are the fault
        if loop and _is_reseeded(first, second, loop):
            return _reuse(run, first, second, loop, subkeys)
        if isinstance(fork[0], Seed) or from_splits or one is None or other is None or one.node is not other.node:
            return _duplicate(run, first, second, fork, surely=True)
    if not run.trail.stateful.isdisjoint(lineage(second.key)):
        return None
    if loop and first.action is second.action is Action.SPLIT and subkeys.are_refolded(second):
        return None
    if loop and (loop.kind is RegionKind.LEAVES or loop.over_leaves) and second.entry and second.entry.keeps_order:
        return None
    return _reuse(run, first, second, loop, subkeys)


def _is_reseeded(first: Use, second: Use, loop: Region) -> bool:
    """Each pass makes its key from one unchanging seed and draws from it. A constant seed has a rule of its own."""
    key = second.key
    if not isinstance(key, Seed) or key.fixed or key.defaulting or first.site.node is not second.site.node:
        return False
    lexical = loop.is_traced or loop.frame.function is key.site.frame.function
    return lexical and second.action is Action.DRAW and not second.initialises


def _sites(run: Run, first: Use, second: Use) -> tuple[Site, Site] | None:
    """The calls at which to show the two uses."""
    one, other = first.site.chain(), second.site.chain()
    level = next((i for i, (a, b) in enumerate(zip(one, other, strict=False)) if a is not b), min(len(one), len(other)))
    # Where a caller hands one key in twice, the fault is the caller's and the callee is innocent.
    for shared in other[:level] if first.site is not second.site else ():
        if shared.frame.module is run.module and len(occurrences(shared, second.key)) > 1:
            return shared, shared
    loop = _loop_between(first, second)
    in_body = loop is not None and loop.kind is RegionKind.LAX_LOOP
    earlier, later = (locate(run, use, level, past_partial=in_body) for use in (first, second))
    if earlier is None or later is None:
        return None
    elsewhere = all(use.site.frame.module is not run.module for use in (first, second))
    if elsewhere and not loop and later.node is not earlier.node and not occurrences(later, second.key):
        return None  # an object of another module kept a key that it had used, which is reported there
    if level < min(len(one), len(other)) and other[level].frame.module is run.module and not in_body:
        two_calls = one[level].node is not other[level].node
        # A method that reuses its own object's key is at fault itself, however often it is called.
        own_key = later.node is earlier.node and later.frame.owner is not None and not later.frame.in_root
        own_key = own_key and not occurrences(other[level], second.key)
        outside = other[level].frame.in_root and not later.frame.in_root
        if not own_key and ((two_calls and later.node is earlier.node) or outside):
            return one[level], other[level]
    return earlier, later


def _reuse(run: Run, first: Use, second: Use, loop: Region | None, subkeys: Subkeys) -> Reuse | None:
    sites = _sites(run, first, second)
    if sites is None:
        return None
    earlier, later = use_site(first, sites[0]), use_site(second, sites[1])
    calls = [site_tokens(use.site.chain()) for use in (first, second)]
    claims: set[Hashable] = {*calls[0], *calls[1]}
    needs: set[Hashable] = {("frozen", call) for call in calls[0] | calls[1]}
    repeat, carried = Repeat.PYTHON_LOOP if loop else Repeat.SEQUENCE, None
    if loop and loop.kind is RegionKind.LAX_LOOP:
        repeat = Repeat.LAX_LOOP
        if len(loop.carries) > 1 and _is_carried(second.key, loop.carries[1]):
            earlier, later, carried = later, earlier, loop.returned
            claims.add(("carried", first.site.node, sites[0].node))
    if not loop:
        # The used key that a faulty loop body carries also comes out of the loop.
        needs |= {("carried", first.site.node, call) for call in calls[0]}
    is_key = first.key.is_key or second.key.is_key
    harmless = not loop and subkeys.share_no_subkey(first, second)
    dropped = sites[0] is first.site and first.action is Action.SPLIT
    return Reuse(
        span=later.span,
        claims=frozenset(claims),
        needs=frozenset(needs),
        repeat=repeat,
        use=later,
        other=None if earlier == later and first.site.node is second.site.node else earlier,
        enclosure=enclosure(loop) if loop else None,
        carried=carried,
        evident=is_key
        and (first.is_known or second.is_known)
        and not harmless
        and not is_deliberate(first, second, loop),
        spare=subkeys.spare(second.key, sites[1].frame),
        dropped=subkeys.dropped_successor(first, sites[1]) if dropped else None,
    )


def _is_carried(key: Value, carry: Value) -> bool:
    return not set(within(carry)).isdisjoint(lineage(key))


def _duplicate(run: Run, first: Use, second: Use, fork: tuple[Value, Value], *, surely: bool) -> DuplicateKey | None:
    makers = [maker for step in fork if (maker := derivations.maker(step))]
    sites = _sites(run, first, second)
    if sites is None or len(makers) < 2:
        return None
    direct = all(use.action in (Action.DRAW, Action.SPLIT) for use in (first, second))
    cause: Literal["same data", "split and fold", "past the end", "same seed"]
    if isinstance(fork[0], Seed):
        functions = {site.frame.function for site in (*makers, first.site, second.site)}
        straight = fork == (first.key, second.key) and len(functions) == 1 and None not in functions
        if not straight or not direct or makers[0].node is makers[1].node or makers[0] is first.site:
            return None
        cause = "same seed"
    elif all(isinstance(step, Fold) for step in fork):
        cause = "same data"
    else:
        cause = "split and fold" if any(isinstance(step, Fold) for step in fork) else "past the end"
    later = use_site(second, sites[1])
    token = frozenset({frozenset(maker.node for maker in makers)})
    return DuplicateKey(
        span=later.span,
        claims=token | site_tokens([*first.site.chain(), *second.site.chain()]),
        needs=token,
        cause=cause,
        use=later,
        other=use_site(first, sites[0]),
        made=tuple(dict.fromkeys(maker.frame.span(maker.node) for maker in makers)),
        evident=(first.is_known or second.is_known or cause == "split and fold")
        and not is_deliberate(first, second, None),
        certain=direct and surely,
    )
