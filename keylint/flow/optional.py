"""The facts of the opt-in rules that need no flow: generator settings, unused keys and pinned draws."""

import re
from collections.abc import Iterator

from keylint.facts import Fact, HardCodedDraw, RiskySetting, Span, UnusedKey
from keylint.flow.references import Names, dotted_name, local_names, resolve
from keylint.flow.relevance import mentions_keys, relevance
from keylint.knowledge.conventions import KEY_TYPE, is_key_name, is_test_name
from keylint.knowledge.entry import Effect
from keylint.knowledge.lookup import library_entry
from keylint.syntax import ir
from keylint.syntax.module import Module

_COMPARERS = re.compile(r"allclose|isclose|assert_?(?:array_)?(?:almost_?)?equal|assertAllClose", re.IGNORECASE)


def find_settings(module: Module) -> Iterator[Fact]:
    for unit in module.leaves():
        text = module.text[unit.start : unit.end]
        if "unsafe_rbg" in text or "partitionable" in text.lower():
            yield from _settings(module, unit.statements)


def _settings(module: Module, statements: list[ir.Node]) -> Iterator[Fact]:
    for node in ir.walk(statements):
        if isinstance(node, ir.Call):
            literals = [a.value.value for a in node.arguments if isinstance(a.value, ir.Constant)]
            named = [ir.last_name(node.callee), *literals[:1]]
        elif isinstance(node, ir.Assign) and node.targets and isinstance(node.targets[0], ir.Subscript):
            parts = (node.targets[0].index, node.value)
            literals = named = [part.value for part in parts if isinstance(part, ir.Constant)]
        else:
            continue
        span = Span(module, node.start, node.end)
        chooses = any(re.search(r"(?i)key|prng", str(name)) for name in named)
        if chooses and "unsafe_rbg" in literals:
            yield RiskySetting(span=span, setting="unsafe_rbg")
        elif any("threefry_partitionable" in str(name).lower() for name in named):
            if literals and str(literals[-1]).lower() in ("false", "0"):
                yield RiskySetting(span=span, setting="not partitionable")


def find_in_functions(module: Module) -> Iterator[Fact]:
    for unit in module.leaves():
        wanted = mentions_keys(module.code(unit)) or relevance(module).draws(unit)
        for function in ir.walk(unit.statements if wanted else []):
            if isinstance(function, ir.Function) and function.name != "<lambda>":
                names = local_names(function)
                yield from _unused(module, function, names)
                if is_test_name(function.name):
                    yield from _hard_coded(module, function, names)


def _effect(module: Module, node: ir.Node, names: Names) -> Effect | None:
    name = resolve(module, dotted_name(node.callee), names) if isinstance(node, ir.Call) else ""
    entry = library_entry(name) if name.startswith("jax.random.") else None
    return entry.effect if entry else None


def _unused(module: Module, function: ir.Function, names: Names) -> Iterator[Fact]:
    nodes = list(ir.walk(function.body))
    written = {leaf for n in nodes if isinstance(n, ir.Assign) for target in n.targets for leaf in ir.targets(target)}
    read = {node.name for node in nodes if isinstance(node, ir.Name) and node not in written}
    if "locals" in read:
        return
    is_stub = all(isinstance(node, ir.Constant | ir.Simple) for node in function.body)
    for parameter in () if is_stub or "jax" not in module.masked else function.parameters:
        annotated = parameter.annotation and KEY_TYPE.search(module.code(parameter.annotation))
        named = parameter.annotation is None and is_key_name(parameter.name) and "random" in module.masked
        if (annotated or named) and parameter.name not in read and not parameter.name.startswith(("_", "unused")):
            yield UnusedKey(span=Span(module, parameter.start, parameter.end), parameter=True)
    for node in ir.walk(function.body, into_functions=False):
        if (
            isinstance(node, ir.Assign)
            and node.value
            and _effect(module, node.value, names) in (Effect.SPLIT, Effect.FOLD)
        ):
            for leaf in (leaf for target in node.targets for leaf in ir.targets(target) if isinstance(leaf, ir.Name)):
                if leaf.name not in read and leaf.name.strip("_") and "unused" not in leaf.name:
                    yield UnusedKey(span=Span(module, leaf.start, leaf.end), parameter=False)


def _hard_coded(module: Module, function: ir.Function, names: Names) -> Iterator[Fact]:
    drawn: set[str] = set()

    def is_draw(node: ir.Node) -> bool:
        while isinstance(node, ir.Subscript) or (
            isinstance(node, ir.Call) and ir.last_name(node) in ("float", "int", "item", "tolist")
        ):
            inner = (
                node.value
                if isinstance(node, ir.Subscript)
                else node.arguments[0].value
                if node.arguments
                else node.callee
            )
            node = (
                inner.value
                if isinstance(node, ir.Call) and isinstance(inner, ir.Attribute) and not node.arguments
                else inner
            )
        return _effect(module, node, names) is Effect.DRAW or (isinstance(node, ir.Name) and node.name in drawn)

    for node in ir.walk(function.body):
        sides: list[ir.Node] = []
        if isinstance(node, ir.Assign) and node.value and node.targets and isinstance(node.targets[0], ir.Name):
            (drawn.add if is_draw(node.value) else drawn.discard)(node.targets[0].name)
        elif isinstance(node, ir.Operation) and node.operator == "==":
            sides = node.operands
        elif isinstance(node, ir.Call) and _COMPARERS.search(ir.last_name(node)):
            sides = [argument.value for argument in node.arguments[:2]]
        if any(map(is_draw, sides)) and any(map(_is_literal, sides)):
            yield HardCodedDraw(span=Span(module, node.start, node.end))


def _is_literal(node: ir.Node) -> bool:
    if isinstance(node, ir.Call):
        return (
            ir.last_name(node) in ("array", "asarray", "approx")
            and bool(node.arguments)
            and _is_literal(node.arguments[0].value)
        )
    if isinstance(node, ir.Display | ir.Operation):
        return all(map(_is_literal, ir.children(node)))
    return isinstance(node, ir.Constant) and isinstance(node.value, int | float)
