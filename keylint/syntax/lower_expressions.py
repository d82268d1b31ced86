"""Lower libcst expressions to the IR.

Positions come from a cursor that finds each word, literal and bracket in the text, in source order. That costs a
string search a token, where libcst's PositionProvider costs three times the parse and drifts on some spacing.
"""

import ast
import re
import unicodedata
import warnings
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, Literal

import libcst as cst

from keylint.syntax import ir
from keylint.syntax.condense import DOCSTRING
from keylint.syntax.mask import STRING_OR_COMMENT

OPERATORS = {
    "Add": "+", "Subtract": "-", "Multiply": "*", "Divide": "/", "FloorDivide": "//", "Modulo": "%", "Power": "**",
    "LeftShift": "<<", "RightShift": ">>", "BitOr": "|", "BitAnd": "&", "BitXor": "^", "MatrixMultiply": "@",
    "And": "and", "Or": "or", "Equal": "==", "NotEqual": "!=", "LessThan": "<", "LessThanEqual": "<=",
    "GreaterThan": ">", "GreaterThanEqual": ">=", "In": "in", "NotIn": "not in", "Is": "is", "IsNot": "is not",
}  # fmt: skip
UNARY = {"Minus": ("-", "neg"), "Plus": ("+", "pos"), "BitInvert": ("~", "~"), "Not": ("not", "not")}
KEYWORD_CONSTANTS = {"None": None, "True": True, "False": False}
_GAP = re.compile(r"(?:[\s,\\]|#.*)+")


@lru_cache(maxsize=1_000)
def _value(literal: str) -> object:
    with warnings.catch_warnings(action="ignore"):
        return ast.literal_eval(literal)


