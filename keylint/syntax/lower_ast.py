"""Lower CPython's statements to the very IR that `lower` makes of libcst's. `match` and `type` are left to libcst."""

import ast
from collections.abc import Sequence
from typing import Any

from keylint.syntax import ir
from keylint.syntax.lower_ast_expressions import OPERATORS, AstExpressionLowering


class AstLowering(AstExpressionLowering):
    position = 0
    """Where the statement that was lowered last ends, short of any semicolon."""

    def block(self, statements: Sequence[ast.stmt]) -> list[ir.Node]:
        lowered = []
        for statement in statements:
            self.position = end = self.end(statement)
            if type(statement) is not ast.Pass:
                lowered.append(self.method(statement)(statement, self.start(statement), end))
        return lowered

    def name_after(self, position: int, name: str) -> ir.Name:
        """A name that CPython keeps without a position."""
        start = self.masked.index(name, position)
        return ir.Name(start, start + len(name), name)

    def lower_Expr(self, node: ast.Expr, start: int, end: int) -> ir.Node:
        return self.expression(node.value)

    def lower_Assign(self, node: ast.Assign, start: int, end: int) -> ir.Node:
        targets = self.each(node.targets)
        return ir.Assign(targets[0].start, end, targets, self.expression(node.value))

    def lower_AnnAssign(self, node: ast.AnnAssign, start: int, end: int) -> ir.Node:
        target = self.expression(node.target)
        return ir.Assign(target.start, end, [target], self.optional(node.value), self.expression(node.annotation))

    def lower_AugAssign(self, node: ast.AugAssign, start: int, end: int) -> ir.Node:
        target = self.expression(node.target)
        return ir.AugmentedAssign(target.start, end, target, OPERATORS[type(node.op)], self.expression(node.value))

    def lower_Return(self, node: ast.Return, start: int, end: int) -> ir.Node:
        return ir.Return(start, end, self.optional(node.value))

    def lower_Raise(self, node: ast.Raise, start: int, end: int) -> ir.Node:
        return ir.Simple(start, end, "raise", self.each([part for part in (node.exc, node.cause) if part]))

    def lower_Assert(self, node: ast.Assert, start: int, end: int) -> ir.Node:
        return ir.Simple(start, end, "assert", self.each([part for part in (node.test, node.msg) if part]))

    def lower_Delete(self, node: ast.Delete, start: int, end: int) -> ir.Node:
        return ir.Simple(start, end, "del", self.each(node.targets))

    def lower_Break(self, node: ast.Break | ast.Continue, start: int, end: int) -> ir.Node:
        return ir.Simple(start, end, "break" if isinstance(node, ast.Break) else "continue", [])

    lower_Continue = lower_Break

    def lower_Global(self, node: ast.Global | ast.Nonlocal, start: int, end: int) -> ir.Node:
        lowered = ir.Simple(start, end, "global" if isinstance(node, ast.Global) else "nonlocal", [])
        for name in node.names:
            after = lowered.operands[-1].end if lowered.operands else start + len(lowered.keyword)
            lowered.operands.append(self.name_after(after, name))
        return lowered

    lower_Nonlocal = lower_Global

    def alias(self, node: ast.alias, prefix: str) -> ir.Alias:
        target = node.name if prefix or node.asname else node.name.partition(".")[0]
        return ir.Alias(self.start(node), self.end(node), node.asname or target, prefix + target)

    def lower_Import(self, node: ast.Import, start: int, end: int) -> ir.Node:
        return ir.Import(start, end, [self.alias(alias, "") for alias in node.names])

    def lower_ImportFrom(self, node: ast.ImportFrom, start: int, end: int) -> ir.Node:
        prefix = "." * node.level + (node.module + "." if node.module else "")
        return ir.Import(start, end, [self.alias(alias, prefix) for alias in node.names])

    def lower_If(self, node: ast.If, start: int, end: int) -> ir.Node:
        branches = []
        while True:
            test, body = self.expression(node.test), self.block(node.body)
            branches.append(ir.Branch(self.start(node), self.position, test, [], body))
            arm = node.orelse[0] if node.orelse else None
            if not (isinstance(arm, ast.If) and self.masked.startswith("elif", self.start(arm))):
                break
            node = arm
        otherwise = self.block(node.orelse)
        return ir.If(start, self.position, None, branches, otherwise)

    def lower_For(self, node: ast.For | ast.AsyncFor, start: int, end: int) -> ir.Node:
        target, head = self.expression(node.target), self.expression(node.iter)
        body, otherwise = self.block(node.body), self.block(node.orelse)
        return ir.Loop(self.masked.index("for", start), self.position, target, head, body, otherwise)

    lower_AsyncFor = lower_For

    def lower_While(self, node: ast.While, start: int, end: int) -> ir.Node:
        body, otherwise = self.block(node.body), self.block(node.orelse)
        return ir.Loop(start, self.position, None, self.expression(node.test), body, otherwise)

    def lower_Try(self, node: ast.Try | ast.TryStar, start: int, end: int) -> ir.Node:
        lowered = ir.Try(start, 0, self.block(node.body), [], [])
        for handler in node.handlers:
            names = []
            if handler.name:
                names = [self.name_after(self.masked.index("as", self.end(handler.type)) + 2, handler.name)]
            body = self.block(handler.body)
            lowered.handlers.append(ir.Branch(self.start(handler), self.position, None, names, body))
        lowered.body += self.block(node.orelse)
        lowered.final = self.block(node.finalbody)
        lowered.end = self.position
        return lowered

    lower_TryStar = lower_Try

    def lower_With(self, node: ast.With | ast.AsyncWith, start: int, end: int) -> ir.Node:
        items = []
        for item in node.items:
            value, *targets = self.each([part for part in (item.context_expr, item.optional_vars) if part])
            items.append(ir.Assign(value.start, (targets[0] if targets else value).end, targets, value))
        body = self.block(node.body)
        return ir.With(self.masked.index("with", start), self.position, items, body)

    lower_AsyncWith = lower_With

    def lower_FunctionDef(self, node: Any, start: int, end: int) -> ir.Node:
        decorators, parameters = self.each(node.decorator_list), self.parameters(node.args)
        start = decorators[0].start if decorators else self.masked.index("def", start)
        returns, body = self.optional(node.returns), self.block(node.body)
        return ir.Function(start, self.position, node.name, decorators, parameters, returns, body)

    lower_AsyncFunctionDef = lower_FunctionDef

    def lower_ClassDef(self, node: ast.ClassDef, start: int, end: int) -> ir.Node:
        decorators, members = self.each(node.decorator_list), ir.units(self.block(node.body))
        bases = self.each([base for base in node.bases if not isinstance(base, ast.Starred)])
        return ir.Class(
            decorators[0].start if decorators else start, self.position, node.name, decorators, bases, members
        )
