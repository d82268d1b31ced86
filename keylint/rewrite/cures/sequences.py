"""Cures for uses of one key that follow each other."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from keylint.facts import Proof
from keylint.knowledge.conventions import words
from keylint.rewrite.cures.draft import Cure, Draft, listed
from keylint.rewrite.cures.keys import (
    Key,
    advance_each,
    can_replace,
    is_unpacked,
    lend,
    lines,
    split_call,
)
from keylint.rewrite.cures.splits import FOLD, SPLIT, origin_to_widen, unpacking
from keylint.rewrite.cures.variables import bindings, is_read_again, is_unread, last_binding, require_same_value
from keylint.rewrite.sites import Site, UnsureError, common_statement, is_lambda, require
from keylint.syntax import ir

NEAR = 15
"""Uses that lie more rows apart each get a split of their own, since a name is best made where it is needed."""


def in_a_row(keys: list[Key]) -> Iterator[Cure]:
    """`keys` are in the order of the text."""
    # A use that cannot do without the key shows that it is one for the others too.
    sure = {key.text for key in keys if key.proof.value <= Proof.LIKELY.value}
    keys = [replace(k, proof=Proof.LIKELY) if k.proof is Proof.SOMETIMES and k.text in sure else k for k in keys]
    yield partial(use_spares, keys=keys)
    yield partial(widen_origin, keys=keys)
    first, last = (key.site.module.source.place(key.site.node.start, key.site.node.end) for key in (keys[0], keys[-1]))
    if last.location.row - first.location.row <= NEAR and first.cell == last.cell:
        yield partial(split_once, keys=keys, splits_too=False)
    yield partial(advance_each, keys=keys[:-1])
    yield lambda draft: lend(draft, keys[-1], common_statement(keys[0].site, keys[-1].site))
    yield partial(split_once, keys=keys, splits_too=True)


def widen_origin(draft: Draft, keys: list[Key]) -> str:
    """One use keeps the key: the last if the key is a successor, and else the one that its name suits best."""
    first = keys[0].site
    origin = origin_to_widen(draft, [key.site for key in keys])
    if origin is None:
        raise UnsureError
    goes_on = origin.key.text == first.text or is_read_again(first, first.statement, [key.site for key in keys])
    keeper = keys[-1] if goes_on else max(keys, key=lambda key: _affinity(key, key.site))
    takers = [key for key in keys if key is not keeper]
    require(not any(is_unpacked(draft, key) and key.site.statement in bindings(first, key.text) for key in takers))
    names = draft.subkeys(first, [key.purposes() for key in takers])
    for key, name in zip(takers, names, strict=True):
        draft.replace(key.site.node, name)
    return f"{origin.widen(draft, names)}, and use {'it' if len(names) == 1 else 'them'} on {lines(takers)}"


def split_once(draft: Draft, keys: list[Key], splits_too: bool) -> str:
    require(splits_too or not any(draft.calls(key.site.call, SPLIT) for key in keys))
    first, sites = keys[0], [key.site for key in keys]
    statement = common_statement(*sites)
    for key in keys[1:]:
        require(key.site.beside(statement))
        if key.text == first.text:
            require(
                not any(
                    statement.node.start <= each.node.start
                    and not each.holds(key.site)
                    and each.node.start < key.site.node.start
                    for each in bindings(statement, key.text)
                )
            )
    # Any use that cannot do without the key shows that it is one.
    surest = min((key for key in keys if key.text == first.text), key=lambda key: key.proof.value)
    names = draft.subkeys(first.site, [key.purposes() for key in keys])
    goes_on = is_read_again(first.site, statement, sites) and can_replace(draft, first, statement)
    targets = [first.text, *names] if goes_on else names
    line = f"{', '.join(targets)} = {split_call(draft, surest, statement, len(targets))}"
    require_same_value(first.site, statement)
    draft.insert_above(statement, line)
    for site, name in zip(sites, names, strict=True):
        draft.replace(site.node, name)
    return f"write `{line}` above {statement.line}, and give each use its own subkey"


def spares_at(draft: Draft, key: Site) -> list[Site]:
    """The subkeys that were split off with this key or from it, that nothing reads, and that are still at hand."""
    found: list[Site] = []
    if not isinstance(key.node, ir.Name) or any(is_lambda(each.node) for each in key.outwards()):
        return found
    origin = last_binding(key, key.text)
    since = origin.node.start if origin else key.extent.start
    earlier = (each for each in key.mentions(key.text) if since <= each.node.start < key.node.start)
    for statement in dict.fromkeys(each.statement for each in earlier):
        for target in _derived_by(draft, statement) if statement.dominates(key) else ():
            is_named = target.text.strip("_") and target.text != key.text and "unused" not in words(target.text)
            if is_named and is_unread(target) and last_binding(key, target.text) == statement:
                found.append(target)
    return found


def _derived_by(draft: Draft, statement: Site) -> list[Site]:
    match statement.node:
        case ir.Assign(targets=[target], value=ir.Call() as call) if draft.calls(statement.of(call), FOLD):
            return [statement.of(target)]
    # A successor is for whatever comes to be written below it.
    split = unpacking(draft, statement)
    return [each for each in split.targets if each.text != split.key.text] if split else []


def use_spares(draft: Draft, keys: list[Key], keeps_one: bool = True) -> str:
    """With `keeps_one`, one of the uses may go on with the key that they share."""
    takers = [
        key for key in keys if not is_unpacked(draft, key) or key.site.statement not in bindings(key.site, key.text)
    ]
    at_hand = {key: spares_at(draft, key.site) for key in takers}
    takers = [key for key in takers if at_hand[key]]
    require(takers and len(takers) >= len(keys) - keeps_one)
    split = unpacking(draft, last_binding(keys[0].site, keys[0].text))
    # After `key, subkey = split(key)`, `key` is for later and the subkey is for now.
    is_successor = bool(split and split.key.text == keys[0].text)
    spares = dict.fromkeys(spare for key in takers for spare in at_hand[key])
    if len(takers) == len(keys) and keeps_one and (not is_successor or len(spares) < len(keys)):
        fits = {key: max(_affinity(key, spare) for spare in at_hand[key]) for key in takers}
        takers.remove(min(reversed(takers) if is_successor else takers, key=fits.__getitem__))
    steps, taken = [], set()
    for key in takers:
        free = [spare for spare in at_hand[key] if spare not in taken]
        require(free)
        taken.add(spare := max(free, key=lambda spare: _affinity(key, spare)))
        draft.replace(key.site.node, spare.text)
        steps.append(f"`{spare.text}`")
    which = "which is made and not used" if len(steps) == 1 else "which are made and not used"
    return f"use {listed(steps)}, {which}, on {lines(takers)}"


def _affinity(key: Key, spare: Site) -> int:
    """How many words of the spare's name the statement of the use has. Names only choose among equally sound cures."""
    said = {word.rstrip("s") for word in words(key.site.statement.text.replace(key.text, ""))} - {"key", "rng"}
    return sum(word.rstrip("s") in said for word in words(spare.text))
