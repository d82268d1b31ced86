"""Cures for a key that the body of a `lax` loop captures, so that no carry can advance it."""

from keylint.rewrite.cures.bodies import ARANGE, body_of, length
from keylint.rewrite.cures.draft import Draft
from keylint.rewrite.cures.keys import FOLD, SPLIT, Key, own_parent
from keylint.rewrite.cures.sites import Site, UnsureError, bound_by, is_lambda, is_path, require
from keylint.syntax import ir


def fold_counter(draft: Draft, key: Key, loop: Site) -> str:
    if draft.calls(loop, "jax.lax.fori_loop"):
        given, position = draft.argument(loop, "function"), 0
    else:
        require(draft.calls(loop, "jax.lax.scan", "jax.lax.map"))
        given, position = draft.argument(loop, "function"), int(draft.calls(loop, "jax.lax.scan"))
        steps = draft.argument(loop, "xs")
        require(steps and draft.calls(loop.of(steps), ARANGE) and len(ir.children(steps)) == 2)
    body, function = body_of(loop, given, key.site)
    require(len(function.parameters) > position)
    index = function.parameters[position]
    require(not any(index.name in bound_by(each.node) for each in key.site.below(body) if each != body))
    require(bound_by(function).count(index.name) == 1 and not _is_deleted(body, index.name))
    name = index.name
    if name.startswith(("_", "unused")) and len(body.mentions(name, function.start, function.end)) == 1:
        draft.replace(index, name := draft.variable(key.site, "i", "step", "index"))
    parent, prepared = own_parent(draft, key, body.statement, *key.purposes())
    folded = f"{draft.spell(FOLD, key.site)}({parent}, {name})"
    draft.replace(key.site.node, folded)
    return f"{prepared}fold the loop's counter in, with `{folded}` on {key.site.line}"


def _is_deleted(body: Site, name: str) -> bool:
    deletions = (node for node in ir.walk([body.node]) if isinstance(node, ir.Simple) and node.keyword == "del")
    return any(body.mentions(name, node.start, node.end) for node in deletions)


def scan_over_keys(draft: Draft, key: Key, loop: Site) -> str:
    require(draft.calls(loop, "jax.lax.scan"))
    body, function = body_of(loop, draft.argument(loop, "function"), key.site)
    require(len(function.parameters) == 2)
    item, steps, count = function.parameters[1], draft.argument(loop, "xs"), draft.argument(loop, "length")
    require(item.annotation is None and not _is_deleted(body, item.name))
    parent, prepared = own_parent(draft, key, body.statement, "scan")
    name, split = draft.subkey(key.site, "step"), draft.spell(SPLIT, loop)
    if steps is None or (isinstance(steps, ir.Constant) and steps.value is None):
        if count is None or not (isinstance(count, ir.Constant) or is_path(count)):
            raise UnsureError
        require(len(body.mentions(item.name, function.start, function.end)) == 1)
        keys = f"{split}({parent}, {loop.of(count).text})"
        if steps:
            draft.replace(steps, keys)
        else:
            draft.append(loop.node, f"xs={keys}")
        draft.replace(item, name)
    else:
        first = next(node for node in function.body if not isinstance(node, ir.Constant))
        require(not is_lambda(function))
        keys, pair = f"{split}({parent}, {length(draft, loop.of(steps))})", draft.variable(key.site, "inputs", "pair")
        draft.replace(steps, f"({loop.of(steps).text}, {keys})")
        draft.replace(item, pair)
        draft.insert_above(body.of(first), f"{item.name}, {name} = {pair}")
    draft.replace(key.site.node, name)
    return f"{prepared}scan over `{keys}`, and use each step's key on {key.site.line}"
