"""What the result of a call may be."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from keylint import bounds
from keylint.knowledge import passage
from keylint.knowledge.entry import Effect
from keylint.semantic.points_to import attributes, contents, contexts
from keylint.semantic.points_to.values import (
    ANY,
    OUTSIDE,
    PLAIN,
    UNKNOWN,
    Bindings,
    Class,
    Container,
    Function,
    Given,
    Instance,
    Library,
    Parent,
    Rules,
    Value,
    Values,
    Wrapped,
)
from keylint.syntax import ir

if TYPE_CHECKING:
    from keylint.semantic.points_to.solver import PointsTo

WRAPPERS = frozenset(
    {Effect.JIT, Effect.VMAP, Effect.SHARD_MAP, Effect.TRACE, Effect.GRAD, Effect.TRANSPARENT, Effect.PARTIAL}
)
_ALIKE = {Effect.CHECKPOINT: Effect.TRANSPARENT, Effect.AXES_SCAN: Effect.TRACE}
"""Effects that differ in nothing that bears on the form of a key."""
_HANDS_BACK = frozenset({Effect.SAME, Effect.COPY, Effect.REPLACE, Effect.CONSTRAIN, Effect.AWAIT, Effect.REPEAT})
_GIVE_ARRAYS = ("jax.numpy.", "jax.lax.", "jax.nn.", "jax.random.", "jax.scipy.", "jax.tree", PLAIN.name)
LOWER, COMPILE = "lower", "compile"
"""The names of the `Wrapped` methods that take a jitted function to its next stage."""
STATIC = "staticmethod"
_MOST_GIVEN = 24
_MOST_WRAPPERS = 6


def effect_of(callee: Value) -> Effect | None:
    if isinstance(callee, Wrapped) and callee.effect is Effect.PARTIAL:
        return effect_of(callee.target)
    if isinstance(callee, Library):
        entry = callee.applied_entry
        effect = _ALIKE.get(entry.effect, entry.effect) if entry else None
        return effect if callee.entry or effect in WRAPPERS else None
    return None


def returned(solver: PointsTo, function: Function) -> Values:
    def work() -> Iterator[Value]:
        for node in solver.trees.exits(function.node):
            if ir.is_yield(node):
                yield UNKNOWN
            elif isinstance(node, ir.Return) and node.value:
                yield from solver.of(node.value, function.bindings)

    return solver.ask((function.node, function.bindings, "returned"), work)


def result(solver: PointsTo, callee: Value, given: Given, call: ir.Call, bindings: Bindings) -> Iterator[Value]:
    match callee:
        case Function():
            yield from returned(solver, contexts.called_with(callee, given, bindings))
        case Class():
            yield contexts.constructed(callee, given, bindings)
        case Instance():
            for method in attributes.attribute(solver, callee, "__call__"):
                is_code = isinstance(method, Function | Wrapped | Library)
                yield from result(solver, method, given, call, bindings) if is_code else [UNKNOWN]
        case Wrapped(effect=None, target=Container() as container):
            yield from _of_container(solver, container, callee.name, given, call, bindings)
        case Wrapped(effect=None) if not isinstance(callee.target, Library):
            yield from result(solver, callee.target, (RECEIVER, *given), call, bindings)
        case Wrapped() if callee.name == LOWER:
            yield Wrapped("jit", Effect.JIT, callee.target, (), lowered_at=call)
        case Wrapped() if callee.name == COMPILE:
            yield callee.target
        case Wrapped():
            bound = callee.given[1:] if callee.effect is Effect.PARTIAL else ()
            if callee.effect is Effect.GRAD:
                yield UNKNOWN
            else:
                bindings = contexts.joined(solver, callee, call, bindings) if bound else bindings
                yield from result(solver, callee.target, in_order((*bound, *given)), call, bindings)
        case Library():
            yield from _of_library(solver, callee, given, call, bindings)
        case Rules():
            pass  # they give what the function gives
        case _:
            yield UNKNOWN


RECEIVER = ir.Argument(0, 0, None, ANY)
"""Stands for an argument of which nothing is known."""


def in_order(given: Given) -> Given:
    return tuple(sorted(given, key=lambda each: each.keyword not in (None, "*")))


def _of_container(
    solver: PointsTo, container: Container, method: str, given: Given, call: ir.Call, bindings: Bindings
) -> Iterator[Value]:
    if method in contents.TAKERS:
        yield from contents.select(solver, container, ir.argument(given, 0))
        yield from solver.of(default) if (default := ir.argument(given, 1)) else ()
    elif (
        method in ("items", "values") and isinstance(call.callee, ir.Attribute) and _is_as_written(call, method, given)
    ):
        yield Container(call, bindings)
    else:
        yield container if method == "copy" else UNKNOWN


def _is_as_written(call: ir.Call, name: str, given: Given) -> bool:
    """Whether the call spells its function and all its arguments out, as a container is told by those."""
    return ir.last_name(call) == name and call.arguments == list(given)


def _of_library(solver: PointsTo, callee: Library, given: Given, call: ir.Call, bindings: Bindings) -> Iterator[Value]:
    def values(position: int | None, *keywords: str) -> Values:
        node = ir.argument(given, position, *keywords)
        return solver.of(node, bindings) if node else ()

    entry, effect, name = callee.entry, effect_of(callee), callee.last
    row = callee.applied_entry
    if row and effect in WRAPPERS and ir.argument(given, *row.at("function")):
        options = given if entry else (*given, *callee.given)
        for target in values(*row.at("function")):
            is_jitted = isinstance(target, Wrapped) and target.effect is Effect.JIT
            if effect is Effect.JIT and is_jitted and not any("shard" in (each.keyword or "") for each in options):
                yield target  # as in `model.apply = jit(model.apply)`, which would otherwise nest without end
                continue
            is_partial = effect is Effect.PARTIAL and entry and len(given) > 1 and call.arguments == list(given)
            made = Wrapped(name, effect, target, options, row, bindings if is_partial else ())
            yield made if _depth(target) < _MOST_WRAPPERS else UNKNOWN
    elif entry and effect in _HANDS_BACK:
        yield from values(*entry.at("value"))
    elif effect is Effect.FIELD:
        yield from values(None, "default")
        for factory in values(None, "default_factory"):
            yield from result(solver, factory, (), call, bindings)
    elif effect is Effect.NAMESPACE or callee.name == "builtins.dict":
        yield Container(call, bindings) if call.arguments == list(given) else UNKNOWN
    elif name in passage.LOADERS and not callee.name.startswith("json."):
        yield UNKNOWN
    elif callee.name.startswith("builtins.") and "()" not in callee.name:
        yield from _of_builtin(solver, name, values(0), given, call, bindings)
    else:
        if callee.owner and name in passage.SAME_OBJECT:
            yield Instance(callee.owner, is_exact=False)
            return
        rebuilds = effect is Effect.TREE_MAP or callee.name.rpartition(".")[0] in passage.REBUILD_TREES
        if rebuilds and effect is not Effect.DRAW and name.islower():
            yield UNKNOWN
        if callee.name.startswith(_GIVE_ARRAYS) and "initializers" not in callee.name:
            yield PLAIN
            return
        stem = callee.name + "()" if len(callee.name) < bounds.LIBRARY_NAME.limit else OUTSIDE.name
        yield Library(stem, (*given, *callee.given)[:_MOST_GIVEN], bindings or callee.bindings)
        if callee.name.endswith("()") and (wrapped := ir.argument(callee.given, 0)):
            for function in solver.of(wrapped, callee.bindings):
                yield from returned(solver, function) if isinstance(function, Function) else ()


def _depth(value: Value) -> int:
    return 1 + _depth(value.target) if isinstance(value, Wrapped) else 0


def _of_builtin(
    solver: PointsTo, name: str, firsts: Values, given: Given, call: ir.Call, bindings: Bindings
) -> Iterator[Value]:
    if name == "super":
        classes = (above for above in solver.trees.above(call) if isinstance(above, ir.Class))
        method = None if given else solver.trees.function_around(call)
        receiver = next((each for owner, each in bindings if owner is method and isinstance(each, Instance)), None)
        yield Parent(cls, receiver) if (cls := next(classes, None)) else UNKNOWN
    elif name == "getattr":
        text = ir.text_in(ir.argument(given, 1))
        for base in firsts:
            yield from attributes.attribute(solver, base, text) if text else attributes.any_attribute(solver, base)
        yield from solver.of(default) if (default := ir.argument(given, 2)) else ()
    elif name == "type" and len(given) == 1:
        yield from (Class(each.node, each.is_exact) if isinstance(each, Instance) else UNKNOWN for each in firsts)
    elif name == "next":
        yield from (each for base in firsts for each in contents.select(solver, base, contents.EACH))
    elif name == STATIC:
        is_decorator = call in solver.trees.decorations
        yield from (each if is_decorator else Wrapped(STATIC, Effect.TRANSPARENT, each, ()) for each in firsts)
    elif name in contents.COLLECTORS and given and _is_as_written(call, name, given):
        yield Container(call, bindings)
    elif name in ("map", "filter", "max", "min", "sum", "type", "property", *contents.COLLECTORS):
        yield UNKNOWN
    else:
        yield Library(f"builtins.{name}()")
