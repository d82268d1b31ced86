"""The expressions, anywhere in the project, that may read a given variable or attribute."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from keylint.semantic.lookup.program import name_of_module
from keylint.semantic.lookup.trees import Definition, Unread
from keylint.semantic.lookup.variables import Variable
from keylint.semantic.points_to import attributes
from keylint.semantic.points_to.values import UNKNOWN, Class, Instance, Library, Namespace, Parent, Value
from keylint.syntax import ir
from keylint.syntax.module import Module

if TYPE_CHECKING:
    from keylint.semantic.points_to.solver import PointsTo


def reads_of(solver: PointsTo, write: ir.Node, name: str) -> Iterator[ir.Node]:
    """What may read the value of this write of a variable: the nearest first, so that a caller can stop early."""
    variable = solver.variables.of(write, name)
    yield from variable.reads_after(write)
    if isinstance(variable.scope, ir.Class):
        yield from _member_reads(solver, variable.scope, write, name)
    elif isinstance(variable.scope, Module):
        yield from foreign_reads(solver, variable)


def foreign_reads(solver: PointsTo, variable: Variable) -> Iterator[ir.Node]:
    """The reads of a global through imports, and as an attribute of its module or of one that imports it."""
    program, pending = solver.program, [variable]
    for each in pending:
        if not isinstance(each.scope, Module):
            continue
        for taken, alias in program.imports_of(each):
            if taken not in pending:
                pending.append(taken)
                yield from taken.reads_after(alias) if alias else taken.reads
    for name in dict.fromkeys(each.name for each in pending):
        holders = [each.scope for each in pending if each.name == name and isinstance(each.scope, Module)]
        for read, receiver in program.attribute_reads(name):
            if type(read) is Unread or _may_be_module(solver, receiver, holders):
                yield read
        yield from (node for node in program.find(name, "import") if type(node) is Unread)
    holders = [each.scope for each in pending if isinstance(each.scope, Module)]
    for call in (call for holder in holders for call in program.computed_reads(name_of_module(holder))):
        if any(Namespace(holder) in solver.rough.of(call.arguments[0].value) for holder in holders):
            yield call


def _may_be_module(solver: PointsTo, receiver: ir.Node, modules: list[Module]) -> bool:
    values = solver.rough.of(receiver)
    if any(Namespace(module) in values for module in modules):
        return True
    return UNKNOWN in values and any(is_handed_about(solver, module) for module in modules)


def is_handed_about(solver: PointsTo, module: Module) -> bool:
    """Whether the module may itself be a value, which an unknown object could then be."""
    return solver.program.loads_by_name or is_a_value(solver, module)


def is_a_value(solver: PointsTo, module: Module) -> bool:
    """Whether a file imports the module and uses it whole."""
    program = solver.program
    for alias in program.find(name_of_module(module), "import"):
        if isinstance(alias, ir.Alias) and Namespace(module) in solver.rough.written(alias):
            if program.is_used_bare(solver.trees.module(alias), alias.name):
                return True
    return False


def _member_reads(solver: PointsTo, cls: ir.Class, write: ir.Node, name: str) -> Iterator[ir.Node]:
    def may_find(value: Value) -> bool:
        if isinstance(value, Instance | Class):
            return write in solver.classes.members(value.node, name, is_exact=value.is_exact)
        return may_be_instance(solver, value, cls)

    for read, receiver in solver.program.attribute_reads(name):
        if any(map(may_find, solver.rough.of(receiver))):
            yield read
    for call in solver.program.computed_reads("getattr"):
        if any(
            isinstance(each, Instance | Class) and may_find(each) for each in solver.rough.of(call.arguments[0].value)
        ):
            yield call


def may_be_instance(solver: PointsTo, value: Value, cls: ir.Class) -> bool:
    """Whether the value may be an instance of the class, the class itself, or something that stands in for one."""
    classes = solver.classes
    match value:
        case Instance() | Class() | Parent():
            if not isinstance(value, Parent) and classes.members(value.node, "__getattr__"):
                return True
            is_exact = not isinstance(value, Parent) and value.is_exact
            return cls in classes.mro(value.node) if is_exact else classes.are_related(value.node, cls)
        case Library():
            handed = (each for _, each in solver.handed(value) if isinstance(each, Instance | Class))
            return attributes.may_be_own(value) or any(may_be_instance(solver, each, cls) for each in handed)
    return value is UNKNOWN


def is_named_by(solver: PointsTo, node: ir.Node, module: Module) -> bool:
    """Whether the module, or code that runs on import, may name the definition around the node, however indirectly."""
    trees = solver.trees
    pending, seen = [node], set[ir.Node]()
    for each in pending:
        *_, top = each, *trees.above(each)
        if trees.module(top) is module or not isinstance(top, Definition) or _may_be_registered(solver, top):
            return True
        if top not in seen:
            seen.add(top)
            pending += reads_of(solver, top, top.name)
    return False


def _may_be_registered(solver: PointsTo, definition: Definition) -> bool:
    """Whether a decorator of the project's, or its own base, may put it in a table."""
    subject = definition.subject
    if isinstance(subject, ir.Class) and solver.classes.members(subject, "__init_subclass__"):
        return True
    return any(not isinstance(value, Library) for each in subject.decorators for value in solver.rough.of(each))


def makers_of(solver: PointsTo, cls: ir.Class) -> Iterator[ir.Node]:
    """The definitions of a class and of its subclasses, and the receivers of their class methods, which all name it."""
    for each in (cls, *solver.classes.subclasses(cls)):
        yield solver.trees.definition[each]
        for method in solver.classes.methods(each, lambda _, code: "@classmethod" in code):
            yield from method.parameters[:1]


def name_of(write: ir.Node) -> str:
    assert isinstance(write, ir.Name | ir.Parameter | ir.Alias | Definition)
    return write.name
