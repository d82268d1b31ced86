"""Cures for uses of one key that follow each other."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise

from keylint.facts import Proof
from keylint.knowledge.conventions import words
from keylint.rewrite.cures.certainty import Key
from keylint.rewrite.cures.draft import Cure, Draft
from keylint.rewrite.cures.keys import advance, lend, split_above
from keylint.rewrite.cures.naming import subkeys
from keylint.rewrite.cures.splits import FOLD, SPLIT, origin_to_widen, unpacking
from keylint.rewrite.cures.variables import (
    bindings,
    can_replace,
    is_read_again,
    is_unread,
    last_binding,
    require_same_value,
    sources,
)
from keylint.rewrite.sites import Site, argument, common_statement, is_lambda, require
from keylint.syntax import ir

NEAR = 15
"""Uses that lie more rows apart each get a split of their own, since a name is best made where it is needed."""


def in_a_row(keys: list[Key]) -> Iterator[Cure]:
    """`keys` are in the order of the text."""
    # A use that cannot do without the key shows that it is one for the others too.
    statement = common_statement(*keys)
    sure = {key.text for key in keys if key.proof.value <= Proof.LIKELY.value and key.is_on_every_path_from(statement)}
    keys = [replace(k, proof=Proof.LIKELY) if k.proof is Proof.SOMETIMES and k.text in sure else k for k in keys]
    yield from (partial(cure, keys=keys) for cure in (use_spares, _ask_stream_again, _widen_origin))
    first, last = (key.module.source.place(key.node.start, key.node.end) for key in (keys[0], keys[-1]))
    if last.location.row - first.location.row <= NEAR and first.cell == last.cell:
        yield partial(split_once, keys=keys)
    yield partial(advance, keys=keys[:-1])
    yield partial(lend, key=keys[-1], statement=statement)


def _ask_stream_again(draft: Draft, keys: list[Key]) -> None:
    """The key came from a stream that never ends, so each later use can take the next one."""
    source = require(sources(keys[0]))[0]
    require(source.label == keys[0].text and all(sources(key) == [source] for key in keys))
    if source.calls_builtin("next"):
        stream = source.of(require(argument(source.node, 0)))
        made = require(last_binding(stream, stream.text))
        require(all(last_binding(key, stream.text) == made for key in keys))
        require([each.function for each in sources(stream)] == ["haiku.PRNGSequence"])
    else:
        require(source.function == "haiku.next_rng_key" or source.text.startswith("self.make_rng("))
    for key in keys[1:]:
        require(key.scope == source.scope and not _is_in_lambda(key))
        draft.replace(key.node, source.text)


def _is_in_lambda(key: Site) -> bool:
    return any(is_lambda(each.node) for each in key.outwards())


def _is_replaced(key: Key) -> bool:
    """Whether the statement of the use assigns to the key, so that this use is the one to go on with it."""
    return key.statement in bindings(key, key.text)


def _widen_origin(draft: Draft, keys: list[Key]) -> None:
    """One use keeps the key: the last if the key is a successor, and else the one that its name suits best."""
    first, origin = keys[0], require(origin_to_widen(keys))
    goes_on = origin.key.text == first.text or is_read_again(first, first.statement, keys) or _is_replaced(keys[-1])
    keeper = keys[-1] if goes_on else max(keys, key=lambda key: _affinity(key, key))
    takers = [key for key in keys if key is not keeper]
    origin.widen(draft, _hand_out(draft, takers, subkeys(draft, takers, is_kept=True)))


def _hand_out(draft: Draft, keys: list[Key], names: list[str]) -> list[str]:
    for key, name in zip(keys, names, strict=True):
        require(not _is_replaced(key))
        draft.replace(key.node, name)
    return names


def split_once(draft: Draft, keys: list[Key]) -> None:
    """Not for a use in an inner loop, one that splits the key and so can take the successor, or arms of one `if`."""
    require(all(one.may_lead_to(other) for one, other in pairwise(keys)))
    first, statement = keys[0], common_statement(*keys)
    for key in keys:
        require(key.loops == statement.loops and (not key.call or key.call.function != SPLIT))
        if key.text == first.text:
            require_same_value(key, statement)
    names = _hand_out(draft, keys, subkeys(draft, keys))
    goes_on = is_read_again(first, statement, keys) and can_replace(draft.project, first, statement)
    # Any use that cannot do without the key shows that it is one.
    surest = min((key for key in keys if key.text == first.text), key=lambda key: key.proof.value)
    split_above(draft, surest, statement, *[first.text] * goes_on, *names)


def _spares_at(key: Site) -> Iterator[Site]:
    """The subkeys that were split off with this key or from it, that nothing reads, and that are still at hand."""
    origin = last_binding(key, key.text)
    since = origin.node.start if origin else key.extent.start
    earlier = (each for each in key.mentions(key.text) if since <= each.node.start < key.node.start)
    for statement in dict.fromkeys(each.statement for each in earlier):
        for target in _derived_by(statement) if statement.dominates(key) else ():
            is_named = target.text.strip("_") and target.text != key.text and "unused" not in words(target.text)
            if is_named and is_unread(target) and last_binding(key, target.text) == statement:
                yield target


def _derived_by(statement: Site) -> list[Site]:
    match statement.node:
        case ir.Assign(targets=[target], value=ir.Call() as call) if statement.of(call).function == FOLD:
            return [statement.of(target)]
    # A successor is for whatever comes to be written below it.
    split = unpacking(statement)
    return [each for each in split.targets if each.text != split.key.text] if split else []


def use_spares(draft: Draft, keys: list[Key]) -> None:
    """Of several uses, one may go on with the key that they share."""
    able = (key for key in keys if isinstance(key.node, ir.Name) and not _is_in_lambda(key) and not _is_replaced(key))
    at_hand = {key: spares for key in able if (spares := [*_spares_at(key)])}
    require(at_hand and len(at_hand) >= len(keys) - 1)
    split = unpacking(last_binding(keys[0], keys[0].text))
    # After `key, subkey = split(key)`, `key` is for later and the subkey is for now.
    is_successor = split and split.key.text == keys[0].text
    if len(at_hand) == len(keys) > 1 and (not is_successor or len(set().union(*at_hand.values())) < len(keys)):
        fits = {key: max(_affinity(key, spare) for spare in at_hand[key]) for key in keys}
        del at_hand[min(reversed(keys) if is_successor else keys, key=fits.__getitem__)]
    taken: list[Site] = []
    for key, spares in at_hand.items():
        taken.append(max(require([each for each in spares if each not in taken]), key=partial(_affinity, key)))
        draft.replace(key.node, taken[-1].text)


def _affinity(key: Key, spare: Site) -> int:
    """How many words of the spare's name the statement of the use has. Names only choose among equally sound cures."""
    said = {word.rstrip("s") for word in words(key.statement.text.replace(key.text, ""))} - {"key", "rng"}
    return sum(word.rstrip("s") in said for word in words(spare.text))
