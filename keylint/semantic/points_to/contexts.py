"""Call-site and object sensitivity: which call a parameter comes from, and which construction an attribute.

A context only narrows an answer. Where one is dropped, every call or construction in the project counts.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from keylint import bounds
from keylint.knowledge.entry import Effect
from keylint.semantic.lookup.trees import function_of
from keylint.semantic.points_to import attributes, callers, references
from keylint.semantic.points_to.values import (
    Bindings,
    Class,
    Container,
    Function,
    Given,
    Instance,
    Library,
    Parent,
    Site,
    Value,
    Wrapped,
)
from keylint.syntax import ir

if TYPE_CHECKING:
    from keylint.semantic.points_to.solver import PointsTo


def called_with(function: Function, given: Given, bindings: Bindings) -> Function:
    others = (each for each in function.bindings if each[0] is not function.node or isinstance(each[1], Instance))
    return replace(function, bindings=(*others, (function.node, _site(given, function.is_bound, bindings))))


def _site(given: Given, is_bound: bool, bindings: Bindings) -> Site:
    is_fixed = all(type(each.value) is ir.Constant for each in given)
    return _limited(Site(given, is_bound, () if is_fixed else bindings), bounds.CONTEXT.limit)


def _limited(site: Site, depth: int) -> Site:
    if site.depth <= depth:
        return site

    def cut(inner: Site | Instance) -> Site | Instance:
        if isinstance(inner, Site):
            return _limited(inner, depth - 1)
        return replace(inner, made=inner.made and _limited(inner.made, depth - 1))

    return replace(site, bindings=tuple((each, cut(inner)) for each, inner in site.bindings) if depth > 1 else ())


def dropped(value: Value) -> Value:
    match value:
        case Instance():
            return Instance(value.node, value.is_exact)
        case Wrapped():
            return replace(value, target=dropped(value.target), bindings=())
        case Function() | Container() | Library() if value.bindings:
            return replace(value, bindings=())
    return value


def joined(solver: PointsTo, callee: Wrapped, call: ir.Node, bindings: Bindings) -> Bindings:
    """One context for the arguments of a `partial` and those of its call, which may be in two runs of one function."""
    if callee.bindings == bindings or len(callee.given) < 2:
        return bindings
    around = {solver.trees.outermost_function(each) for each in (callee.given[-1], call)}
    return tuple(dict.fromkeys((*callee.bindings, *bindings))) if len(around) > 1 else ()


def on(receiver: Instance, method: ir.Function, value: Value) -> Value:
    """The method in the context of this object, so that what it reads of `self` is no other object's."""
    if isinstance(value, Wrapped) and value.effect is not Effect.PARTIAL:
        return replace(value, target=on(receiver, method, value.target))
    is_itself = isinstance(value, Function) and value.node is method
    return Function(method, bindings=((method, receiver),)) if is_itself else value


def constructed(cls: Class, given: Given, bindings: Bindings) -> Instance:
    is_told_apart = cls.is_exact and any(type(each.value) is not ir.Constant for each in given)
    return Instance(cls.node, cls.is_exact, _site(given, True, bindings) if is_told_apart else None)


def construction(solver: PointsTo, instance: Instance) -> Site | None:
    """The call that made it, if that call's arguments are all that its constructor ever gets."""
    made = instance.made
    return made if made and solver.ask((instance.node, "plainly"), lambda: _if_plain(solver, instance.node)) else None


def _if_plain(solver: PointsTo, cls: ir.Class) -> list[Value]:
    classes, rough = solver.classes, solver.rough
    decorated = (value for each in classes.mro(cls) for value in rough.of(solver.trees.definition[each].value))
    again = solver.program.find("__init__", "called anew")
    holders = (value for each in again if type(each) is ir.Attribute for value in rough.of(each.value))
    is_changed = (
        classes.members(cls, "__new__")
        or any(classes.members(each, "__call__") for each in classes.metaclasses(cls))
        or not all(type(each) is Class or callers.keeps_arguments(each) for each in decorated)
        or any(attributes.stored(solver, "__init__", Class(cls)))
        or any(
            references.may_be_instance(solver, Parent(each.node) if type(each) is Class else each, cls)
            for each in holders
        )
    )
    return [] if is_changed else [Class(cls)]


def of_write(solver: PointsTo, instance: Value, holder: ir.Node) -> Bindings:
    """The context in which `holder.name = ...` writes to this object."""
    if not (isinstance(instance, Instance) and instance.made and type(holder) is ir.Name):
        return ()
    writes = solver.variables.of(holder, holder.name).writes
    if len(writes) != 1 or not isinstance(writes[0], ir.Parameter) or not callers.is_receiver(solver, writes[0]):
        return ()
    method = solver.trees.parent[writes[0]]
    assert isinstance(method, ir.Function)
    site = construction(solver, instance) if method.name == "__init__" else None
    order = solver.classes.mro(instance.node)
    is_chain = not solver.classes.outer_bases(instance.node) or all(len(each.bases) == 1 for each in order)
    for owner in order if site else ():
        match list(map(function_of, solver.classes.own(owner, "__init__"))):
            case [ir.Function(decorators=[]) as constructor] if site:
                bindings: Bindings = ((constructor, instance), (constructor, site))
                if constructor is method:
                    return bindings
                site = _passed_up(solver, constructor, bindings) if is_chain else None
            case [] if not solver.classes.own(owner, "__post_init__"):
                continue
            case _:
                break
    return ((method, instance),)


def _passed_up(solver: PointsTo, constructor: ir.Function, bindings: Bindings) -> Site | None:
    """The constructor's one call of `super().__init__`."""
    match [each for each in solver.trees.within(constructor, "__init__") if type(each) is ir.Attribute]:
        case [ir.Attribute(value=ir.Call(callee=ir.Name(name="super"), arguments=[])) as inherited]:
            call = solver.trees.call_of(inherited)
            return _site(tuple(call.arguments), True, bindings) if call else None
    return None
