"""Follow a key from a call of a function with a custom derivative into the rules that JAX runs in its place."""

from keylint.migration.forwards import calls, uses
from keylint.migration.walk.access_paths import AccessPath, item
from keylint.migration.walk.arguments import Handing, Slot, ignore
from keylint.migration.walk.graph import Graph
from keylint.migration.walk.obstacles import Hazard
from keylint.semantic.points_to.values import Rules
from keylint.syntax import ir


def call(graph: Graph, rules: Rules, handing: Handing) -> None:
    node, position, path = handing.node, handing.slot.position, handing.path
    fixed, first = _not_differentiated(rules.definition), ir.argument(rules.given, 0, "fwd", "jvp")
    if position is None or handing.slot.is_open or fixed is None or first is None:
        graph.stop(Hazard.LOST, node)
        return

    def forward(result: AccessPath) -> None:
        for each in uses.items(graph, node, result, 0):
            handing.resume(each)
        for each in uses.items(graph, node, result, 1) if backward else ():
            run(backward, len(fixed), each)

    def run(rule: ir.Node | None, slot: int, given: AccessPath) -> None:
        if rule:
            resume = ignore if rule is backward else forward
            calls.invoke_all(graph, rule, handing.onward(Slot(slot), given, resume))

    backward = ir.argument(rules.given, 1, "bwd")
    if backward:
        run(first, position, path)
    if position in fixed:
        run(backward or first, fixed.index(position), path)
    elif not backward:
        run(first, len(fixed), path.inside(item(position - sum(each < position for each in fixed))))


def _not_differentiated(definition: ir.Node) -> list[int] | None:
    """The positions in `nondiff_argnums`. None if they are not written out."""
    assert isinstance(definition, ir.Function)
    for given in (node for node in ir.walk(definition.decorators) if isinstance(node, ir.Argument)):
        if given.keyword in ("nondiff_argnums", "nondiff_argnames"):
            numbers = list(
                map(ir.number_in, given.value.items if isinstance(given.value, ir.Display) else [given.value])
            )
            return None if None in numbers else sorted(each for each in numbers if each is not None)
    return []
