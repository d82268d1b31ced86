"""Cures for a key that a loop does not change: a statement, a comprehension or one of `lax`."""

from collections.abc import Iterator
from functools import partial

from keylint.facts import Repeater
from keylint.rewrite.cures.bodies import arange_count, body_of, length
from keylint.rewrite.cures.certainty import Key
from keylint.rewrite.cures.counts import ForLoop, for_loops
from keylint.rewrite.cures.draft import Cure, Draft
from keylint.rewrite.cures.keys import advance, folded, own_parent
from keylint.rewrite.cures.naming import subkey
from keylint.rewrite.cures.sequences import split_once, use_spares
from keylint.rewrite.cures.splits import FOLD, SEEDS, SPLIT
from keylint.rewrite.cures.variables import sources
from keylint.rewrite.sites import Site, argument, is_lambda, is_path, require
from keylint.syntax import ir


def in_python_loop(key: Key, repeater: Repeater, neighbours: list[Key]) -> Iterator[Cure]:
    """`neighbours` are all the faulty uses of the same variable in the loop."""
    start = repeater.span.start if repeater.span.module is key.module else None
    loops = [each for each in for_loops(key) if each.node.start == start]
    # A key that each iteration makes from its seed again is no newer for being split, and is often meant to repeat.
    seeded = (each for each in sources(key) if each.function in SEEDS)
    require(not any(loop.body.holds(each) for each in seeded for loop in loops))
    yield from (partial(_complete_fold, key=key, loop=loop) for loop in loops)
    around = (each.node for each in key.statement.outwards() if each != key.statement)
    if any(isinstance(node, ir.Loop) and node.start == start for node in around):
        yield from _in_each_iteration(key, neighbours)
    # A fold runs only where the use does, while `split(key, n)` raises where a negative `n` ends the loop at once.
    yield from (partial(_fold_counter, key=key, loop=loop) for loop in loops)


def in_lax_loop(key: Key, repeater: Repeater, neighbours: list[Key]) -> Iterator[Cure]:
    yield from _in_each_iteration(key, neighbours)
    # No carry can advance a key that the body captures.
    if repeater.span.module is key.module and (loop := Site.at(repeater.span).parent):
        yield from (partial(cure, key=key, loop=loop) for cure in (_fold_step, _scan_over_keys))


def _in_each_iteration(key: Key, neighbours: list[Key]) -> Iterator[Cure]:
    yield partial(use_spares, keys=[key])
    if len(neighbours) > 1:
        yield from (partial(cure, keys=neighbours) for cure in (split_once, advance))
    yield partial(advance, keys=[key])


def _is_ignored(target: Site, body: Site) -> bool:
    """Whether the target is a `_` that only stands where a name must."""
    return target.text == "_" and not any(body.holds(each) and not each.is_target for each in target.mentions("_"))


def _counter(draft: Draft, loop: ForLoop, at: Site) -> str:
    """A count of the iterations that can be folded in at this site."""
    (node, target, iterable, body), index = loop, loop.counter
    if index and isinstance(index.node, ir.Name) and index.text != "_" and loop.holds_count(index, at):
        return loop.as_data(index.text)
    name = draft.variable(target, "i", "j", "index")
    if index and _is_ignored(index, body):
        draft.replace(index.node, name)
        return loop.as_data(name)
    # The start of a range may tell one run or shard from another, as a count from 0 would not.
    require((not loop.is_range or loop.starts_at_constant) and not at.variable("enumerate").writes)
    is_bare = isinstance(target.node, ir.Display) and target.node.items[-1].end == target.node.end
    require(not isinstance(iterable.node, ir.Display) or iterable.text[0] in "([{")
    before = draft.module.masked[: node.start].rstrip()
    require(draft.module.masked[node.start : target.node.start].strip() == "for" and not before.endswith("async"))
    draft.replace(target.node, f"{name}, ({target.text})" if is_bare else f"{name}, {target.text}")
    draft.insert(iterable.node.start, "enumerate(")
    draft.insert(iterable.node.end, ")")
    return name


def _complete_fold(draft: Draft, key: Key, loop: ForLoop) -> None:
    """The key comes from a fold inside the loop, whose data leaves this loop out."""
    fold, *others = require(sources(key)) if isinstance(key.node, ir.Name) else [key]
    require(not others and fold.function == FOLD and loop.body.holds(fold))
    parent, data = (fold.of(require(argument(fold.node, *place))) for place in ((0, "key"), (1, "data")))
    bounds = ir.children(loop.iterable.node)[1:] if loop.iterable.calls_builtin("range") else []
    name = _counter(draft, loop, fold)
    if len(bounds) == 2 and fold.of(bounds[0]).text == data.text:
        draft.replace(data.node, name)
    else:
        draft.replace(parent.node, folded(draft, fold, parent.text, name))


def _fold_counter(draft: Draft, key: Key, loop: ForLoop) -> None:
    parent = own_parent(draft, key, loop.body.statement)
    draft.replace(key.node, folded(draft, key, parent, _counter(draft, loop, key)))


def _fold_step(draft: Draft, key: Key, loop: Site) -> None:
    if loop.function != "jax.lax.fori_loop":
        require(loop.function in ("jax.lax.scan", "jax.lax.map") and arange_count(loop.of(require(loop.given("xs")))))
    position = int(loop.function == "jax.lax.scan")
    body, function = body_of(loop, loop.given("function"), key)
    require(len(function.parameters) > position)
    index = function.parameters[position]
    name, variable = index.name, body.of(index).variable(index.name)
    require(key.variable(name) is variable and len(variable.writes) == 1 and not _is_deleted(body.of(index), name))
    if name.startswith(("_", "unused")) and not variable.reads:
        draft.replace(index, name := draft.variable(key, "i", "step", "index"))
    draft.replace(key.node, folded(draft, key, own_parent(draft, key, body.statement), name))


def _is_deleted(parameter: Site, name: str) -> bool:
    return any(getattr(each.statement.node, "keyword", "") == "del" for each in parameter.mentions(name))


def _scan_over_keys(draft: Draft, key: Key, loop: Site) -> None:
    require(loop.function == "jax.lax.scan")
    body, function = body_of(loop, loop.given("function"), key)
    require(len(function.parameters) == 2)
    item, steps, count = function.parameters[1], loop.given("xs"), loop.given("length")
    require(item.annotation is None and not _is_deleted(body.of(item), item.name))
    parent = own_parent(draft, key, body.statement, "scan")
    name, split = subkey(draft, key, "step"), draft.spell(SPLIT, loop)
    if steps is None or ir.is_none(steps):
        count = require(count)
        require(isinstance(count, ir.Constant) or is_path(count))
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
        keys = f"{split}({parent}, {length(draft, loop.of(steps), 0, body.of(item))})"
        pair = draft.variable(key, "inputs", "pair")
        draft.replace(steps, f"({loop.of(steps).text}, {keys})")
        draft.replace(item, pair)
        draft.insert_above(body.of(first), f"{item.name}, {name} = {pair}")
    draft.replace(key.node, name)
