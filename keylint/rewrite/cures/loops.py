"""Cures for a key that a Python loop or a comprehension does not change."""

from collections.abc import Iterator
from functools import partial

from keylint.facts import Span
from keylint.rewrite.cures.counts import as_data, index_of, is_call_of, is_own_counter, may_start_anywhere
from keylint.rewrite.cures.draft import Cure, Draft
from keylint.rewrite.cures.keys import Key, advance, advance_each, own_parent
from keylint.rewrite.cures.sequences import split_once, use_spares
from keylint.rewrite.cures.splits import FOLD, SPLIT
from keylint.rewrite.cures.variables import last_binding
from keylint.rewrite.sites import Site, UnsureError, argument, require
from keylint.syntax import ir


def loop_around(key: Site, head: Span) -> Site | None:
    """The loop, or the clause of a comprehension, that starts at `head`, if the key is written inside it."""
    for each in key.outwards():
        for node in each.node.clauses if isinstance(each.node, ir.Comprehension) else [each.node]:
            if isinstance(node, ir.Loop | ir.Clause) and node.start == head.start and head.module is key.module:
                return Site(key.module, node, each) if node is not each.node else each
    return None


def in_python_loop(key: Key, loop: Site, neighbours: list[Key]) -> Iterator[Cure]:
    """`neighbours` are all the faulty uses of the same variable in the loop."""
    yield partial(_complete_fold, key=key, loop=loop)
    if loop.holds(key.site.statement) and key.site.statement != loop:
        yield partial(use_spares, keys=[key], keeps_one=False)
        if len(neighbours) > 1:
            yield partial(split_once, keys=neighbours, splits_too=False)
            yield partial(advance_each, keys=neighbours)
        yield partial(advance, key=key)
    yield partial(_iterate_over_split, key=key, loop=loop)
    yield partial(_fold_counter, key=key, loop=loop)


def _parts(loop: Site) -> tuple[Site, Site, Site]:
    """The target, the iterable, and all the code that the target's names reach."""
    node = loop.node
    require(not loop.module.masked[: node.start].rstrip().endswith("async"))
    if isinstance(node, ir.Clause) and loop.parent:
        return loop.of(node.target), loop.of(node.iterable), loop.parent
    if isinstance(node, ir.Loop) and node.target:
        return loop.of(node.target), loop.of(node.head), loop
    raise UnsureError


def _is_ignored(target: Site, body: Site) -> bool:
    """Whether the target is a `_` that only stands where a name must."""
    return target.text == "_" and not any(body.holds(each) and not each.is_target for each in target.mentions("_"))


def _counter(draft: Draft, loop: Site, at: Site) -> tuple[str, str]:
    """A count of the iterations that can be folded in at this site, and the words for what that took."""
    target, iterable, body = _parts(loop)
    index = index_of(draft, target, iterable)
    if index and isinstance(index.node, ir.Name) and index.text != "_" and is_own_counter(index, body, at):
        return as_data(draft, index.text, iterable), ""
    name = draft.variable(loop, "i", "j", "index")
    if index and _is_ignored(index, body):
        draft.replace(index.node, name)
        return as_data(draft, name, iterable), f"call the counter `{name}`, and "
    require(not may_start_anywhere(draft, iterable))
    is_bare = isinstance(target.node, ir.Display) and target.node.items[-1].end == target.node.end
    require(not isinstance(iterable.node, ir.Display) or iterable.text[0] in "([{")
    require(loop.module.masked[loop.node.start : target.node.start].strip() == "for")
    draft.replace(target.node, f"{name}, ({target.text})" if is_bare else f"{name}, {target.text}")
    draft.insert(iterable.node.start, f"{draft.builtin('enumerate', loop)}(")
    draft.insert(iterable.node.end, ")")
    return name, f"count the iterations as `{name}` with `enumerate`, and "


def _complete_fold(draft: Draft, key: Key, loop: Site) -> str:
    """The key comes from a fold inside the loop, whose data leaves this loop out."""
    fold = key.site
    if isinstance(fold.node, ir.Name) and (origin := last_binding(fold, fold.text)):
        require(isinstance(origin.node, ir.Assign) and isinstance(origin.node.targets[0], ir.Name))
        fold = origin.of(ir.children(origin.node)[1])
    _, iterable, body = _parts(loop)
    require(draft.calls(fold, FOLD) and body.holds(fold))
    parent, data = argument(fold.node, 0, "key"), argument(fold.node, 1, "data")
    if parent is None or data is None:
        raise UnsureError
    bounds = (
        iterable.node.arguments if isinstance(iterable.node, ir.Call) and is_call_of(draft, iterable, "range") else []
    )
    name, prepared = _counter(draft, loop, fold)
    if len(bounds) == 2 and fold.of(bounds[0].value).text == fold.of(data).text:
        draft.replace(data, name)
        return f"{prepared}fold in `{name}` in place of `{fold.of(data).text}` on {fold.line}"
    inner = f"{draft.spell(FOLD, fold)}({fold.of(parent).text}, {name})"
    draft.replace(parent, inner)
    return f"{prepared}fold `{name}` in too, with `{inner}` on {fold.line}"


def _iterate_over_split(draft: Draft, key: Key, loop: Site) -> str:
    target, iterable, body = _parts(loop)
    require(is_call_of(draft, iterable, "range") and _is_ignored(target, body) and "-" not in iterable.text)
    count = argument(iterable.node, 0)
    if count is None or argument(iterable.node, 1):
        raise UnsureError
    # An inner clause is evaluated again for each item of the outer one.
    require(not isinstance(body.node, ir.Comprehension) or body.node.clauses[0] is loop.node)
    parent, prepared = own_parent(draft, key, body.statement, *key.purposes())
    name = draft.variable(key.site, "subkey", "k")
    keys = f"{draft.spell(SPLIT, loop)}({parent}, {loop.of(count).text})"
    draft.replace(target.node, name)
    draft.replace(iterable.node, keys)
    draft.replace(key.site.node, name)
    return f"{prepared}iterate with `for {name} in {keys}`, and use `{name}`"


def _fold_counter(draft: Draft, key: Key, loop: Site) -> str:
    body = _parts(loop)[2]
    parent, prepared = own_parent(draft, key, body.statement, *key.purposes())
    name, counted = _counter(draft, loop, key.site)
    folded = f"{draft.spell(FOLD, key.site)}({parent}, {name})"
    draft.replace(key.site.node, folded)
    return f"{prepared}{counted}use `{folded}` on {key.site.line}"
