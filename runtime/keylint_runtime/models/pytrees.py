"""`jax.tree`. An unknown tree has a few leaves."""

from dataclasses import dataclass, replace
from itertools import count

from keylint.knowledge.entry import Effect
from keylint_runtime.executor.attributes import attribute
from keylint_runtime.executor.calls import call
from keylint_runtime.executor.elements import elements, item
from keylint_runtime.executor.objects import Instance
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.scopes import MISSING
from keylint_runtime.executor.tape import bind, pure
from keylint_runtime.executor.trees import REST, branches, leaves, map_leaves, rebuild
from keylint_runtime.executor.values import FEW, Batch, Dynamic, KeyValue, StandIn, Value, batch, first_element
from keylint_runtime.models.rows import Effects, Models, Row
from keylint_runtime.models.transforms import repetitions


@dataclass(frozen=True, eq=False)
class Structure:
    """A tree definition, by an example of the tree."""

    example: Value

    @property
    def num_leaves(self) -> Value:
        return len(_known_leaves(self.example))


def _is_unknown(tree: Value) -> bool:
    """An array of unknown values, such as the result of a `vmap`, may be a tree of arrays."""
    inner = first_element(tree)
    return (isinstance(inner, StandIn) and inner.number is None) or (isinstance(tree, Batch) and tree.tree)


def _is_keys(run: Run, tree: Value) -> bool:
    """Whether an unknown value has been used as a key, or is an array of such."""
    return not (isinstance(tree, Batch) and tree.tree) and first_element(tree).token in run.keys


def _known_leaves(tree: Value) -> list[Value]:
    return [leaf for leaf in leaves(tree) if leaf is not None]


def _tree_of(run: Run, *found: Value) -> Batch:
    return batch(list(found), tree=True)


def _map(run: Run, row: Row, function: Value, rest: list[Value]) -> Value:
    step, counter = repetitions(run, run.path, "leaf"), count()

    def apply(*found: Value) -> Value:
        with run.inside(replace(step, index=next(counter))):
            path = [run.fresh("path", guessed=False)] if row.entry.with_path else []
            return call(run, function, [*path, *found])

    def walk(first: Value, others: list[Value], depth: int) -> Value:
        children = branches(first) if depth < 6 else None
        if children is not None:
            return rebuild(
                first, {n: walk(c, [_part(run, first, o, n) for o in others], depth + 1) for n, c in children.items()}
            )
        # Whatever is mapped beside a key or an array of keys is one leaf too.
        is_leaf = any(isinstance(other, KeyValue | Batch) and not _is_unknown(other) for other in others)
        if _is_unknown(first) and not is_leaf and not _is_keys(run, first):
            trees = [first, *others]
            return bind(run, _tree_of, *(apply(*(_leaf(run, t, i) for t in trees)) for i in range(FEW)))
        return None if first is None else apply(first, *others)

    return walk(rest[0], rest[1:], 0) if rest else MISSING


def _leaf(run: Run, tree: Value, index: int) -> Value:
    if branches(tree) is None and not _is_unknown(tree):
        return tree
    if isinstance(tree, Dynamic):
        is_stacked = isinstance(tree, Batch) and not tree.tree
        return pure(run, "a leaf", tree, index) if is_stacked else item(run, tree, index)
    found = _known_leaves(tree)
    return found[index] if index < len(found) else run.fresh("a leaf")


def _part(run: Run, like: Value, tree: Value, name: Value) -> Value:
    if name is REST:
        return tree.rest if isinstance(tree, Instance) else tree
    return attribute(run, tree, name) if isinstance(like, Instance) and isinstance(name, str) else item(run, tree, name)


def _leaves(tree: Value) -> Value:
    if _is_unknown(tree):
        return tree
    return [
        part
        for leaf in _known_leaves(tree)
        for part in ([leaf] if not isinstance(leaf, Batch) or not leaf.tree else leaf.items)
    ]


def _structure(run: Run, tree: Value = None, *_: Value, **__: Value) -> Value:
    return run.fresh("treedef") if any(map(_is_unknown, leaves(tree))) else Structure(tree)


def _flatten(run: Run, row: Row, rest: list[Value]) -> Value:
    if len(rest) != 1:
        return MISSING
    return (_leaves(rest[0]), _structure(run, rest[0])) if row.function.endswith("flatten") else _leaves(rest[0])


def _unflatten(run: Run, rest: list[Value]) -> Value:
    if len(rest) != 2:
        return MISSING
    treedef, supply = rest[0], elements(run, rest[1])
    if isinstance(treedef, Structure):
        return map_leaves(lambda old: None if old is None else next(supply, run.fresh("a leaf")), treedef.example)
    return bind(run, _tree_of, *(next(supply, run.fresh("a leaf")) for _ in range(FEW)))


def _broadcast(run: Run, value: Value, rest: list[Value]) -> Value:
    if len(rest) != 1 or not isinstance(value, Dynamic):
        return MISSING
    return map_leaves(lambda leaf: bind(run, _tree_of, *[value] * FEW) if _is_unknown(leaf) else value, rest[0])


EFFECTS: Effects = {
    Effect.TREE_OF: _broadcast,
    Effect.TREE_MAP: _map,
    Effect.LEAVES: _flatten,
    Effect.UNFLATTEN: _unflatten,
}
MODELS: Models = dict.fromkeys(("jax.tree.structure", "jax.tree_util.tree_structure", "jax.tree_structure"), _structure)
