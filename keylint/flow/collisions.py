"""Find pairs of uses that get equal keys on one feasible path."""

from collections.abc import Iterator

from keylint.flow import sequences
from keylint.flow.conditions import truth
from keylint.flow.facts import DroppedSuccessor, DuplicateKey, Fact, Repeat, Reuse, Spot
from keylint.flow.guards import Guard
from keylint.flow.places import enclosure, locate, occurrences, site_tokens, use_site
from keylint.flow.state import Frame, Run
from keylint.flow.trail import Action, Region, RegionKind, Site, Use
from keylint.flow.values import Fold, Member, Seed, Split, Value, lineage, within
from keylint.syntax import ir

MAX_PARTNERS = 16


def find_collisions(run: Run, uses: list[Use]) -> Iterator[Fact]:
    earlier: dict[tuple[int, int], list[Use]] = {}
    children = _Children(uses)
    for use in uses:
        partners = earlier.setdefault((use.world, use.key.identity), [])
        # The nearest partner comes first, and one that makes the fault evident before one that does not.
        weaker: Fact | None = None
        for partner in partners[: -MAX_PARTNERS - 1 : -1]:
            if _can_meet(run, partner, use) and (fact := _judge(run, partner, use, children)):
                if getattr(fact, "evident", True):
                    weaker = fact
                    break
                weaker = weaker or fact
        if weaker:
            yield weaker
        partners.append(use)


class _Children:
    """The uses of the keys that come from each split."""

    def __init__(self, uses: list[Use]) -> None:
        self._uses = uses
        self._index: dict[Use, list[bool]] | None = None

    def are_refolded(self, split: Use) -> bool:
        """Whether every subkey has something that varies folded in before it is used, which makes it new again."""
        if self._index is None:
            self._index = {}
            for use in self._uses:
                refolded = False
                for ancestor in lineage(use.key):
                    refolded = refolded or (isinstance(ancestor, Fold) and not ancestor.data.fixed)
                    if isinstance(ancestor, Split) and (use.action is not Action.SPLIT or refolded):
                        self._index.setdefault(ancestor.use, []).append(refolded)
        return all(self._index.get(split, [False]))


def _kept(run: Run, use: Use) -> Guard:
    kept = use.guard
    for condition, outcome in use.masks:
        holds = truth(run, condition) if outcome else run.guards.negate(truth(run, condition))
        # Masks that contradict each other show that the result goes two ways, not that it is dropped.
        kept = holds and (run.guards.both(kept, holds) or kept)
    return kept


def _can_meet(run: Run, first: Use, second: Use) -> bool:
    guards = run.guards
    path = guards.both(first.guard, second.guard)
    if path and (first.masks or second.masks) and not _loop_between(first, second):
        path = guards.both(_kept(run, first), _kept(run, second))
    if path and first.key is not second.key and any(_is_counted(use.key) for use in (first, second)):
        path = guards.both(path, run.sampled)
    return bool(guards.without(path, run.raised))


def _is_counted(key: Value) -> bool:
    steps = (a.data if isinstance(a, Fold) else a.step for a in lineage(key) if isinstance(a, Fold | Member))
    return any(step.number is not None and not step.fixed for step in steps)


def _loop_between(first: Use, second: Use) -> Region | None:
    """The outermost loop of which the two are in different passes."""
    for one, other in zip(first.passes, second.passes, strict=False):
        if one.region is not other.region:
            return None
        if one.number != other.number:
            return one.region
    return None


def _derivations(key: Value) -> list[Value]:
    """The steps that made the key, from the root down. An element of a split stands for the split too."""
    return [step for step in lineage(key) if not isinstance(step, Split) or step is key][::-1]


def _fork(first: Value, second: Value) -> tuple[Value, Value] | None:
    """The first steps at which two equal keys were made separately."""
    if first is second:
        return None
    for one, other in reversed(list(zip(_derivations(first)[::-1], _derivations(second)[::-1], strict=False))):
        if one is not other and (_maker(one) is not _maker(other) or _is_past_the_end(one) != _is_past_the_end(other)):
            return one, other
    return None


def _maker(step: Value) -> Site | None:
    if isinstance(step, Seed | Fold):
        return step.site
    split = step if isinstance(step, Split) else step.parent
    return split.use.site if isinstance(split, Split) else None


def _is_past_the_end(step: Value) -> bool:
    if isinstance(step, Member) and isinstance(step.parent, Split) and step.step.fixed:
        size = sequences.length(step.parent)
        return size is not None and (step.step.number or 0) >= size
    return False


def _judge(run: Run, first: Use, second: Use, children: _Children) -> Fact | None:
    loop = _loop_between(first, second)
    if fork := _fork(first.key, second.key):
        makers = [_maker(step) for step in fork]
        from_splits = not any(isinstance(step, Seed | Fold) for step in fork)
        if from_splits and makers[0] is not makers[1]:
            return None  # the two splits are the fault
        if isinstance(fork[0], Seed) or from_splits or makers[0] is None or makers[1] is None:
            return _duplicate(run, first, second, fork)
        if makers[0].node is not makers[1].node:
            return _duplicate(run, first, second, fork)
    if any(ancestor in run.trail.stateful for ancestor in lineage(second.key)):
        return None
    if loop and _is_harmless_in_loop(loop, first, second, children):
        return None
    return _reuse(run, first, second, loop)


def _is_harmless_in_loop(loop: Region, first: Use, second: Use, children: _Children) -> bool:
    if first.action is Action.SPLIT and second.action is Action.SPLIT:
        return children.are_refolded(second)
    return loop.kind is RegionKind.LEAVES and second.entry is not None and second.entry.keeps_order


