"""A marimo notebook as the one module that it runs as."""

import ast
from graphlib import CycleError, TopologicalSorter

from keylint_runtime.executor.bindings import Definition, bindings, parameters


def with_cells_inlined(tree: ast.Module) -> ast.Module:
    """Each cell's code in place of its function, after that of the cells whose names it takes."""
    apps = _apps(tree)
    cells = [node for node in tree.body if isinstance(node, Definition) and _is_cell(node, apps)]
    if not cells:
        return tree
    makers = {name: cell for cell in cells for name in bindings(cell)}
    needs = {cell: {makers[p.arg] for p in parameters(cell) if p.arg in makers} - {cell} for cell in cells}
    try:
        ordered = list(TopologicalSorter(needs).static_order())
    except CycleError:
        return tree
    code = [statement for cell in ordered for statement in cell.body if not isinstance(statement, ast.Return)]
    return ast.Module([statement for statement in tree.body if statement not in needs] + code, [])


def _apps(tree: ast.Module) -> set[str]:
    """The variables that hold a `marimo.App`."""
    constructors, apps = set[str](), set[str]()
    for statement in tree.body:
        match statement:
            case ast.Import(aliases):
                constructors |= {f"{alias.asname or alias.name}.App" for alias in aliases if alias.name == "marimo"}
            case ast.ImportFrom("marimo", aliases):
                constructors |= {alias.asname or alias.name for alias in aliases if alias.name == "App"}
            case ast.Assign([ast.Name(name)], ast.Call(callee)) if constructors and ast.unparse(callee) in constructors:
                apps.add(name)
    return apps


def _is_cell(node: Definition, apps: set[str]) -> bool:
    match [decorator.func if isinstance(decorator, ast.Call) else decorator for decorator in node.decorator_list]:
        case [ast.Attribute(ast.Name(app), "cell")]:
            return app in apps
    return False
