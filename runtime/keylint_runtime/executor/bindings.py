"""Which statements of a body bind which names, and other facts of syntax that are worked out once."""

import ast
from collections.abc import Iterator
from functools import cache

from keylint_runtime.executor.selections import named_options

Definition = ast.FunctionDef | ast.AsyncFunctionDef
FunctionNode = Definition | ast.Lambda
ScopeNode = ast.Module | ast.ClassDef | FunctionNode
CONFIGURATION = "jax.config"
STAR = "*"


def own_statements(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """The statements of a body at any depth, but not those of the functions and classes that it defines."""
    for statement in body:
        yield statement
        if not isinstance(statement, Definition | ast.ClassDef):
            for part in (statement, *getattr(statement, "handlers", ()), *getattr(statement, "cases", ())):
                for block in ("body", "orelse", "finalbody"):
                    yield from own_statements(getattr(part, block, []))


@cache
def bindings(node: ScopeNode) -> dict[str, list[ast.stmt]]:
    """For each name, the top statements that bind or change it, in order."""
    found: dict[str, list[ast.stmt]] = {}
    for top in [] if isinstance(node, ast.Lambda) else node.body:
        names = {name for statement in own_statements([top]) for name in bound_names(statement)}
        if isinstance(node, ast.Module) and isinstance(top, ast.Assign):
            names.update(ast.unparse(target).partition(".")[0] for target in top.targets)
        for name in names:
            found.setdefault(name, []).append(top)
    return found


def bound_names(statement: ast.stmt) -> Iterator[str]:
    if isinstance(statement, ast.Expr | ast.Assign) and any(named_options(statement)):
        yield CONFIGURATION
    match statement:
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            yield name
        case ast.Import(names=aliases) | ast.ImportFrom(names=aliases):
            yield from (alias.asname or alias.name.partition(".")[0] for alias in aliases)
        case ast.Assign(targets=targets):
            yield from (name for target in targets for name in _target_names(target))
        case ast.AnnAssign(target=target, value=ast.expr()) | ast.AugAssign(target=target) | ast.For(target=target):
            yield from _target_names(target)
        case ast.With(items=items):
            yield from (name for item in items if item.optional_vars for name in _target_names(item.optional_vars))
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), "append" | "extend" | "update" | "add" | "insert"))):
            yield name


def _target_names(target: ast.expr) -> Iterator[str]:
    match target:
        case ast.Name(name):
            yield name
        case ast.Tuple(elements) | ast.List(elements):
            yield from (name for element in elements for name in _target_names(element))
        case ast.Starred(inner) | ast.Subscript(inner):
            yield from _target_names(inner)


@cache
def is_generator(node: FunctionNode) -> bool:
    statements = [] if isinstance(node, ast.Lambda) else own_statements(node.body)
    return any(isinstance(getattr(statement, "value", None), ast.Yield | ast.YieldFrom) for statement in statements)


@cache
def rebound_names(node: ScopeNode) -> set[str]:
    """The names that code at any depth declares `global` or `nonlocal`."""
    found = set[str]()
    for statement in own_statements([] if isinstance(node, ast.Lambda) else node.body):
        if isinstance(statement, ast.Global | ast.Nonlocal):
            found.update(statement.names)
        elif isinstance(statement, Definition | ast.ClassDef):
            found |= rebound_names(statement)
    return found


@cache
def is_abstract(node: FunctionNode) -> bool:
    """Whether the function only marks the place of one that a subclass or an overload supplies."""
    if isinstance(node, ast.Lambda):
        return False
    match [s for s in node.body if not (isinstance(s, ast.Expr) and isinstance(s.value, ast.Constant))]:
        case [] | [ast.Pass()]:
            return True
        case [ast.Raise(exc=ast.expr() as error)]:
            return "NotImplemented" in ast.unparse(error)
    return False


@cache
def attribute_stores(node: Definition) -> dict[str, list[ast.expr]]:
    """What a method assigns to each attribute of its first parameter."""
    receiver = [parameter.arg for parameter in positional(node)[:1]]
    found: dict[str, list[ast.expr]] = {}
    for statement in own_statements(node.body):
        if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
            for target in statement.targets if isinstance(statement, ast.Assign) else [statement.target]:
                if isinstance(target, ast.Attribute) and [getattr(target.value, "id", None)] == receiver:
                    found.setdefault(target.attr, []).append(statement.value)
    return found


def positional(node: FunctionNode) -> list[ast.arg]:
    return [*node.args.posonlyargs, *node.args.args]


def parameters(node: FunctionNode) -> list[ast.arg]:
    return [*positional(node), *node.args.kwonlyargs, *filter(None, (node.args.vararg, node.args.kwarg))]
