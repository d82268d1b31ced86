"""Find tests that compare a draw with a literal."""

from collections.abc import Iterator

from keylint.facts import Fact, HardCodedDraw, Span
from keylint.knowledge.conventions import is_comparer
from keylint.knowledge.entry import Effect
from keylint.semantic.names import Names, random_effect
from keylint.syntax import ir
from keylint.syntax.module import Module


def find_pinned_draws(module: Module, function: ir.Function, names: Names) -> Iterator[Fact]:
    drawn: set[str] = set()

    def is_draw(node: ir.Node) -> bool:
        while inner := _unwrapped(node):
            node = inner
        return random_effect(module, node, names) is Effect.DRAW or (isinstance(node, ir.Name) and node.name in drawn)

    for node in ir.walk(function.body):
        sides: list[ir.Node] = []
        if isinstance(node, ir.Assign) and node.value and node.targets and isinstance(node.targets[0], ir.Name):
            (drawn.add if is_draw(node.value) else drawn.discard)(node.targets[0].name)
        elif isinstance(node, ir.Operation) and node.operator == "==":
            sides = node.operands
        elif isinstance(node, ir.Call) and is_comparer(ir.last_name(node)):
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


def _unwrapped(node: ir.Node) -> ir.Node | None:
    """The array that this takes an element of, or turns into Python numbers."""
    if isinstance(node, ir.Subscript):
        return node.value
    if not isinstance(node, ir.Call) or ir.last_name(node) not in ("float", "int", "item", "tolist"):
        return None
    return node.arguments[0].value if node.arguments else next(iter(ir.children(node.callee)), None)
