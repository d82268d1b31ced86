"""Lower libcst statements to the IR."""

from collections.abc import Sequence
from typing import Any

import libcst as cst

from keylint.syntax import ir
from keylint.syntax.lower_expressions import OPERATORS, ExpressionLowering


class Lowering(ExpressionLowering):
    def block(self, statements: Sequence[cst.CSTNode]) -> list[ir.Node]:
        lowered = []
        for statement in statements:
            if isinstance(statement, cst.SimpleStatementLine):
                lowered += self.block(statement.body)
            elif node := getattr(self, "lower_" + type(statement).__name__)(statement):
                lowered.append(node)
        return lowered

    def suite(self, keyword: str, clause: cst.Else | cst.Finally | None) -> list[ir.Node]:
        if clause is None:
            return []
        self.take(keyword)
        return self.block(clause.body.body)

    def lower_Expr(self, node: cst.Expr) -> ir.Node:
        return self.expression(node.value)

    def lower_Pass(self, node: cst.Pass) -> None:
        self.take("pass")

    def lower_Assign(self, node: cst.Assign) -> ir.Node:
        targets = [self.expression(target.target) for target in node.targets]
        value = self.expression(node.value)
        return ir.Assign(targets[0].start, self.position, targets, value)

    def lower_AnnAssign(self, node: cst.AnnAssign) -> ir.Node:
        target, annotation = self.expression(node.target), self.annotation(node.annotation)
        value = self.optional(node.value)
        return ir.Assign(target.start, self.position, [target], value, annotation)

    def lower_AugAssign(self, node: cst.AugAssign) -> ir.Node:
        operator = OPERATORS[type(node.operator).__name__.removesuffix("Assign")]
        target, value = self.expression(node.target), self.after(operator + "=", node.value)
        return ir.AugmentedAssign(target.start, self.position, target, operator, value)

    def lower_TypeAlias(self, node: cst.TypeAlias) -> ir.Node:
        start = self.take("type")
        target = self.expression(node.name)
        self.type_parameters(node.type_parameters)
        value = self.expression(node.value)
        return ir.Assign(start, self.position, [target], value, ir.Name(start, start, "TypeAlias"))

    def type_parameters(self, node: cst.TypeParameters | None) -> None:
        if node:
            self.take("[")
            for parameter in node.params:
                self.identifier(parameter.param.name)
                self.optional(getattr(parameter.param, "bound", None))
                self.optional(parameter.default)
            self.take("]")

    def lower_Return(self, node: cst.Return) -> ir.Node:
        start = self.take("return")
        value = self.optional(node.value)
        return ir.Return(start, self.position, value)

    def simple(self, keyword: Any, *operands: cst.BaseExpression | None) -> ir.Simple:
        start = self.take(keyword)
        lowered = [self.expression(operand) for operand in operands if operand]
        return ir.Simple(start, self.position, keyword, lowered)

    def lower_Raise(self, node: cst.Raise) -> ir.Node:
        lowered = self.simple("raise", node.exc)
        if node.cause:
            lowered.operands.append(self.after("from", node.cause.item))
            lowered.end = self.position
        return lowered

    def lower_Assert(self, node: cst.Assert) -> ir.Node:
        return self.simple("assert", node.test, node.msg)

    def lower_Del(self, node: cst.Del) -> ir.Node:
        lowered = self.simple("del", node.target)
        if isinstance(node.target, cst.Tuple) and not node.target.lpar:
            lowered.operands = ir.children(lowered.operands[0])
        return lowered

    def lower_Break(self, node: cst.Break | cst.Continue) -> ir.Node:
        return self.simple(type(node).__name__.lower())

    lower_Continue = lower_Break

    def lower_Global(self, node: cst.Global | cst.Nonlocal) -> ir.Node:
        return self.simple(type(node).__name__.lower(), *(item.name for item in node.names))

    lower_Nonlocal = lower_Global

    def dotted(self, node: cst.BaseExpression) -> str:
        if isinstance(node, cst.Attribute):
            return f"{self.dotted(node.value)}.{self.identifier(node.attr)}"
        assert isinstance(node, cst.Name)
        return self.identifier(node)

    def alias(self, node: cst.ImportAlias, prefix: str) -> ir.Alias:
        start = self.position = self.take(node.evaluated_name.partition(".")[0])
        name = target = self.dotted(node.name)
        if node.asname:
            self.take("as")
            name = self.dotted(node.asname.name)
        elif not prefix:
            name = target = name.partition(".")[0]
        return ir.Alias(start, self.position, name, prefix + target)

    def lower_Import(self, node: Any) -> ir.Node:
        start = self.take("import")
        aliases = [self.alias(alias, "") for alias in node.names]
        return ir.Import(start, self.position, aliases)

    def lower_ImportFrom(self, node: Any) -> ir.Node:
        start = self.take("from")
        prefix = "." * len(node.relative) + (self.dotted(node.module) + "." if node.module else "")
        self.take("import")
        if isinstance(node.names, cst.ImportStar):
            aliases = [ir.Alias(self.take("*"), self.position, "*", prefix + "*")]
        else:
            aliases = [self.alias(alias, prefix) for alias in node.names]
        if node.rpar:
            self.take(")")
        return ir.Import(start, self.position, aliases)

    def lower_LazyImport(self, node: Any) -> ir.Node:
        start = self.take("lazy")
        lowered = self.lower_ImportFrom(node) if hasattr(node, "module") else self.lower_Import(node)
        lowered.start = start
        return lowered

    lower_LazyImportFrom = lower_LazyImport

    def lower_If(self, node: cst.If) -> ir.Node:
        branches: list[ir.Branch] = []
        arm: cst.If | cst.Else | None = node
        while isinstance(arm, cst.If):
            start = self.take("elif" if branches else "if")
            test, body = self.expression(arm.test), self.block(arm.body.body)
            branches.append(ir.Branch(start, self.position, test, [], body))
            arm = arm.orelse
        otherwise = self.suite("else", arm)
        return ir.If(branches[0].start, self.position, None, branches, otherwise)

    def lower_Match(self, node: cst.Match) -> ir.Node:
        lowered = ir.If(self.take("match"), 0, self.expression(node.subject), [], [])
        for case in node.cases:
            branch = ir.Branch(self.take("case"), 0, None, [], [])
            self.pattern(case.pattern, branch.captures)
            if case.guard:
                guard = self.after("if", case.guard)
                branch.test = ir.Operation(guard.start, guard.end, "case", [guard])
            elif isinstance(case.pattern, cst.MatchAs) and case.pattern.pattern is None:
                branch.test = ir.Constant(branch.start, branch.start, True)
            branch.body = self.block(case.body.body)
            branch.end = self.position
            lowered.branches.append(branch)
        lowered.end = self.position
        return lowered

    def pattern(self, node: cst.CSTNode, captures: list[ir.Name]) -> None:
        if isinstance(node, cst.BaseExpression):
            self.expression(node)
            return
        captured = getattr(node, "name", None) or getattr(node, "rest", None)
        for child in node.children:
            if child is captured and isinstance(child, cst.Name):
                name = self.identifier(child)
                captures.append(ir.Name(self.position - len(name), self.position, name))
            else:
                self.pattern(child, captures)

    def lower_For(self, node: cst.For) -> ir.Node:
        start = self.take("for")
        target, head = self.expression(node.target), self.after("in", node.iter)
        body, otherwise = self.block(node.body.body), self.suite("else", node.orelse)
        return ir.Loop(start, self.position, target, head, body, otherwise)

    def lower_While(self, node: cst.While) -> ir.Node:
        start = self.take("while")
        head = self.expression(node.test)
        body, otherwise = self.block(node.body.body), self.suite("else", node.orelse)
        return ir.Loop(start, self.position, None, head, body, otherwise)

    def lower_Try(self, node: cst.Try | cst.TryStar) -> ir.Node:
        lowered = ir.Try(self.take("try"), 0, self.block(node.body.body), [], [])
        for handler in node.handlers:
            start = self.take("except")
            self.optional(handler.type)
            caught = [self.after("as", handler.name.name)] if handler.name else []
            body = self.block(handler.body.body)
            names = [name for name in caught if isinstance(name, ir.Name)]
            lowered.handlers.append(ir.Branch(start, self.position, None, names, body))
        lowered.body += self.suite("else", node.orelse)
        lowered.final = self.suite("finally", node.finalbody)
        lowered.end = self.position
        return lowered

    lower_TryStar = lower_Try

    def lower_With(self, node: cst.With) -> ir.Node:
        start, items = self.take("with"), []
        for item in node.items:
            value = self.expression(item.item)
            targets = [self.after("as", item.asname.name)] if item.asname else []
            items.append(ir.Assign(value.start, (targets[0] if targets else value).end, targets, value))
        body = self.block(node.body.body)
        return ir.With(start, self.position, items, body)

    def header(self, keyword: str, node: cst.FunctionDef | cst.ClassDef) -> tuple[int, str, list[ir.Node]]:
        decorators = [self.expression(decorator.decorator) for decorator in node.decorators]
        start = self.take(keyword)
        name = self.identifier(node.name)
        self.type_parameters(node.type_parameters)
        return decorators[0].start if decorators else start, name, decorators

    def lower_FunctionDef(self, node: cst.FunctionDef) -> ir.Node:
        start, name, decorators = self.header("def", node)
        self.take("(")
        parameters = self.parameters(node.params)
        self.take(")")
        returns, body = self.annotation(node.returns), self.block(node.body.body)
        return ir.Function(start, self.position, name, decorators, parameters, returns, body)

    def lower_ClassDef(self, node: cst.ClassDef) -> ir.Node:
        start, name, decorators = self.header("class", node)
        if isinstance(node.lpar, cst.LeftParen):
            self.take("(")
        arguments = [self.argument(argument) for argument in (*node.bases, *node.keywords)]
        bases, members = [a.value for a in arguments if not a.keyword], ir.units(self.block(node.body.body))
        return ir.Class(start, self.position, name, decorators, bases, members)
