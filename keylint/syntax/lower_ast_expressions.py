"""Lower CPython's expressions to the very IR, positions included, that `lower_expressions` makes of libcst's."""

import ast
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from keylint.syntax import ir

OPERATORS: dict[type[ast.AST], str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**",
    ast.LShift: "<<", ast.RShift: ">>", ast.BitOr: "|", ast.BitAnd: "&", ast.BitXor: "^", ast.MatMult: "@",
    ast.And: "and", ast.Or: "or", ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=",
    ast.In: "in", ast.NotIn: "not in", ast.Is: "is", ast.IsNot: "is not",
    ast.USub: "neg", ast.UAdd: "pos", ast.Invert: "~", ast.Not: "not",
}  # fmt: skip

Located = ast.expr | ast.stmt | ast.arg | ast.alias | ast.keyword | ast.excepthandler


class UnsupportedError(Exception):
    """The code has a form that only the lowering from libcst can place or knows."""


@dataclass
class _WideRow:
    """Stands for the offset of a line that is not ASCII, as CPython counts columns in bytes."""

    start: int
    line: bytes

    def __add__(self, column: int) -> int:
        return self.start + len(self.line[:column].decode(errors="ignore"))


class AstExpressionLowering:
    """Has a `lower_X` method for each `ast` class X. `code` is what was parsed, as if it lay in `text` at `start`."""

    def __init__(self, text: str, masked: str, code: str, start: int) -> None:
        self.text, self.masked = text, masked
        if not unicodedata.is_normalized("NFKC", masked[max(start, 0) : start + len(code)]):
            raise UnsupportedError  # CPython's names would differ from those in the text.
        self.rows: list[int | _WideRow] = [0]
        for line in code.split("\n"):
            self.rows.append(start if line.isascii() else _WideRow(start, line.encode()))
            start += len(line) + 1

    def start(self, node: Located) -> int:
        return self.rows[node.lineno] + node.col_offset

    def end(self, node: Any) -> int:
        end: int = self.rows[node.end_lineno] + node.end_col_offset
        return end

    def closed(self, node: ast.expr, limit: int) -> int:
        """Where `node` ends when its parentheses, which lie before `limit`, are counted."""
        end = self.end(node)
        return max(end, self.masked.rfind(")", end, limit) + 1)

    def expression(self, node: Any) -> ir.Node:
        """Spelled out, not built from `start` and `end`, as it runs for nearly every token."""
        rows = self.rows
        start, end = rows[node.lineno] + node.col_offset, rows[node.end_lineno] + node.end_col_offset
        if type(node) is ast.Name:
            return ir.Name(start, end, node.id)
        if type(node) is ast.Constant:
            return ir.Constant(start, end, node.value)
        if type(node) is ast.Call:
            return self.lower_Call(node, start, end)
        if type(node) is ast.Attribute:
            return ir.Attribute(start, end, self.expression(node.value), node.attr)
        return self.method(node)(node, start, end)

    def method(self, node: ast.AST) -> Callable[[Any, int, int], ir.Node]:
        try:
            lower: Callable[[Any, int, int], ir.Node] = getattr(self, "lower_" + type(node).__name__)
        except AttributeError:
            raise UnsupportedError from None
        return lower

    def each(self, nodes: Sequence[ast.expr]) -> list[ir.Node]:
        return [self.expression(node) for node in nodes]

    def optional(self, node: ast.expr | None) -> ir.Node | None:
        return None if node is None else self.expression(node)

    def lower_JoinedStr(self, node: ast.JoinedStr, start: int, end: int) -> ir.Node:
        masked, self.masked = self.masked, self.text  # The mask hides most of a field.
        fields = self.fields(node)
        self.masked = masked
        # Before Python 3.12, the positions within a field are wrong in strings of several lines and for bare tuples.
        for field in fields:
            if not self.text[start : field.start].rstrip("( ").endswith("{") or self.text[field.start] == "{":
                raise UnsupportedError
        if any(isinstance(n, ir.Name) and self.text[n.start : n.end] != n.name for n in ir.walk(fields)):
            raise UnsupportedError
        return ir.Operation(start, end, "format", fields)

    def fields(self, node: ast.JoinedStr) -> list[ir.Node]:
        fields = []
        for part in node.values:
            if isinstance(part, ast.FormattedValue):
                fields.append(self.expression(part.value))
                if isinstance(part.format_spec, ast.JoinedStr):
                    fields += self.fields(part.format_spec)
        return fields

    def lower_Subscript(self, node: ast.Subscript, start: int, end: int) -> ir.Node:
        return ir.Subscript(start, end, self.expression(node.value), self.expression(node.slice))

    def lower_Slice(self, node: ast.Slice, start: int, end: int) -> ir.Node:
        bounds = [self.optional(b) or ir.Constant(start, start, None) for b in (node.lower, node.upper, node.step)]
        return ir.Operation(start, end, "slice", bounds)

    def lower_Call(self, node: ast.Call, start: int, end: int) -> ir.Node:
        arguments = []
        for argument in node.args:
            keyword = "*" if type(argument) is ast.Starred else None
            value = self.expression(argument.value if type(argument) is ast.Starred else argument)
            arguments.append(ir.Argument(value.start, value.end, keyword, value))
        for named in node.keywords:
            value = self.expression(named.value)
            arguments.append(ir.Argument(value.start, value.end, named.arg or "**", value))
        if node.keywords and node.args and type(node.args[-1]) is ast.Starred:
            arguments.sort(key=lambda argument: argument.start)
        return ir.Call(start, end, self.expression(node.func), arguments)

    def lower_Tuple(self, node: ast.Tuple, start: int, end: int) -> ir.Node:
        return ir.Display(start, end, "tuple", self.each(node.elts))

    def lower_List(self, node: ast.List, start: int, end: int) -> ir.Node:
        return ir.Display(start, end, "list", self.each(node.elts))

    def lower_Set(self, node: ast.Set, start: int, end: int) -> ir.Node:
        return ir.Display(start, end, "set", self.each(node.elts))

    def lower_Starred(self, node: ast.Starred, start: int, end: int) -> ir.Node:
        return ir.Starred(start, end, self.expression(node.value))

    def lower_Dict(self, node: ast.Dict, start: int, end: int) -> ir.Node:
        lowered = ir.Dict(start, end, [], [])
        for key, item in zip(node.keys, node.values, strict=True):
            value = self.expression(item)
            if key is None:
                value = ir.Starred(self.masked.rindex("**", start, self.start(item)), value.end, value)
            lowered.keys.append(self.optional(key) or value)
            lowered.values.append(value)
        return lowered

    def comprehension(self, results: list[ast.expr], node: Any, start: int, end: int) -> ir.Comprehension:
        lowered = ir.Comprehension(start, end, self.each(results), [])
        for clause in node.generators:
            target, iterable = self.expression(clause.target), self.expression(clause.iter)
            keyword = self.masked.rindex("for", start, target.start)
            lowered.clauses.append(ir.Clause(keyword, iterable.end, target, iterable, self.each(clause.ifs)))
        return lowered

    def lower_ListComp(self, node: ast.ListComp | ast.SetComp, start: int, end: int) -> ir.Node:
        return self.comprehension([node.elt], node, start, end)

    lower_SetComp = lower_ListComp

    def lower_DictComp(self, node: ast.DictComp, start: int, end: int) -> ir.Node:
        return self.comprehension([node.key, node.value], node, start, end)

    def lower_GeneratorExp(self, node: ast.GeneratorExp, start: int, end: int) -> ir.Node:
        lowered, last = self.comprehension([node.elt], node, start, end), node.generators[-1]
        lowered.start, lowered.end = lowered.results[0].start, self.closed([last.iter, *last.ifs][-1], end - 1)
        return lowered

    def lower_BinOp(self, node: ast.BinOp, start: int, end: int) -> ir.Node:
        operands = [self.expression(node.left), self.expression(node.right)]
        return ir.Operation(start, end, OPERATORS[type(node.op)], operands)

    def lower_UnaryOp(self, node: ast.UnaryOp, start: int, end: int) -> ir.Node:
        return ir.Operation(start, end, OPERATORS[type(node.op)], [self.expression(node.operand)])

    def chain(self, operators: list[str], operands: list[ast.expr], start: int, end: int) -> ir.Node:
        lowered = self.expression(operands[0])
        for operator, operand, following in zip(operators, operands[1:], [*operands[2:], None], strict=True):
            link_end = self.closed(operand, self.start(following)) if following else end
            lowered = ir.Operation(start, link_end, operator, [lowered, self.expression(operand)])
        return lowered

    def lower_BoolOp(self, node: ast.BoolOp, start: int, end: int) -> ir.Node:
        return self.chain([OPERATORS[type(node.op)]] * (len(node.values) - 1), node.values, start, end)

    def lower_Compare(self, node: ast.Compare, start: int, end: int) -> ir.Node:
        operators = [("chained " if index else "") + OPERATORS[type(op)] for index, op in enumerate(node.ops)]
        return self.chain(operators, [node.left, *node.comparators], start, end)

    def lower_IfExp(self, node: ast.IfExp, start: int, end: int) -> ir.Node:
        return ir.Conditional(start, end, *self.each([node.test, node.body, node.orelse]))

    def lower_NamedExpr(self, node: ast.NamedExpr, start: int, end: int) -> ir.Node:
        return ir.Assign(start, end, [self.expression(node.target)], self.expression(node.value))

    def lower_Await(self, node: ast.Await, start: int, end: int) -> ir.Node:
        return ir.Operation(start, end, "await", [self.expression(node.value)])

    def lower_Yield(self, node: ast.Yield | ast.YieldFrom, start: int, end: int) -> ir.Node:
        return ir.Operation(start, end, "yield", [self.expression(node.value)] if node.value else [])

    lower_YieldFrom = lower_Yield

    def lower_Lambda(self, node: ast.Lambda, start: int, end: int) -> ir.Node:
        value = self.expression(node.body)
        body: list[ir.Node] = [ir.Return(value.start, value.end, value)]
        return ir.Function(start, end, "<lambda>", [], self.parameters(node.args), None, body)

    def parameters(self, node: ast.arguments) -> list[ir.Parameter]:
        positional = [*node.posonlyargs, *node.args]
        defaults = [*[None] * (len(positional) - len(node.defaults)), *node.defaults]
        lowered = [self.parameter(p, "positional", d) for p, d in zip(positional, defaults, strict=True)]
        if node.vararg:
            lowered.append(self.parameter(node.vararg, "*", None))
        lowered += [self.parameter(p, "keyword", d) for p, d in zip(node.kwonlyargs, node.kw_defaults, strict=True)]
        if node.kwarg:
            lowered.append(self.parameter(node.kwarg, "**", None))
        return lowered

    def parameter(
        self, node: ast.arg, kind: Literal["positional", "keyword", "*", "**"], default: ast.expr | None
    ) -> ir.Parameter:
        start, annotation = self.start(node), self.optional(node.annotation)
        return ir.Parameter(start, start + len(node.arg), node.arg, kind, annotation, self.optional(default))
