"""Operations on every leaf of a pytree, as transforms do to their arguments and results."""

from collections.abc import Callable

from keylint.flow import sequences, values
from keylint.flow.state import Run
from keylint.flow.values import MAX_NESTING, Choice, Constant, External, Record, Repeated, Symbol, Value, origins_of
from keylint.syntax import ir


def rebuild(run: Run, tree: Value, leaf: Callable[[Value], Value], depth: int = MAX_NESTING) -> Value:
    """A copy of the containers in `tree`, with `leaf` applied to everything else."""
    if isinstance(tree, Choice):
        return run.spread(tree, lambda option: rebuild(run, option, leaf, depth))
    if not isinstance(tree, Record) or tree.kind in ("iterator", "spec"):
        return leaf(tree)
    if not depth:
        run.destinations.lose(run.frame, tree)
        return run.fresh(tree)
    copy = run.record(tree.kind, [rebuild(run, item, leaf, depth - 1) for item in tree.items])
    copy.fields = {i: (step, rebuild(run, held, leaf, depth - 1)) for i, (step, held) in (tree.fields or {}).items()}
    copy.exact, copy.cls, copy.name, copy.held = tree.exact, tree.cls, tree.name, tree.held
    copy.base = tree.base and leaf(tree.base)
    return copy


def is_static(value: Value) -> bool:
    return isinstance(value, Constant | values.Callable | External)


def sliced(run: Run, tree: Value, index: Value, node: ir.Node) -> Value:
    """What one lane or pass gets of a tree that is mapped over its leading axis."""

    def leaf(array: Value) -> Value:
        if is_static(array) or (isinstance(array, Repeated) and array.listed):
            return array
        if isinstance(array, Record):
            return run.fresh(array)
        item = sequences.element(run, array, index, node)
        if item.parent is array and not isinstance(array, values.Split):
            item.cls, item.annotation, item.library = array.cls, array.annotation, array.library
            item.is_key = item.is_key or (array.is_key and array.rank != 0)
        return item

    return rebuild(run, tree, leaf)


def stacked(run: Run, tree: Value) -> Value:
    """What comes out of a transform of which each lane or pass returned `tree`."""

    def leaf(item: Value) -> Value:
        array = run.fresh(item)
        array.inherit(item, None if item.rank is None else item.rank + 1)
        array.cls = item.cls
        return array

    return rebuild(run, tree, leaf)


def meet(run: Run, node: ir.Node, first: Value, second: Value, depth: int = MAX_NESTING) -> None:
    """The two trees must match leaf for leaf in dtype, as a loop's carries and a condition's branches do."""
    if first is second or not origins_of(first, second):
        return
    if isinstance(first, Choice) or isinstance(second, Choice):
        choice, other = (first, second) if isinstance(first, Choice) else (second, first)
        for _, option in run.options(choice):
            meet(run, node, option, other, depth)
    elif isinstance(first, Record) or isinstance(second, Record):
        record, other = (first, second) if isinstance(first, Record) else (second, first)
        assert isinstance(record, Record)
        steps = [*map(run.constant, range(len(record.items))), *(step for step, _ in (record.fields or {}).values())]
        for step in steps if depth else ():
            held = sequences.element(run, record, step, node)
            if isinstance(other, Record) or origins_of(held):
                meet(run, node, held, sequences.element(run, other, step, node), depth - 1)
    elif not any(_follows_its_input(leaf) for leaf in (first, second)):
        run.destinations.meet(run.frame, node, first, second)


def _follows_its_input(leaf: Value) -> bool:
    """Whether the leaf came out of unseen code, which hands back keys of the kind that it was given."""
    sources = (ancestor.source for ancestor in values.lineage(leaf) if isinstance(ancestor, Symbol))
    return not leaf.origins and "given raw keys" in sources
