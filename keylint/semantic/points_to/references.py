"""The expressions, anywhere in the project, that may read a given variable or attribute."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from keylint.knowledge.conventions import is_test_file
from keylint.semantic.lookup.circle import name_of_module
from keylint.semantic.lookup.trees import Definition, Unread
from keylint.semantic.lookup.variables import Variable
from keylint.semantic.points_to import attributes
from keylint.semantic.points_to.values import UNKNOWN, Class, Instance, Library, Namespace, Parent, Value
from keylint.syntax import ir
from keylint.syntax.module import Module

if TYPE_CHECKING:
    from keylint.semantic.points_to.sources import Sources


def reads_of(sources: Sources, write: ir.Node, name: str) -> Iterator[ir.Node]:
    """What may read the value of this write of a variable: the nearest first, so that a caller can stop early."""
    variable = sources.variables.of(write, name)
    yield from variable.reads_after(write)
    if isinstance(variable.scope, ir.Class):
        yield from _member_reads(sources, variable.scope, write, name)
    elif isinstance(variable.scope, Module):
        yield from foreign_reads(sources, variable)


def foreign_reads(sources: Sources, variable: Variable) -> Iterator[ir.Node]:
    """The reads of a global through imports, and as an attribute of its module or of one that imports it."""
    circle, pending = sources.circle, [variable]
    for each in pending:
        if not isinstance(each.scope, Module):
            continue
        for taken, alias in circle.imports_of(each):
            if taken not in pending:
                pending.append(taken)
                yield from taken.reads_after(alias) if alias else taken.reads
    for name in dict.fromkeys(each.name for each in pending):
        holders = [each.scope for each in pending if each.name == name and isinstance(each.scope, Module)]
        for read, receiver in circle.attribute_reads(name):
            if type(read) is Unread or _may_be_module(sources, receiver, holders):
                yield read
        yield from (node for node in circle.find(name, "import") if type(node) is Unread)
    holders = [each.scope for each in pending if isinstance(each.scope, Module)]
    for call in (call for holder in holders for call in circle.computed_reads(name_of_module(holder))):
        if any(Namespace(holder) in sources.rough.of(call.arguments[0].value) for holder in holders):
            yield call


def _may_be_module(sources: Sources, receiver: ir.Node, modules: list[Module]) -> bool:
    values = sources.rough.of(receiver)
    if any(Namespace(module) in values for module in modules):
        return True
    return UNKNOWN in values and any(is_handed_about(sources, module) for module in modules)


def is_handed_about(sources: Sources, module: Module) -> bool:
    """Whether the module may itself be a value, which an unknown object could then be."""
    return sources.circle.loads_by_name or is_a_value(sources, module)


def is_a_value(sources: Sources, module: Module) -> bool:
    """Whether a file imports the module and uses it whole."""
    circle = sources.circle
    for alias in circle.find(name_of_module(module), "import"):
        if isinstance(alias, ir.Alias) and Namespace(module) in sources.rough.written(alias):
            if circle.is_used_bare(sources.trees.module(alias), alias.name):
                return True
    return False


def _member_reads(sources: Sources, cls: ir.Class, write: ir.Node, name: str) -> Iterator[ir.Node]:
    def may_find(value: Value) -> bool:
        if isinstance(value, Instance | Class):
            return write in sources.classes.members(value.node, name, is_exact=value.is_exact)
        return may_be_instance(sources, value, cls)

    for read, receiver in sources.circle.attribute_reads(name):
        if any(map(may_find, sources.rough.of(receiver))):
            yield read
    for call in sources.circle.computed_reads("getattr"):
        if any(
            isinstance(each, Instance | Class) and may_find(each) for each in sources.rough.of(call.arguments[0].value)
        ):
            yield call


def may_be_instance(sources: Sources, value: Value, cls: ir.Class) -> bool:
    """Whether the value may be an instance of the class, the class itself, or something that stands in for one."""
    classes = sources.classes
    match value:
        case Instance() | Class() | Parent():
            if not isinstance(value, Parent) and classes.members(value.node, "__getattr__"):
                return True
            is_exact = not isinstance(value, Parent) and value.is_exact
            return cls in classes.lineage(value.node) if is_exact else classes.are_related(value.node, cls)
        case Library():
            handed = (each for _, each in sources.handed(value) if isinstance(each, Instance | Class))
            return attributes.may_be_own(value) or any(may_be_instance(sources, each, cls) for each in handed)
    return value is UNKNOWN


def may_run(sources: Sources, node: ir.Node) -> bool:
    """Nothing outside calls a test, so its keys get only to definitions that it names, however indirectly."""
    circle, trees = sources.circle, sources.trees
    if not is_test_file(circle.home.source.path.stem) or circle.loads_by_name:
        return True
    pending, seen = [node], set[ir.Node]()
    for each in pending:
        *_, top = each, *trees.above(each)
        is_test = is_test_file(trees.module(top).source.path.stem)
        if is_test or not isinstance(top, Definition) or _may_be_registered(sources, top):
            return True
        if top not in seen:
            seen.add(top)
            pending += reads_of(sources, top, top.name)
    return False


def _may_be_registered(sources: Sources, definition: Definition) -> bool:
    """Whether a decorator of the project's, or its own base, may put it in a table."""
    subject = definition.subject
    if isinstance(subject, ir.Class) and sources.classes.members(subject, "__init_subclass__"):
        return True
    return any(not isinstance(value, Library) for each in subject.decorators for value in sources.rough.of(each))


def makers_of(sources: Sources, cls: ir.Class) -> Iterator[ir.Node]:
    """The definitions of a class and of its heirs, and the receivers of their class methods, which all name it."""
    for each in (cls, *sources.classes.heirs(cls)):
        yield sources.trees.definition[each]
        for method in sources.classes.methods(each, lambda _, code: "@classmethod" in code):
            yield from method.parameters[:1]


def name_of(write: ir.Node) -> str:
    assert isinstance(write, ir.Name | ir.Parameter | ir.Alias | Definition)
    return write.name
