"""Whether a key that an object stores can be advanced in place."""

from keylint.rewrite.cures.draft import Draft
from keylint.rewrite.sites import Site
from keylint.semantic.callers import may_be_traced
from keylint.semantic.index import index_of
from keylint.semantic.lookup.program import ProgramIndex
from keylint.semantic.names import dotted_name, resolve
from keylint.semantic.points_to.solver import PointsTo
from keylint.syntax import ir
from keylint.syntax.module import Module

_PLAIN_BASES = (".Env", ".Wrapper", ".VectorEnv", ".Dataset", ".IterableDataset")
_CONTROL_WRITES = ("__setattr__", "tree_flatten", "tree_flatten_with_keys", "_tree_flatten", "__hash__")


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
    is_mutable = _is_mutable(draft, cls, node.name)
    return is_mutable and not may_be_traced(draft.project, draft.module, cls.name, function.name)


def _is_mutable(draft: Draft, cls: ir.Class, attribute: str) -> bool:
    program = ProgramIndex(draft.project, draft.module)
    with draft.project.on_behalf_of(draft.module):
        program.trees.words_of(draft.module, index_of(draft.module).units_at(cls.members[0].start)[-1])
        classes = PointsTo(program).classes
        for each in classes.mro(cls):
            if any(classes.own(each, name) for name in (attribute, *_CONTROL_WRITES)):
                return False
            if not all(_is_plain_dataclass(program.trees.module(each), node) for node in each.decorators):
                return False
        return all(base.endswith(_PLAIN_BASES) for base in classes.outer_bases(cls))


def _is_plain_dataclass(module: Module, decorator: ir.Node) -> bool:
    name, given = (decorator.callee, decorator.arguments) if isinstance(decorator, ir.Call) else (decorator, [])
    return resolve(module, dotted_name(name), {}) == "dataclasses.dataclass" and not ir.argument(given, None, "frozen")
