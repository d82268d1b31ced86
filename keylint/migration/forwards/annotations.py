"""Annotations that a raw key satisfies and a typed one does not, so that a run-time checker would raise."""

from collections.abc import Iterator

from keylint.knowledge import passage
from keylint.knowledge.conventions import is_raw_type
from keylint.migration.walk.access_paths import AccessPath
from keylint.migration.walk.graph import Graph
from keylint.migration.walk.obstacles import Hazard
from keylint.semantic.lookup.variables import Variable
from keylint.semantic.points_to.values import Namespace
from keylint.syntax import ir
from keylint.syntax.module import WORD


def check(graph: Graph, annotation: ir.Node | None, path: AccessPath) -> None:
    if annotation and path.is_exposed and not any(step.cls for step in path.steps):
        parts = list(_parts(graph, annotation, set()))
        takes_typed = any(isinstance(part, ir.Subscript) and ir.last_name(part.value) == "Key" for part in parts)
        if not takes_typed and any(map(_needs_words, parts)):
            graph.stop(Hazard.ANNOTATED_RAW, annotation)


def _needs_words(part: ir.Node) -> bool:
    if isinstance(part, ir.Subscript) and isinstance(part.index, ir.Display) and part.index.items:
        dtype, axes = ir.last_name(part.value), (ir.text_in(part.index.items[-1]) or "...").split()
        return dtype in passage.INTEGER_ARRAYS or (
            dtype == "Shaped" and not "".join(axes[-1:]).startswith(("...", "*"))
        )
    return any(map(is_raw_type, WORD.findall(ir.text_in(part) or ir.last_name(part))))


def _parts(graph: Graph, annotation: ir.Node, seen: set[Variable]) -> Iterator[ir.Node]:
    """The nodes of the annotation, and of the aliases that it names."""
    solver, trees = graph.solver, graph.trees
    for part in ir.walk([annotation]):
        yield part
        if isinstance(part, ir.Attribute):
            modules = (each.module for each in solver.rough.of(part.value) if isinstance(each, Namespace))
            variables = [solver.variables.at_top(module, part.name) for module in modules]
        else:
            is_axes = isinstance(trees.parent[part], ir.Display)
            names = (
                [part.name] if isinstance(part, ir.Name) else [] if is_axes else WORD.findall(ir.text_in(part) or "")
            )
            variables = [solver.variables.of(part, name) for name in names]
        for variable in (each for each in variables if each not in seen):
            seen.add(variable)
            for write in variable.writes:
                if isinstance(write, ir.Alias):
                    targets = graph.program.imports.targets(trees.module(write), write.target)
                    variables += (solver.variables.at_top(*target) for target in targets)
                elif isinstance(statement := trees.parent[write], ir.Assign) and statement.value:
                    yield from _parts(graph, statement.value, seen)
