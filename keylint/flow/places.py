"""Where in the source a use of a key is best shown."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Literal

from keylint.facts import Enclosure, KeyUse, Span
from keylint.flow.trail import Action, Region, Site, Use
from keylint.flow.values import Member, Record, Repeated, Value, View, lineage, text_of, within
from keylint.syntax import ir

if TYPE_CHECKING:
    from keylint.flow.state import Frame, Run

_ACTIONS: dict[Action, Literal["draw", "split", "call"]] = {
    Action.DRAW: "draw",
    Action.SPLIT: "split",
    Action.CONVENTION: "draw",
    Action.ASSUMED: "call",
}


def own_site(run: Run, site: Site | None) -> Site | None:
    """The innermost call on the stack that is in the checked file."""
    while site is not None and site.frame.module is not run.module:
        site = site.caller
    return site


def enclosure(region: Region) -> Enclosure:
    return Enclosure(region.frame.span(region.node), region.name)


def site_tokens(sites: Iterable[Site]) -> frozenset[Hashable]:
    """What a fact claims to say that it accounts for these calls."""
    return frozenset(site.node for site in sites)


def occurrences(site: Site, key: Value) -> list[ir.Node]:
    """The argument once for each time that it brings `key`, or what `key` comes from. The nearest relative wins."""
    for relative in lineage(key):
        found = []
        for given in site.arguments.all():
            if given.node is not None:
                found += [given.node] * _count(given.value, relative)
        if found:
            return found
    return []


def _count(value: Value, key: Value) -> int:
    count, held = int(value is key), within(value)
    for inner in held:
        if isinstance(inner, Record):
            count += [*inner.items, *(field for _, field in (inner.fields or {}).values()), inner.base].count(key)
        elif isinstance(inner, Repeated | View) and inner.parent is key:
            count += 2 if isinstance(inner, Repeated) else 1
    return count or int(key in held)


def argument_span(site: Site, key: Value) -> Span | None:
    nodes = occurrences(site, key)
    return site.frame.span(nodes[-1]) if nodes else None


def locate(run: Run, use: Use, level: int, *, past_partial: bool = False) -> Site | None:
    """The first call in the checked file, from `level` calls deep, that is handed the key; else the last one."""
    own = [site for site in use.site.chain()[min(level, use.site.depth - 1) :] if site.frame.module is run.module]
    handed = (site for site in own if occurrences(site, use.key) and not (past_partial and site.bound_to is not None))
    return next(handed, own[-1] if own else None)


def calls_within(use: Use, frame: Frame) -> list[Site]:
    """The calls that lead to the use, from the one that the frame's function makes."""
    calls = use.site.chain()
    return calls[next((i for i, call in enumerate(calls) if call.frame.function is frame.function), 0) :]


def use_site(use: Use, site: Site) -> KeyUse:
    """`use` as the function that makes the call `site` sees it."""
    argument, inner = argument_span(site, use.key), argument_span(use.site, use.key)
    names = [called.callee_name.lower() for called in use.site.chain()[site.depth - 1 :]]
    shown = site if argument else use.site
    return KeyUse(
        span=argument or site.frame.span(site.node),
        key=_spelling(shown, use.key),
        callee=use.callee if site is use.site and use.callee else site.callee_name,
        action=_ACTIONS[use.action],
        known=use.is_known,
        certain=use.action in (Action.DRAW, Action.SPLIT),
        inner=None if site is use.site else inner or use.site.frame.span(use.site.node),
        splits_inside=use.entry is not None and use.entry.splits_inside,
        dropout=use.dropout or (use.is_known and not use.initialises and any("dropout" in name for name in names)),
        batch=isinstance(use.key, Member)
        and use.key.counter is not None
        and use.key.parent in shown.arguments.values(),
    )


def _spelling(site: Site, key: Value) -> str:
    """What the code at `site` calls the key, which may be only part of an argument."""
    argument = argument_span(site, key)
    if argument is None:
        return key.name or "key"
    given = site.arguments.values()
    if key in given and not argument.text.startswith(("(", "[", "{")):
        return argument.quote
    if key.name and re.search(rf"(?<![\w.\"']){re.escape(key.name)}\b(?!=)", argument.text):
        return key.name
    if isinstance(key, Member) and key.parent in given and text_of(key.step):
        return f"{argument.quote}.{text_of(key.step)}"
    return (
        key.name
        if key.name and any(isinstance(value, Record) and key in within(value) for value in given)
        else argument.quote
    )
