"""Which cures to try for a fact, and in which order."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial

from keylint.facts import (
    DroppedStream,
    DuplicateKey,
    EqualStreams,
    Escape,
    Fact,
    Facts,
    HostsShareKey,
    KeyUse,
    MixedSeed,
    Proof,
    Repeat,
    Restart,
    Reuse,
    Sharing,
    Span,
    StuckKey,
)
from keylint.knowledge.conventions import words
from keylint.rewrite.cures import lanes, lax_loops, runs, streams
from keylint.rewrite.cures.draft import Cure, Draft, written
from keylint.rewrite.cures.keys import Key, advance, advance_each, lend
from keylint.rewrite.cures.loops import in_python_loop, loop_around
from keylint.rewrite.cures.seeds import fold_index
from keylint.rewrite.cures.sequences import in_a_row, use_spares
from keylint.rewrite.cures.splits import FOLD
from keylint.rewrite.cures.successors import renew_field
from keylint.rewrite.imports import Imports
from keylint.rewrite.proposal import Proposal
from keylint.rewrite.sites import Site, UnsureError, argument, common_statement, require
from keylint.syntax import ir

_SAYS_SHARED = frozenset({"shared", "common", "same"})


def cures(fact: Fact, facts: Facts) -> Iterator[Proposal]:
    """Nothing is worked out until the first one is asked for."""
    yield from written(facts.project, Imports(facts.module), _candidates(fact, facts))


def _candidates(fact: Fact, facts: Facts) -> Iterator[Cure]:
    if isinstance(fact, MixedSeed):
        yield partial(fold_index, seed=fact)
    elif isinstance(fact, Restart) and fact.link:
        yield partial(runs.fold_step, link=fact.link)
    elif isinstance(fact, HostsShareKey) and fact.is_argument:
        yield partial(runs.fold_process, span=fact.span)
    elif isinstance(fact, StuckKey):
        keys = (key for key in _keys(fact.use, facts) if key.text == fact.use.key)
        yield from (partial(advance, key=key) for key in keys if not _must_stay_fixed(key))
    elif isinstance(fact, EqualStreams) and fact.cause in ("each iteration", "same seed"):
        yield partial(streams.share, equal=fact)
    elif isinstance(fact, DroppedStream) and fact.repeater.span.module is facts.module:
        yield partial(streams.use_own_jit if fact.cause == "copied" else streams.return_state, dropped=fact)
    elif isinstance(fact, Escape):
        yield from _for_escape(fact, facts)
    elif isinstance(fact, DuplicateKey):
        yield from _for_duplicate(fact, facts)
    elif isinstance(fact, Reuse):
        yield from _for_reuse(fact, facts)


def _must_stay_fixed(key: Key) -> bool:
    """A stored key may stand for a fixed projection, or for one order from which training and test data are cut."""
    if (call := key.site.call) and ir.last_name(call.node) == "permutation" and call.parent:
        if isinstance(call.parent.node, ir.Subscript) and call.parent.node.value is call.node:
            return True
    statement, made = key.site.statement, [key.site]
    if isinstance(statement.node, ir.Assign) and isinstance(target := statement.node.targets[0], ir.Name):
        made += statement.mentions(target.name)
    around = (each.node for site in made for each in site.below(site.statement))
    return any(getattr(n, "operator", "") == "@" or ir.last_name(n) in ("dot", "matmul", "einsum") for n in around)


def _keys(use: KeyUse, facts: Facts) -> list[Key]:
    """Where this file writes the key on its way to the use, outermost first."""
    found = []
    for handle in (each for each in use.handles if each.span.module is facts.module):
        with suppress(UnsureError):
            key = Key.of(handle)
            # A clone or a name says that some numbers are meant to repeat, and a new subkey would part them.
            is_cloned = any(e.call and ir.last_name(e.call.node) == "clone" for e in key.site.mentions(key.text))
            found += [] if is_cloned or _SAYS_SHARED.intersection(words(key.text)) else [key]
    return found


def _shown(use: KeyUse, facts: Facts) -> Key | None:
    """The key at the place that the finding shows."""
    inside = (key for key in _keys(use, facts) if use.span.start <= key.site.node.start < use.span.end)
    return next(inside, None)


def _in_callees(use: KeyUse, facts: Facts) -> Iterator[Cure]:
    """A callee that hands the used key back, or leaves it in its object, is where to mend that."""
    for key in _keys(use, facts):
        yield partial(renew_field, key=key)
        later = (each for each in key.site.mentions(key.text) if each.node.start > key.site.statement.node.end)
        is_returned = any(isinstance(each.node, ir.Return) for mention in later for each in mention.outwards())
        if is_returned or (isinstance(key.site.node, ir.Attribute) and not _must_stay_fixed(key)):
            yield partial(advance, key=key)


def _for_reuse(reuse: Reuse, facts: Facts) -> Iterator[Cure]:
    if reuse.repeat is Repeat.LANES:
        yield from _for_lanes(reuse, facts)
        return
    earlier = reuse.use if reuse.carried else reuse.other or reuse.use
    key = _shown(earlier, facts)
    if reuse.repeater is None:
        yield from _for_sequence(reuse, facts)
    elif reuse.repeater.name == "tree.map":
        call = Site.at(reuse.repeater.span).parent
        yield from (partial(lanes.map_over_leaves, key=each, tree_map=call) for each in _keys(earlier, facts) if call)
    elif reuse.repeat is Repeat.PYTHON_LOOP:
        for each in _keys(earlier, facts):
            if loop := loop_around(each.site, reuse.repeater.span):
                yield from in_python_loop(each, loop, _neighbours(reuse, each, facts))
    elif key:
        yield partial(use_spares, keys=[key], keeps_one=False)
        if len(neighbours := _neighbours(reuse, key, facts)) > 1:
            yield partial(advance_each, keys=neighbours)
        yield partial(advance, key=key)
        if reuse.repeater.span.module is facts.module and (loop := Site.at(reuse.repeater.span).parent):
            yield partial(lax_loops.fold_counter, key=key, loop=loop)
            yield partial(lax_loops.scan_over_keys, key=key, loop=loop)
    yield from _in_callees(earlier, facts)


def _neighbours(reuse: Reuse, key: Key, facts: Facts) -> list[Key]:
    """All the uses of this variable that repeat in the same loop."""
    others = (each for each in facts.of(Reuse) if each.is_plain and each.repeater == reuse.repeater)
    uses = {use.span: use for each in others for use in each.uses}
    keys = {each.site: each for use in uses.values() if (each := _shown(use, facts))}
    alike = (each for each in keys.values() if each.text == key.text and each.site.scope == key.site.scope)
    return sorted(alike, key=lambda each: each.site.node.start)


def _uses(fact: Sharing) -> list[KeyUse]:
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
        if len({key.site for key in keys}) == len(uses) > 1:
            yield from in_a_row(keys)
    if reuse.other and (key := _shown(reuse.other, facts)):
        yield partial(advance, key=key)
    # Both uses may be in one call, which is handed the key twice.
    twice = [key for key in _keys(reuse.use, facts) if reuse.other and reuse.other.span == reuse.use.span][:1]
    for key in twice:
        yield lambda draft, key=key: lend(draft, key, key.site.statement)  # type: ignore[misc]


def _for_lanes(reuse: Reuse, facts: Facts) -> Iterator[Cure]:
    assert reuse.repeater is not None
    require(reuse.repeater.span.module is facts.module)
    transform, keys = Site.at(reuse.repeater.span), _keys(reuse.use, facts)
    if vmap := transform.parent:
        yield partial(streams.split_rngs, holder=reuse.use.span, vmap=vmap)
        yield from (partial(lanes.map_over_argument, key=key, vmap=vmap) for key in keys)
        yield from (partial(lanes.map_over_captured, key=key, vmap=vmap) for key in keys)
    yield from (partial(lanes.fold_lane, key=key, transform=transform, is_dropout=reuse.dropout) for key in keys)


def _for_escape(escape: Escape, facts: Facts) -> Iterator[Cure]:
    if key := _shown(escape.use, facts):
        yield partial(use_spares, keys=[key], keeps_one=False)
        if escape.span.start < key.site.node.start:
            yield partial(lend, key=key, statement=common_statement(Site.at(escape.span), key.site))
        yield partial(advance, key=key)
    yield from _in_callees(escape.use, facts)


def _for_duplicate(twin: DuplicateKey, facts: Facts) -> Iterator[Cure]:
    require(twin.cause in ("same data", "split and fold") and len(twin.made) == 2)
    require(all(span.module is facts.module for span in twin.made))
    calls = sorted(map(Site.at, twin.made), key=lambda call: call.node.start)
    if twin.cause == "same data":
        yield partial(_fold_other_number, call=calls[1])
    parents = [Key(call.of(node), Proof.NEEDED) for call in calls if (node := argument(call.node, 0, "key"))]
    if len(parents) == 2:
        yield from in_a_row(parents)


def _fold_other_number(draft: Draft, call: Site) -> str:
    data = argument(call.node, 1, "data")
    if not draft.calls(call, FOLD) or not isinstance(data, ir.Constant) or type(data.value) is not int:
        raise UnsureError
    scope = [call.scope.node] if call.scope else [node for unit in draft.module.units for node in unit.statements]
    folds = (node for node in ir.walk(scope) if isinstance(node, ir.Call) and ir.last_name(node) == "fold_in")
    taken = (getattr(ir.argument(node.arguments, 1, "data"), "value", 0) for node in folds)
    number = max(data.value, *(each for each in taken if type(each) is int), 0) + 1
    require(number < 2**31)
    draft.replace(data, str(number))
    return f"fold in {number} in place of {data.value} on {call.line}"
