"""The cells of a marimo notebook: functions whose parameters are the variables of other cells."""

from contextlib import suppress
from graphlib import CycleError, TopologicalSorter

from keylint.knowledge.entry import Effect
from keylint.knowledge.lookup import library_entry
from keylint.semantic.index import index_of
from keylint.semantic.names import dotted_name, resolve
from keylint.syntax import ir
from keylint.syntax.module import Module


def cells_of(module: Module) -> dict[ir.Unit, ir.Function]:
    """The cells, each after those whose variables it takes."""
    return module.remember(cells_of, lambda: _find_cells(module))


def is_cell(module: Module, node: ir.Node) -> bool:
    """Whether it is a cell, whose variables are the whole notebook's."""
    return node in cells_of(module).values()


def _find_cells(module: Module) -> dict[ir.Unit, ir.Function]:
    units = (unit for unit in index_of(module).units_with("cell") if unit.kind == "def")
    cells = {
        unit: node
        for unit in units
        if "cell" in index_of(module).decorators(unit)
        for node in unit.statements
        if isinstance(node, ir.Function) and any(_makes_cell(module, each) for each in node.decorators)
    }
    makers = {name: unit for unit, cell in cells.items() for name, _ in ir.bindings(cell.body)}
    needs = {unit: [makers[p.name] for p in cell.parameters if p.name in makers] for unit, cell in cells.items()}
    with suppress(CycleError):
        return {unit: cells[unit] for unit in TopologicalSorter(needs).static_order()}
    return cells


def _makes_cell(module: Module, decorator: ir.Node) -> bool:
    method = decorator.callee if isinstance(decorator, ir.Call) else decorator
    if not isinstance(method, ir.Attribute):
        return False
    for binder in module.bindings(dotted_name(method.value)):
        if isinstance(binder, ir.Assign) and isinstance(binder.value, ir.Call):
            entry = library_entry(f"{resolve(module, dotted_name(binder.value.callee), {})}().{method.name}")
            return entry is not None and entry.effect is Effect.CELL
    return False
