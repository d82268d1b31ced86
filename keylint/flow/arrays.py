"""Array functions that move keys about, or choose between values."""

from keylint.flow import operators, pytrees, sequences
from keylint.flow.destinations import Hazard
from keylint.flow.state import Run
from keylint.flow.trail import Arguments
from keylint.flow.values import Constant, Member, Record, Repeated, Value, View, origins_of
from keylint.syntax import ir


def move(run: Run, array: Value, arguments: Arguments, node: ir.Node) -> Value:
    """A reshape or a concatenation. What it is told about axes was written for keys with an axis of words."""
    run.destinations.expose(Hazard.INSPECTED, run.frame, node, array)
    if isinstance(array, Repeated):
        return array
    moved = run.fresh(array)
    moved.is_key, moved.name = array.is_key, array.name
    if not isinstance(array, Record):
        moved.identity = run.identity("moved", array.identity, *(value.identity for value in arguments.values()))
    return moved


def stack(run: Run, parts: Value, arguments: Arguments, node: ir.Node) -> Value:
    if len(arguments.all()) > 1:
        run.destinations.expose(Hazard.NUMERIC, run.frame, node, parts)
    if isinstance(parts, Repeated) and parts.parent:
        return sequences.repeated(run, parts.parent, False)
    if isinstance(parts, View) and parts.parent:
        return sequences.view(run, parts.parent, parts.offset, parts.length, False)
    if not isinstance(parts, Record):
        return parts if parts.looks_like_key() or parts.origins or parts.generator else run.fresh(parts)
    run.destinations.meet(run.frame, node, *parts.items)
    if parts.exact and len(parts.items) > 1 and len(set(parts.items)) == 1 and parts.items[0].looks_like_key():
        return sequences.repeated(run, parts.items[0], False)
    stacked = run.blend(*parts.items)
    stacked.stacked = parts.items
    stacked.rank = None if stacked.rank is None else stacked.rank + 1
    return stacked


def repeat(run: Run, item: Value, arguments: Arguments, node: ir.Node) -> Value:
    """`broadcast_to`, `tile` and their kin."""
    if len(arguments.all()) > 1:
        run.destinations.expose(Hazard.INSPECTED, run.frame, node, item)
    # `key[None]` and `expand_dims` only make room for the copies.
    if item.parent and isinstance(step := getattr(item, "step", None), Constant | Record):
        parts = step.items if isinstance(step, Record) else [step]
        if parts and isinstance(parts[0], Constant) and parts[0].value is None:
            item = item.parent
    if isinstance(item, Record) and item.kind in ("object", "dict", "tuple"):
        return pytrees.rebuild(run, item, lambda leaf: repeat(run, leaf, Arguments(), node))
    if not item.looks_like_key() or item.rank or isinstance(item, Record):
        run.destinations.lose(run.frame, item)
        return run.fresh(item)
    return sequences.repeated(run, item, False)


def select(run: Run, arguments: Arguments, node: ir.Node) -> Value:
    """`where` or `select`: both alternatives were computed, and one is kept."""
    condition, *alternatives = arguments.values()
    if isinstance(condition, Record) and alternatives and isinstance(alternatives[0], Record):
        alternatives = [*alternatives[0].items, *alternatives[1:]]  # `jnp.select` takes lists
        operators.pick(run, alternatives, run.fresh(), node)
    elif len(alternatives) > 2:
        operators.pick(run, alternatives, condition, node)
    elif len(alternatives) == 2:
        first, second = alternatives
        operators.mask(run, first, condition, True, second)
        leaves = first.parent if isinstance(first, Member) and first.counter else None
        if leaves and leaves.parent and isinstance(second, Member) and second.counter:
            # A leaf has the taint of its whole tree, so a step counter that is read from the old state and put into
            # the new one would tie the old draws to both the condition and the new state.
            operators.mask_draws(run, second.taint & ~leaves.parent.taint, condition, False)
        else:
            operators.mask(run, second, condition, False, first)
    if origins_of(*alternatives):
        run.destinations.meet(run.frame, node, *alternatives)
        if any(alternative.rank != 0 for alternative in alternatives):
            run.destinations.expose(Hazard.INSPECTED, run.frame, node, *alternatives)
    chosen = run.blend(*alternatives)
    chosen.taint |= condition.taint
    return chosen