class ExpressionLowering:
    """Has a `lower_X` method for each libcst node class X. Nodes must be lowered in source order."""

    def __init__(self, text: str, position: int) -> None:
        self.text = text
        self.position = position

    def take(self, token: str) -> int:
        """Move past the next `token` outside comments, and return where it starts."""
        text = self.text
        found = text.index(token, self.position)
        while (comment := text.find("#", self.position, found)) >= 0:
            self.position = text.index("\n", comment)
            found = text.index(token, self.position)
        self.position = found + len(token)
        return found

    def next_token(self) -> int:
        """Where the next token but a comma starts."""
        gap = _GAP.match(self.text, self.position)
        return gap.end() if gap else self.position

    def identifier(self, name: cst.Name) -> str:
        self.take(name.value)
        return name.value if name.value.isascii() else unicodedata.normalize("NFKC", name.value)

    def expression(self, node: cst.BaseExpression) -> ir.Node:
        lower: Callable[[Any], ir.Node] = getattr(self, "lower_" + type(node).__name__)
        if not node.lpar:
            return lower(node)
        opening = [self.take("(") for _ in node.lpar]
        lowered = lower(node)
        closing = [self.take(")") for _ in node.rpar]
        if isinstance(node, cst.Tuple):
            lowered.start, lowered.end = opening[-1], closing[0] + 1
        return lowered

    def optional(self, node: cst.BaseExpression | None) -> ir.Node | None:
        return None if node is None else self.expression(node)

    def annotation(self, node: cst.Annotation | None) -> ir.Node | None:
        return None if node is None else self.expression(node.annotation)

    def operand(self, node: cst.BaseExpression) -> tuple[int, ir.Node]:
        """A leftmost operand, and where it starts when its parentheses are counted."""
        if not node.lpar:
            lowered = self.expression(node)
            return lowered.start, lowered
        start = self.position = self.take("(")
        return start, self.expression(node)

    def lower_Name(self, node: cst.Name) -> ir.Node:
        name = self.identifier(node)
        start = self.position - len(node.value)
        if name in KEYWORD_CONSTANTS:
            return ir.Constant(start, self.position, KEYWORD_CONSTANTS[name])
        return ir.Name(start, self.position, name)

    def lower_Integer(self, node: cst.Integer | cst.Float | cst.Imaginary) -> ir.Node:
        return self.literal(node.value)

    lower_Float = lower_Imaginary = lower_Integer

    def lower_SimpleString(self, node: cst.SimpleString) -> ir.Node:
        if node.value != DOCSTRING:
            return self.literal(node.value)
        found = STRING_OR_COMMENT.finditer(self.text, self.position)
        return self.literal(next(match[0] for match in found if match[0][0] != "#"))

    def literal(self, written: str) -> ir.Node:
        start = self.take(written)
        try:
            return ir.Constant(start, self.position, _value(written))
        except (SyntaxError, ValueError):  # libcst accepts bad escapes and integers of any length
            return ir.Operation(start, self.position, "format", [])

    def lower_Ellipsis(self, node: cst.Ellipsis) -> ir.Node:
        return ir.Constant(self.take("..."), self.position, ...)

    def lower_ConcatenatedString(self, node: cst.ConcatenatedString) -> ir.Node:
        left, right = self.expression(node.left), self.expression(node.right)
        if isinstance(left, ir.Constant) and isinstance(right, ir.Constant):
            return ir.Constant(left.start, right.end, left.value + right.value)  # type: ignore[operator]
        return ir.Operation(left.start, right.end, "format", [*ir.children(left), *ir.children(right)])

    def lower_FormattedString(self, node: Any) -> ir.Node:
        start = self.take(node.start)
        fields = self.fields(node.parts)
        self.take(node.end)
        return ir.Operation(start, self.position, "format", fields)

    lower_TemplatedString = lower_FormattedString

    def fields(self, parts: Sequence[Any]) -> list[ir.Node]:
        fields = []
        for part in parts:
            if hasattr(part, "expression"):
                self.take("{")
                fields.append(self.expression(part.expression))
                if part.format_spec is not None:
                    self.take(":")
                    fields += self.fields(part.format_spec)
                self.take("}")
            else:
                self.position += len(part.value)
        return fields

    def lower_Attribute(self, node: cst.Attribute) -> ir.Node:
        start, value = self.operand(node.value)
        name = self.identifier(node.attr)
        return ir.Attribute(start, self.position, value, name)

    def lower_Subscript(self, node: cst.Subscript) -> ir.Node:
        start, value = self.operand(node.value)
        self.take("[")
        first, parts = self.next_token(), [self.index(element.slice) for element in node.slice]
        if has_comma := isinstance(node.slice[-1].comma, cst.Comma):
            self.take(",")
        single = len(parts) == 1 and not has_comma and not isinstance(parts[0], ir.Starred)
        index = parts[0] if single else ir.Display(first, self.position, "tuple", parts)
        self.take("]")
        return ir.Subscript(start, self.position, value, index)

    def index(self, node: cst.BaseSlice) -> ir.Node:
        if isinstance(node, cst.Index):
            return self.lower_StarredElement(node) if node.star else self.expression(node.value)
        assert isinstance(node, cst.Slice)
        start, bounds = self.next_token(), [self.optional(node.lower)]
        self.take(":")
        bounds.append(self.optional(node.upper))
        if isinstance(node.second_colon, cst.Colon):
            self.take(":")
        bounds.append(self.optional(node.step))
        return ir.Operation(start, self.position, "slice", [b or ir.Constant(start, start, None) for b in bounds])

    def lower_Call(self, node: cst.Call) -> ir.Node:
        start, callee = self.operand(node.func)
        self.take("(")
        arguments = [self.argument(argument) for argument in node.args]
        self.take(")")
        return ir.Call(start, self.position, callee, arguments)

    def argument(self, node: cst.Arg) -> ir.Argument:
        keyword = self.identifier(node.keyword) if node.keyword else node.star or None
        value = self.expression(node.value)
        return ir.Argument(value.start, value.end, keyword, value)

    def display(self, kind: Literal["tuple", "list", "set"], elements: Sequence[cst.BaseElement]) -> ir.Display:
        items = [self.expression(e if isinstance(e, cst.StarredElement) else e.value) for e in elements]
        return ir.Display(items[0].start if items else self.position, self.position, kind, items)

    def bracketed(self, brackets: str, inside: Callable[[], ir.Node]) -> ir.Node:
        start = self.take(brackets[0])
        lowered = inside()
        lowered.start, lowered.end = start, self.take(brackets[1]) + 1
        return lowered

    def lower_Tuple(self, node: cst.Tuple) -> ir.Node:
        if node.lpar:
            return self.display("tuple", node.elements)
        first = node.elements[0]
        opening = None
        if not isinstance(first, cst.StarredElement) and first.value.lpar:
            opening = self.position = self.take("(")
        lowered = self.display("tuple", node.elements)
        if isinstance(node.elements[-1].comma, cst.Comma):
            lowered.end = self.take(",") + 1
        lowered.start = lowered.start if opening is None else opening
        return lowered

    def lower_List(self, node: cst.List) -> ir.Node:
        return self.bracketed("[]", lambda: self.display("list", node.elements))

    def lower_Set(self, node: cst.Set) -> ir.Node:
        return self.bracketed("{}", lambda: self.display("set", node.elements))

    def lower_StarredElement(self, node: cst.StarredElement | cst.StarredDictElement | cst.Index) -> ir.Node:
        start = self.take("*")
        value = self.expression(node.value)
        return ir.Starred(start, self.position, value)

    def lower_Dict(self, node: cst.Dict) -> ir.Node:
        lowered = ir.Dict(self.take("{"), 0, [], [])
        for element in node.elements:
            if isinstance(element, cst.StarredDictElement):
                key = value = self.lower_StarredElement(element)
                key.end = ir.children(key)[0].end
            else:
                assert isinstance(element, cst.DictElement)
                key, value = self.expression(element.key), self.expression(element.value)
            lowered.keys.append(key)
            lowered.values.append(value)
        lowered.end = self.take("}") + 1
        return lowered

    def comprehension(self, results: list[cst.BaseExpression], clause: cst.CompFor | None) -> ir.Node:
        lowered, clauses = [self.expression(result) for result in results], []
        while clause:
            start = self.take("for")
            target = self.expression(clause.target)
            iterable = self.after("in", clause.iter)
            tests = [self.after("if", condition.test) for condition in clause.ifs]
            clauses.append(ir.Clause(start, iterable.end, target, iterable, tests))
            clause = clause.inner_for_in
        return ir.Comprehension(lowered[0].start, self.position, lowered, clauses)

    def after(self, keyword: str, node: cst.BaseExpression) -> ir.Node:
        self.take(keyword)
        return self.expression(node)

    def lower_GeneratorExp(self, node: cst.GeneratorExp) -> ir.Node:
        return self.comprehension([node.elt], node.for_in)

    def lower_ListComp(self, node: cst.ListComp) -> ir.Node:
        return self.bracketed("[]", lambda: self.comprehension([node.elt], node.for_in))

    def lower_SetComp(self, node: cst.SetComp) -> ir.Node:
        return self.bracketed("{}", lambda: self.comprehension([node.elt], node.for_in))

    def lower_DictComp(self, node: cst.DictComp) -> ir.Node:
        return self.bracketed("{}", lambda: self.comprehension([node.key, node.value], node.for_in))

    def lower_StarredDictComp(self, node: Any) -> ir.Node:
        return self.bracketed("{}", lambda: self.comprehension([node.value], node.for_in))

    def operator(self, node: cst.CSTNode) -> str:
        operator = OPERATORS[type(node).__name__]
        for word in operator.split():
            self.take(word)
        return operator

    def lower_BinaryOperation(self, node: cst.BinaryOperation | cst.BooleanOperation) -> ir.Node:
        start, left = self.operand(node.left)
        operator = self.operator(node.operator)
        right = self.expression(node.right)
        return ir.Operation(start, self.position, operator, [left, right])

    lower_BooleanOperation = lower_BinaryOperation

    def lower_UnaryOperation(self, node: cst.UnaryOperation) -> ir.Node:
        token, operator = UNARY[type(node.operator).__name__]
        start = self.take(token)
        operand = self.expression(node.expression)
        return ir.Operation(start, self.position, operator, [operand])

    def lower_Comparison(self, node: cst.Comparison) -> ir.Node:
        start, lowered = self.operand(node.left)
        for index, target in enumerate(node.comparisons):
            operator = self.operator(target.operator)
            right = self.expression(target.comparator)
            # The second link of `a < b < c` is kept as an operator that nothing interprets, so `b` runs once.
            lowered = ir.Operation(start, self.position, f"chained {operator}" if index else operator, [lowered, right])
        return lowered

    def lower_IfExp(self, node: cst.IfExp) -> ir.Node:
        start, then = self.operand(node.body)
        test, otherwise = self.after("if", node.test), self.after("else", node.orelse)
        return ir.Conditional(start, self.position, test, then, otherwise)

    def lower_NamedExpr(self, node: cst.NamedExpr) -> ir.Node:
        target, value = self.expression(node.target), self.expression(node.value)
        return ir.Assign(target.start, self.position, [target], value)

    def lower_Await(self, node: cst.Await) -> ir.Node:
        start = self.take("await")
        operand = self.expression(node.expression)
        return ir.Operation(start, self.position, "await", [operand])

    def lower_Yield(self, node: cst.Yield) -> ir.Node:
        start, value = self.take("yield"), node.value
        operand = self.after("from", value.item) if isinstance(value, cst.From) else self.optional(value)
        return ir.Operation(start, self.position, "yield", [operand] if operand else [])

    def lower_Lambda(self, node: cst.Lambda) -> ir.Node:
        start = self.take("lambda")
        parameters = self.parameters(node.params)
        value = self.expression(node.body)
        body: list[ir.Node] = [ir.Return(value.start, value.end, value)]
        return ir.Function(start, self.position, "<lambda>", [], parameters, None, body)

    def parameters(self, node: cst.Parameters) -> list[ir.Parameter]:
        lowered = [self.parameter(p, "positional") for p in (*node.posonly_params, *node.params)]
        if isinstance(node.star_arg, cst.Param):
            lowered.append(self.parameter(node.star_arg, "*"))
        lowered += [self.parameter(p, "keyword") for p in node.kwonly_params]
        if node.star_kwarg:
            lowered.append(self.parameter(node.star_kwarg, "**"))
        return lowered

    def parameter(self, node: cst.Param, kind: Literal["positional", "keyword", "*", "**"]) -> ir.Parameter:
        name = self.identifier(node.name)
        start, end = self.position - len(node.name.value), self.position
        return ir.Parameter(start, end, name, kind, self.annotation(node.annotation), self.optional(node.default))