def _sites(run: Run, first: Use, second: Use, loop: Region | None) -> tuple[Site, Site] | None:
    """The calls at which to show the two uses."""
    one, other = first.site.chain(), second.site.chain()
    level = next((i for i, (a, b) in enumerate(zip(one, other, strict=False)) if a is not b), min(len(one), len(other)))
    # Where a caller hands one key in twice, the fault is the caller's and the callee is innocent.
    for shared in other[:level]:
        if shared.frame.module is run.module and len(occurrences(shared, second.key)) > 1:
            if first.site is not second.site or loop:
                return shared, shared
    earlier, later = locate(run, first, level), locate(run, second, level)
    if earlier is None or later is None:
        return None
    parted = level < min(len(one), len(other)) and one[level].node is not other[level].node
    if parted and other[level].frame.module is run.module and (later.node is earlier.node or not later.frame.in_root):
        return one[level], other[level]
    return earlier, later


def _is_evident(first: Use, second: Use) -> bool:
    if first.initialises and second.initialises and first.action is second.action is Action.CONVENTION:
        receivers = [use.receiver and (use.receiver.cls or use.receiver).identity for use in (first, second)]
        if receivers[0] == receivers[1] and (first.site.node is not second.site.node or not first.receiver):
            return False  # a target network
    return (first.is_known or second.is_known) and (first.key.is_key or second.key.is_key)


def _reuse(run: Run, first: Use, second: Use, loop: Region | None) -> Fact | None:
    sites = _sites(run, first, second, loop)
    if sites is None:
        return None
    earlier, later = use_site(first, sites[0]), use_site(second, sites[1])
    repeat, carried = Repeat.SEQUENCE, None
    if loop:
        repeat = Repeat.LAX_LOOP if loop.kind is RegionKind.LAX_LOOP else Repeat.PYTHON_LOOP
    if loop and repeat is Repeat.LAX_LOOP and _is_carried(loop, second.key):
        earlier, later, carried = later, earlier, loop.returned
    claims = site_tokens(first.site.chain()) | site_tokens(second.site.chain())
    return Reuse(
        spot=later.spot,
        claims=claims | ({("stale", first.site.node, sites[0].node)} if carried else set()),
        needs=frozenset()
        if loop
        else frozenset({("stale", first.site.node, n) for n in site_tokens(first.site.chain())}),
        repeat=repeat,
        use=later,
        other=None if earlier == later and first.site.node is second.site.node else earlier,
        enclosure=enclosure(loop) if loop else None,
        carried=carried,
        evident=_is_evident(first, second),
        spare=spare_subkey(run, sites[1].frame),
        dropped=_dropped_successor(run, first, sites),
    )


def _is_carried(loop: Region, key: Value) -> bool:
    inputs = {inner for value in loop.inputs for inner in within(value)}
    return not inputs.isdisjoint(lineage(key))


def spare_subkey(run: Run, frame: Frame) -> str | None:
    """A named subkey of this call that nothing reads."""
    unused = (
        name for name, owner, key in run.trail.subkeys if owner is frame and not key.reads and name.name.strip("_")
    )
    return next((name.name for name in unused if not _is_successor(run, name)), None)


def _is_successor(run: Run, name: ir.Name) -> bool:
    return any(
        target is name and key.parent and key.parent.parent and key.parent.parent.name == name.name
        for target, _, key in run.trail.subkeys
    )


def _dropped_successor(run: Run, first: Use, sites: tuple[Site, Site]) -> DroppedSuccessor | None:
    """Only for `_, subkey = split(key)` on a local variable, with the later use in the same function."""
    site = first.site
    if first.action is not Action.SPLIT or sites[0] is not site or sites[1].frame is not site.frame:
        return None
    for target, frame, key in run.trail.subkeys:
        split = key.parent
        if target.name == "_" and isinstance(split, Split) and split.use is first and split.statement and not key.reads:
            argument = next(iter(occurrences(site, first.key)), None)
            later = next(iter(occurrences(sites[1], first.key)), None)
            if isinstance(argument, ir.Name) and isinstance(later, ir.Name) and argument.name == later.name:
                rebound = any(name == argument.name for name, _ in ir.bindings([split.statement]))
                if argument.name in frame.variables and not rebound:
                    return DroppedSuccessor(frame.spot(target), argument.name)
    return None


def _duplicate(run: Run, first: Use, second: Use, fork: tuple[Value, Value]) -> Fact | None:
    makers = [maker for step in fork if (maker := _maker(step))]
    sites = _sites(run, first, second, None)
    if sites is None or len(makers) < 2:
        return None
    if isinstance(fork[0], Seed):
        frames = {site.frame.function for site in (*makers, first.site, second.site)}
        straight = fork == (first.key, second.key) and len(frames) == 1 and None not in frames
        direct = all(use.action in (Action.DRAW, Action.SPLIT) for use in (first, second))
        if not straight or not direct or makers[0].node is makers[1].node:
            return None
        cause = "same seed"
    elif all(isinstance(step, Fold) for step in fork):
        cause = "same data"
    else:
        cause = "split and fold" if any(isinstance(step, Fold) for step in fork) else "past the end"
    later = use_site(second, sites[1])
    token = frozenset({("duplicate", makers[0].node, makers[1].node)})
    made = tuple(dict.fromkeys(Spot(maker.frame.module, maker.node.start, maker.node.end) for maker in makers))
    return DuplicateKey(
        spot=later.spot,
        claims=token | site_tokens(first.site.chain()) | site_tokens(second.site.chain()),
        needs=token,
        cause=cause,  # type: ignore[arg-type]
        use=later,
        other=use_site(first, sites[0]),
        made=made,
        evident=first.is_known or second.is_known or cause == "split and fold",
        certain=all(use.action in (Action.DRAW, Action.SPLIT) for use in (first, second)),
    )
