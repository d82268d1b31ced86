"""Which cures to try for a fact, and in which order."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial

from keylint.facts import DuplicateKey, Escape, Fact, Facts, KeyUse, Proof, Repeat, Reuse, Sharing, Span, StuckKey
from keylint.facts.seeds import HostsShareKey, MixedSeed, Restart
from keylint.facts.streams import DroppedStream, EqualStreams
from keylint.rewrite.cures import folds, lanes, loops, meant, streams
from keylint.rewrite.cures.certainty import Key
from keylint.rewrite.cures.draft import Cure, Draft
from keylint.rewrite.cures.keys import advance, lend, renew_field
from keylint.rewrite.cures.sequences import in_a_row, use_spares
from keylint.rewrite.imports import Imports
from keylint.rewrite.proposal import Proposal
from keylint.rewrite.sites import Site, UnsureError, argument, by_offset, common_statement, require
from keylint.syntax import ir


def cures(fact: Fact, facts: Facts) -> Iterator[Proposal]:
    """Those that fit the code. Nothing is worked out until the first one is asked for."""
    imports = Imports(facts.module)
    with suppress(UnsureError):
        for cure in _candidates(fact, facts):
            with suppress(UnsureError):
                cure(draft := Draft(facts.project, imports))
                # The cells of a notebook are run again one at a time, so an edit to another may never take effect.
                offsets = [fact.span.start, *(change.start for change in draft.changes)]
                require(len({facts.module.source.place(at, at).cell for at in offsets}) == 1)
                yield draft.proposal()


def _candidates(fact: Fact, facts: Facts) -> Iterator[Cure]:
    for use in [fact.use] if isinstance(fact, StuckKey | Escape) else _uses(fact):
        repeat = fact.repeat if isinstance(fact, Reuse) else None
        require(not any(meant.may_be_shared(key, repeat) for key in _keys(use, facts)))
    if isinstance(fact, MixedSeed):
        yield partial(folds.fold_index, seed=fact)
    elif isinstance(fact, Restart) and (fact.cause, fact.stream) == ("resume", "splits"):
        yield partial(folds.fold_step, span=fact.span)
    elif isinstance(fact, HostsShareKey) and fact.is_argument:
        yield partial(folds.fold_process, span=fact.span)
    elif isinstance(fact, StuckKey):
        keys = (key for key in _keys(fact.use, facts) if key.text == fact.use.key)
        yield from (partial(advance, keys=[key]) for key in keys if not meant.must_stay_fixed(key))
    elif isinstance(fact, EqualStreams) and fact.cause in ("each iteration", "same seed"):
        yield partial(streams.share, equal=fact)
    elif isinstance(fact, DroppedStream) and fact.cause == "copied" and fact.repeater.span.module is facts.module:
        yield partial(streams.use_own_jit, dropped=fact)
    elif isinstance(fact, Escape):
        yield from _for_escape(fact, facts)
    elif isinstance(fact, DuplicateKey):
        yield from _for_duplicate(fact, facts)
    elif isinstance(fact, Reuse):
        yield from _for_reuse(fact, facts)


def _keys(use: KeyUse, facts: Facts) -> list[Key]:
    """Where this file writes the key on its way to the use, outermost first."""
    found = []
    for handle in (each for each in use.handles if each.span.module is facts.module):
        with suppress(UnsureError):
            site = Site.at(handle.span)
            require((site.node.start, site.node.end) == (handle.span.start, handle.span.end))
            # A dropout layer that cannot be seen takes None at inference, as those that can be seen do.
            is_optional = use.dropout and handle.proof is Proof.LIKELY
            found.append(Key(site.module, site.node, site.parent, Proof.OPTIONAL if is_optional else handle.proof))
    return found


def _shown(use: KeyUse, facts: Facts) -> Key | None:
    """The key at the place that the finding shows."""
    inside = (key for key in _keys(use, facts) if use.span.start <= key.node.start < use.span.end)
    return next(inside, None)


def _in_callees(use: KeyUse, facts: Facts) -> Iterator[Cure]:
    """A callee that hands the used key back, or leaves it in its object, is where to mend that."""
    for key in _keys(use, facts):
        yield partial(renew_field, key=key)
        later = (each for each in key.mentions(key.text) if each.node.start > key.node.end)
        is_returned = any(isinstance(each.node, ir.Return) for mention in later for each in mention.outwards())
        is_stored = isinstance(key.node, ir.Attribute) and not meant.must_stay_fixed(key)
        if is_stored or (is_returned and not meant.may_be_replayed(key)):
            yield partial(advance, keys=[key])


def _for_reuse(reuse: Reuse, facts: Facts) -> Iterator[Cure]:
    if reuse.repeat is Repeat.LANES:
        yield from _for_lanes(reuse, facts)
        return
    earlier = reuse.use if reuse.carried else reuse.other or reuse.use
    if reuse.repeater is None:
        first, second = _shown(earlier, facts), _shown(reuse.use, facts)
        require(not (first and second and meant.is_handed_back(first, second)))
        yield from _for_sequence(reuse, facts)
    elif reuse.repeater.name == "tree.map":
        call = Site.at(reuse.repeater.span).parent
        yield from (partial(lanes.map_over_leaves, key=each, tree_map=call) for each in _keys(earlier, facts) if call)
    elif reuse.repeat is Repeat.PYTHON_LOOP:
        for key in _keys(earlier, facts):
            yield from loops.in_python_loop(key, reuse.repeater, _neighbours(reuse, key, facts))
    elif shown := _shown(earlier, facts):
        yield from loops.in_lax_loop(shown, reuse.repeater, _neighbours(reuse, shown, facts))
    yield from _in_callees(earlier, facts)


def _neighbours(reuse: Reuse, key: Key, facts: Facts) -> list[Key]:
    """All the uses of this variable that repeat in the same loop."""
    others = (each for each in facts.of(Reuse) if each.is_plain and each.repeater == reuse.repeater)
    uses = {use.span: use for each in others for use in each.uses}
    keys = filter(None, (_shown(use, facts) for use in uses.values()))
    return by_offset(*{each for each in keys if (each.text, each.scope) == (key.text, key.scope)})


def _uses(fact: Fact) -> list[KeyUse]:
    return [use for use in (fact.other, fact.use) if use] if isinstance(fact, Reuse | DuplicateKey) else []


def linked(fact: Sharing, others: Iterable[Sharing]) -> list[Sharing]:
    """The fact, and those that are about the same key because a chain of common uses leads to them."""
    by_use: dict[Span, list[Sharing]] = {}
    for other in others:
        for use in _uses(other):
            by_use.setdefault(use.span, []).append(other)
    found = [fact]
    for each in found:
        found += [other for use in _uses(each) for other in by_use.pop(use.span, ())]
    return found


def _for_sequence(reuse: Reuse, facts: Facts) -> Iterator[Cure]:
    pairs = (each for each in facts.of(Reuse) if each.repeat is Repeat.SEQUENCE and each.is_plain)
    found = {use.span: use for pair in reversed(linked(reuse, pairs)) for use in _uses(pair)}
    chain = sorted((use for use in found.values() if use.span.module is facts.module), key=lambda use: use.span.start)
    for uses in ([chain] if len(chain) > 2 else []) + [list(reuse.uses)]:
        keys = [key for use in uses if (key := _shown(use, facts))]
        if len(set(keys)) == len(uses) > 1:
            yield from in_a_row(keys)
    if reuse.other and (key := _shown(reuse.other, facts)):
        yield partial(advance, keys=[key])
    # Both uses may be in one call, which is handed the key twice.
    if reuse.other and reuse.other.span == reuse.use.span:
        yield from (partial(lend, key=key, statement=key.statement) for key in _keys(reuse.use, facts)[:1])


def _for_lanes(reuse: Reuse, facts: Facts) -> Iterator[Cure]:
    span = require(reuse.repeater).span
    require(span.module is facts.module)
    transform, keys = Site.at(span), _keys(reuse.use, facts)
    if vmap := transform.parent:
        yield partial(streams.split_rngs, holder=reuse.use.span, vmap=vmap)
        yield from (partial(lanes.map_over_argument, key=key, vmap=vmap) for key in keys)
        yield from (partial(lanes.map_over_captured, key=key, vmap=vmap) for key in keys)
    yield from (partial(lanes.fold_lane, key=key, transform=transform, is_dropout=reuse.dropout) for key in keys)


def _for_escape(escape: Escape, facts: Facts) -> Iterator[Cure]:
    if key := _shown(escape.use, facts):
        require(not meant.may_be_replayed(key))
        yield partial(use_spares, keys=[key])
        if escape.span.start < key.node.start:
            yield partial(lend, key=key, statement=common_statement(Site.at(escape.span), key))
        yield partial(advance, keys=[key])
    yield from _in_callees(escape.use, facts)


def _for_duplicate(twin: DuplicateKey, facts: Facts) -> Iterator[Cure]:
    require(twin.cause in ("same data", "split and fold") and len(twin.made) == 2)
    require(all(span.module is facts.module for span in twin.made))
    calls = by_offset(*map(Site.at, twin.made))
    if twin.cause == "same data":
        yield partial(folds.fold_other_number, call=calls[1])
    given = (call.of(node) for call in calls if (node := argument(call.node, 0, "key")))
    parents = [Key(site.module, site.node, site.parent, Proof.NEEDED) for site in given]
    if len(parents) == 2:
        yield from in_a_row(parents)
