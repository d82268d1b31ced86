"""A node together with what surrounds it, which is what decides where a new statement may go."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from keylint.facts import Span
from keylint.rewrite.imports import blocks
from keylint.syntax import ir
from keylint.syntax.module import Module


class UnsureError(Exception):
    """The code is not of a form in which this cure is certain to work."""


def require(condition: object) -> None:
    if not condition:
        raise UnsureError


@dataclass(frozen=True)
class Site:
    """`parent` is None for a statement of the module."""

    module: Module
    node: ir.Node
    parent: Site | None = field(compare=False)

    @staticmethod
    def at(span: Span) -> Site:
        """The innermost node that covers the span."""
        site: Site | None = None
        nodes = _statements_at(span.module.units, span)
        while node := next((n for n in nodes if n.start <= span.start and span.end <= n.end), None):
            site = Site(span.module, node, site)
            nodes = [*(_statements_at(node.members, span) if isinstance(node, ir.Class) else ()), *ir.children(node)]
        if site is None:
            raise UnsureError
        return site

    def of(self, node: ir.Node) -> Site:
        """The site of another node of the module."""
        site = Site.at(Span(self.module, node.start, node.end))
        return next((each for each in site.outwards() if each.node is node), site)

    @property
    def text(self) -> str:
        return self.module.text[self.node.start : self.node.end]

    @property
    def row(self) -> int:
        return Span(self.module, self.node.start, self.node.end).row

    @property
    def line(self) -> str:
        return Span(self.module, self.node.start, self.node.end).line()

    def outwards(self) -> Iterator[Site]:
        """Itself, and then all that holds it."""
        site: Site | None = self
        while site:
            yield site
            site = site.parent

    def below(self, outer: Site) -> list[Site]:
        """What holds it, up to and including `outer`."""
        return [each for each in self.outwards() if each != self and outer.holds(each)]

    def holds(self, other: Site) -> bool:
        return any(each.node is self.node for each in other.outwards())

    @property
    def block(self) -> int | None:
        """Tells apart the lists of statements. None unless this is a statement of a function or of the module."""
        if self.parent is None:
            return 0
        holder = self.parent.node
        if isinstance(holder, ir.Class) or is_lambda(holder):
            return None
        bodies = [holder.body] if isinstance(holder, ir.Branch) else blocks(holder)
        return next((id(body) for body in bodies if self.node in body), None)

    @property
    def statement(self) -> Site:
        for each in self.outwards():
            require(not isinstance(each.node, ir.Class))
            if each.block is not None:
                return each
        raise UnsureError

    @property
    def scope(self) -> Site | None:
        """The `def` around it. None is the module."""
        around = (each for each in self.outwards() if each != self and isinstance(each.node, ir.Function))
        return next((each for each in around if not is_lambda(each.node)), None)

    @property
    def extent(self) -> range:
        """The text of its scope."""
        scope = self.scope
        return range(scope.node.start, scope.node.end) if scope else range(len(self.module.text))

    @property
    def loops(self) -> list[Site]:
        """The loop statements of its scope that hold it, innermost first."""
        return [e for e in self.outwards() if e != self and isinstance(e.node, ir.Loop) and e.scope == self.scope]

    def beside(self, statement: Site) -> Site | None:
        """What holds it in the block of that statement."""
        return next((each for each in self.outwards() if each.block == statement.block), None)

    def dominates(self, other: Site) -> bool:
        """Whether this statement has always run by the time that `other` does."""
        sibling = other.beside(self)
        return sibling is not None and sibling.node.start >= self.node.end

    def is_always_run_by(self, statement: Site) -> bool:
        inner = self.node
        for each in self.below(statement):
            match each.node:
                case (
                    ir.Conditional(test=first)
                    | ir.Loop(head=first)
                    | ir.Operation(operator="and" | "or", operands=[first, *_])
                ):
                    if inner is not first:
                        return False
                case ir.Function() | ir.Comprehension() | ir.If() | ir.Try():
                    return False
            inner = each.node
        return True

    def mentions(self, name: str, start: int | None = None, end: int | None = None) -> list[int]:
        """Where the scope has this variable or path, or a stretch of it does. A keyword of a call is no mention."""
        extent, masked = self.extent, self.module.masked
        pattern = re.compile(rf"(?<![\w.]){re.escape(name)}(?!\w)")
        found = pattern.finditer(masked, extent.start if start is None else start, extent.stop if end is None else end)
        return [match.start() for match in found if not self._is_keyword(match)]

    def _is_keyword(self, match: re.Match[str]) -> bool:
        if not re.compile(r"\s*=(?!=)").match(self.module.masked, match.end()):
            return False
        return isinstance(Site.at(Span(self.module, *match.span())).node, ir.Call)

    @property
    def call(self) -> Site | None:
        """The call of which it is a whole argument."""
        argument = self.parent
        is_plain = argument and isinstance(argument.node, ir.Argument) and argument.node.keyword not in ("*", "**")
        return argument.parent if argument and is_plain else None


def _statements_at(units: list[ir.Unit], span: Span) -> list[ir.Node]:
    return [node for unit in units if unit.start <= span.start < unit.end for node in unit.statements]


def is_lambda(node: ir.Node) -> bool:
    return isinstance(node, ir.Function) and node.name == "<lambda>"


def common_statement(first: Site, *others: Site) -> Site:
    """The statement that holds `first`, in the innermost block that holds them all."""
    for each in first.outwards():
        if each.block is not None and all(other.beside(each) for other in others):
            return each.statement
    raise UnsureError


def argument(call: ir.Node, position: int | None, *keywords: str) -> ir.Node | None:
    """What a call gives for a parameter. Unpacked arguments leave that open."""
    if not isinstance(call, ir.Call) or any(each.keyword in ("*", "**") for each in call.arguments):
        raise UnsureError
    return ir.argument(call.arguments, position, *keywords)


def is_path(node: ir.Node) -> bool:
    """Whether it only looks something up, so that it can be evaluated earlier, or twice."""
    if isinstance(node, ir.Subscript):
        return is_path(node.value) and (isinstance(node.index, ir.Constant) or is_path(node.index))
    return is_path(node.value) if isinstance(node, ir.Attribute) else isinstance(node, ir.Name)


def names_in(node: ir.Node) -> list[str]:
    return [each.name for each in ir.walk([node]) if isinstance(each, ir.Name)]


def bound_by(node: ir.Node) -> list[str]:
    """The names that are local to a function or comprehension."""
    if isinstance(node, ir.Function):
        return [*(parameter.name for parameter in node.parameters), *(name for name, _ in ir.bindings(node.body))]
    clauses = node.clauses if isinstance(node, ir.Comprehension) else []
    return [name for clause in clauses for name in names_in(clause.target)]
