"""Containers and records as pytrees."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from keylint_runtime.executor.objects import RECORD, Instance
from keylint_runtime.executor.values import Dynamic, Value

# Deeper than any real state, and a stop to cycles.
_MAX_DEPTH = 6
REST = object()


def branches(tree: Value) -> dict[Value, Value] | None:
    """The children of a node by index, key or name, or None for a leaf."""
    if isinstance(tree, tuple | list):
        return dict(enumerate(tree))
    if isinstance(tree, dict):
        return tree
    if isinstance(tree, Instance) and (tree.cls is RECORD or tree.cls.all_fields or tree.rest is not None):
        return tree.fields if tree.rest is None else {**tree.fields, REST: tree.rest}
    return None


def rebuild(tree: Value, children: dict[Value, Value]) -> Value:
    if isinstance(tree, Instance):
        rest = children.pop(REST, None)
        return replace(tree, fields=children, rest=rest)
    if isinstance(tree, dict):
        return children
    return tuple(children.values()) if isinstance(tree, tuple) else list(children.values())


def unshared(tree: Value, depth: int = _MAX_DEPTH) -> Value:
    """The tree in containers of its own, as a transform hands it to its function."""
    children = branches(tree) if depth else None
    if children is None or not any(isinstance(leaf, Dynamic) for leaf in leaves(tree, depth)):
        return tree
    return rebuild(tree, {name: unshared(child, depth - 1) for name, child in children.items()})


def leaves(tree: Value, depth: int = _MAX_DEPTH) -> Iterator[Value]:
    children = branches(tree) if depth else None
    if children is None:
        yield tree
    else:
        for child in children.values():
            yield from leaves(child, depth - 1)


def map_leaves(change: Callable[[Value], Value], tree: Value, depth: int = _MAX_DEPTH) -> Value:
    """The tree with each leaf changed. A part in which nothing changes keeps its identity."""
    children = branches(tree) if depth else None
    if children is None:
        return change(tree)
    changed = {name: map_leaves(change, child, depth - 1) for name, child in children.items()}
    return tree if all(changed[name] is child for name, child in children.items()) else rebuild(tree, changed)
