"""Whether a key that an object stores can be advanced in place."""

import re

from keylint.rewrite.cures.draft import Draft
from keylint.rewrite.cures.sites import Site
from keylint.syntax import ir
from keylint.syntax.module import Module
from keylint.syntax.project import Project

_PLAIN_BASES = frozenset({"object", "ABC", "Generic", "Env", "Wrapper", "VectorEnv", "Dataset", "IterableDataset"})
_CONTROLS_WRITES = frozenset({"__setattr__", "tree_flatten", "tree_flatten_with_keys", "_tree_flatten", "__hash__"})
_TRACES = re.compile(
    r"\b(?:\w*jit|\w*[vp]map|shard_map|\w*grad|scan|\w+_loop|cond|switch|checkpoint|remat|register_\w+)\b"
)


def can_advance(draft: Draft, key: Site, statement: Site) -> bool:
    """Only `self.key` in an ordinary method of a mutable class, which nothing in the project seems to trace."""
    node, method = key.node, statement.scope
    if not isinstance(node, ir.Attribute) or not isinstance(node.value, ir.Name) or not method or not method.parent:
        return False
    function, cls = method.node, method.parent.node
    if not isinstance(function, ir.Function) or not isinstance(cls, ir.Class) or function.decorators:
        return False
    if [parameter.name for parameter in function.parameters[:1]] != [node.value.name]:
        return False
    return _is_mutable(draft.project, draft.module, cls, node.name) and not _may_be_traced(draft, cls, function.name)


def _is_mutable(project: Project, module: Module, cls: ir.Class, attribute: str, depth: int = 8) -> bool:
    if any(unit.name in (attribute, *_CONTROLS_WRITES) for unit in cls.members) or not depth:
        return False
    for decorator in cls.decorators:
        name = module.code(decorator).partition("(")[0]
        imported = [node.target for node in module.bindings(name.partition(".")[0]) if isinstance(node, ir.Alias)]
        if not imported or not imported[0].startswith("dataclasses") or "frozen" in module.code(decorator):
            return False
    for base in (each.value if isinstance(each, ir.Subscript) else each for each in cls.bases):
        if found := _definition(project, module, module.code(base)):
            if not _is_mutable(project, *found, attribute, depth - 1):
                return False
        elif ir.last_name(base) not in _PLAIN_BASES:
            return False
    return True


def _definition(project: Project, module: Module, dotted: str) -> tuple[Module, ir.Class] | None:
    head, dot, rest = dotted.partition(".")
    nodes = module.bindings(head)
    if nodes and isinstance(nodes[-1], ir.Alias) and (target := project.resolve(module, nodes[-1].target + dot + rest)):
        module, nodes = target[0], target[0].bindings(target[1])
    return (module, nodes[0]) if len(nodes) == 1 and isinstance(nodes[0], ir.Class) else None


def _may_be_traced(draft: Draft, cls: ir.Class, method: str) -> bool:
    """Under a transform the write would leak a tracer. This goes by the text, as a wrong yes only withholds a cure."""
    module, mention = draft.module, re.compile(rf"\b{cls.name}\b|\.{method}\b")
    if method == "__init__":
        return any(
            mention.search(code) and _TRACES.search(code)
            for code in map(module.code, module.leaves())
            if cls.name in code
        )
    if any(mention.search(code) and _TRACES.search(code) for code in map(module.code, module.units)):
        return True
    others = [*draft.project.mentioning(module, cls.name), *draft.project.mentioning(module, module.source.path.stem)]
    return any(mention.search(other.text) and _TRACES.search(other.text) for other in others)
