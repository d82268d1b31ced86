"""Cures for a key that the body of a `lax` loop captures, so that no carry can advance it."""

from keylint.rewrite.cures.bodies import arange_count, body_of, length
from keylint.rewrite.cures.draft import Draft
from keylint.rewrite.cures.keys import Key, own_parent
from keylint.rewrite.cures.splits import FOLD, SPLIT
from keylint.rewrite.sites import Site, UnsureError, is_lambda, is_path, require
from keylint.syntax import ir


def fold_counter(draft: Draft, key: Key, loop: Site) -> str:
    if draft.calls(loop, "jax.lax.fori_loop"):
        given, position = draft.argument(loop, "function"), 0
    else:
        require(draft.calls(loop, "jax.lax.scan", "jax.lax.map"))
        given, position = draft.argument(loop, "function"), int(draft.calls(loop, "jax.lax.scan"))
        steps = draft.argument(loop, "xs")
        require(steps and arange_count(draft, loop.of(steps)))
    body, function = body_of(loop, given, key.site)
    require(len(function.parameters) > position)
    index = function.parameters[position]
    name, variable = index.name, body.of(index).variable(index.name)
    require(key.site.variable(name) is variable and len(variable.writes) == 1 and not _is_deleted(body.of(index), name))
    if name.startswith(("_", "unused")) and not variable.reads:
        draft.replace(index, name := draft.variable(key.site, "i", "step", "index"))
    parent, prepared = own_parent(draft, key, body.statement, *key.purposes())
    folded = f"{draft.spell(FOLD, key.site)}({parent}, {name})"
    draft.replace(key.site.node, folded)
    return f"{prepared}fold the loop's counter in, with `{folded}` on {key.site.line}"


def _is_deleted(parameter: Site, name: str) -> bool:
    return any(getattr(each.statement.node, "keyword", "") == "del" for each in parameter.mentions(name))


def scan_over_keys(draft: Draft, key: Key, loop: Site) -> str:
    require(draft.calls(loop, "jax.lax.scan"))
    body, function = body_of(loop, draft.argument(loop, "function"), key.site)
    require(len(function.parameters) == 2)
    item, steps, count = function.parameters[1], draft.argument(loop, "xs"), draft.argument(loop, "length")
    require(item.annotation is None and not _is_deleted(body.of(item), item.name))
    parent, prepared = own_parent(draft, key, body.statement, "scan")
    name, split = draft.subkey(key.site, "step"), draft.spell(SPLIT, loop)
    if steps is None or ir.is_none(steps):
        if count is None or not (isinstance(count, ir.Constant) or is_path(count)):
            raise UnsureError
        require(not body.of(item).mentions(item.name))
        keys = f"{split}({parent}, {loop.of(count).text})"
        if steps:
            draft.replace(steps, keys)
        else:
            draft.append(loop.node, f"xs={keys}")
        draft.replace(item, name)
    else:
        first = next(node for node in function.body if not isinstance(node, ir.Constant))
        # Beside a length, the steps may be None.
        require(not is_lambda(function) and count is None)
        keys, pair = (
            f"{split}({parent}, {length(draft, loop.of(steps), 0, body.of(item))})",
            draft.variable(key.site, "inputs", "pair"),
        )
        draft.replace(steps, f"({loop.of(steps).text}, {keys})")
        draft.replace(item, pair)
        draft.insert_above(body.of(first), f"{item.name}, {name} = {pair}")
    draft.replace(key.site.node, name)
    return f"{prepared}scan over `{keys}`, and use each step's key on {key.site.line}"
