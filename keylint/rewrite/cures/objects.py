"""Whether a key that an object stores can be advanced in place."""

from contextlib import suppress

from keylint.rewrite.cures.draft import Draft
from keylint.rewrite.sites import Site, is_lambda
from keylint.semantic.callers import enclosing
from keylint.semantic.index import index_of
from keylint.semantic.lookup.program import ProgramIndex
from keylint.semantic.names import dotted_name, resolve
from keylint.semantic.points_to.solver import PointsTo
from keylint.source.errors import SourceError
from keylint.syntax import ir
from keylint.syntax.module import Module

_PLAIN_BASES = (".Env", ".Wrapper", ".VectorEnv", ".Dataset", ".IterableDataset")
_CONTROL_WRITES = ("__setattr__", "tree_flatten", "tree_flatten_with_keys", "_tree_flatten", "__hash__")
_TRANSFORMS = (
    "jit",
    "vmap",
    "pmap",
    "shard_map",
    "grad",
    "scan",
    "while_loop",
    "fori_loop",
    "cond",
    "switch",
    "checkpoint",
    "remat",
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
    return _is_mutable(draft, cls, node.name) and not _may_be_traced(draft, cls, function.name)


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


def _may_be_traced(draft: Draft, cls: ir.Class, method: str) -> bool:
    """Under a transform the write would leak a tracer. This goes by names, as a wrong yes only withholds a cure.

    A plain call from the body of a plain function is traced only if that function is.
    """
    modules = [draft.module]
    for word in (cls.name, draft.module.source.path.stem):
        for source in draft.project.mentioning(draft.module, word):
            with suppress(SourceError):
                modules.append(draft.project.module_of(source))
    names = [cls.name] if method == "__init__" else [cls.name, method]
    # Python calls such a method without naming it, so it is taken to run wherever an object is made.
    is_implicit = method.startswith("__") and method != "__init__"
    for name in names:
        for index in map(index_of, dict.fromkeys(modules)):
            for each in index.occurrences(name):
                around = (n for n in enclosing(each.unit.statements, each.node) if isinstance(n, ir.Function))
                functions = [*around]
                is_direct = each.role == "call" and len(functions) < 2 and not any(map(_is_wrapped, functions))
                words = index.mentions(each.unit).words
                if (is_implicit or not is_direct) and any(
                    w.endswith(_TRANSFORMS) or w.startswith("register_") for w in words
                ):
                    return True
                if (
                    each.unit.kind == "def"
                    and each.unit.name not in names
                    and (name != cls.name or method == "__init__")
                ):
                    names.append(each.unit.name)
    return False


def _is_wrapped(function: ir.Function) -> bool:
    return is_lambda(function) or bool(function.decorators)
