"""A node together with what surrounds it, which is what decides where a new statement may go."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, TypeVar

from keylint.facts import Span
from keylint.knowledge.lookup import canonical, library_entry
from keylint.knowledge.signatures import Role
from keylint.semantic.cells import cells_of, is_cell
from keylint.semantic.index import index_of
from keylint.semantic.names import dotted_name
from keylint.syntax import ir
from keylint.syntax.module import Module

if TYPE_CHECKING:
    from keylint.semantic.lookup.variables import Variable, Variables

T = TypeVar("T")
S = TypeVar("S", bound="Site")

_WRAPPERS = ("jit", "vmap", "pmap", "grad", "partial")
_EXIT = re.compile(r"\b(return|continue|break)\b")
_STARTS_CLOCK = re.compile(r"[\w.]+ = [\w.]*\b(time|perf_counter|monotonic|default_timer|now)(_ns)?\(\)\s*")


class UnsureError(Exception):
    """The code is not of a form in which this cure is certain to work."""


def require(found: T | None) -> T:
    """A condition that must hold, or a value that must be there."""
    if not found:
        raise UnsureError
    return found


def of_kind(node: object, kind: type[T]) -> T:
    return require(node if isinstance(node, kind) else None)


@dataclass(frozen=True, eq=False)
class Site:
    """`parent` is None for a statement of the module."""

    module: Module
    node: ir.Node
    parent: Site | None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Site) and other.node is self.node

    def __hash__(self) -> int:
        return hash(self.node)

    @staticmethod
    def at(span: Span) -> Site:
        """The innermost node that covers the span."""
        site: Site | None = None
        nodes = _statements_at(span.module.units, span.start)
        while node := next((n for n in nodes if n.start <= span.start and span.end <= n.end), None):
            site = Site(span.module, node, site)
            members = _statements_at(node.members, span.start) if isinstance(node, ir.Class) else ()
            nodes = [*members, *ir.children(node)]
            # A parameter's own text is only its name.
            nodes += [part for each in nodes if type(each) is ir.Parameter for part in ir.children(each)]
        return require(site)

    def of(self, node: ir.Node) -> Site:
        """The site of another node of the module."""
        site = Site.at(Span(self.module, node.start, node.end))
        return next((each for each in site.outwards() if each.node is node), site)

    @property
    def text(self) -> str:
        return self.module.text[self.node.start : self.node.end]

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
        return self in other.outwards()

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

    @property
    def opening(self) -> Site:
        """This statement, or the one before it if that starts a clock, since new code should not be timed."""
        before = self.module.masked[: self.node.start].rstrip()
        start = len(before) - len(before.rpartition("\n")[2].lstrip())
        if _STARTS_CLOCK.fullmatch(before, start):
            return Site.at(Span(self.module, start, start + 1)).beside(self) or self
        return self

    def precedes(self, statement: Site) -> bool:
        """Whether only blank lines, comments and the start of a clock lie between the two statements."""
        between = self.module.masked[self.node.end : statement.opening.node.start]
        return self.dominates(statement) and not between.strip()

    def is_on_every_path_from(self, statement: Site) -> bool:
        """Whether no test or early exit comes between the start of the statement and this."""
        beside = require(self.beside(statement))
        for node in (each.node for each in self.below(beside)):
            if isinstance(node, ir.If | ir.Try | ir.Conditional) or getattr(node, "operator", "") in ("and", "or"):
                return False
        return not _EXIT.search(self.module.masked, statement.node.start, beside.node.start)

    def may_lead_to(self, later: Site) -> bool:
        """Whether code further down can run after it, in the same iteration of any loop."""
        arms = (each for each in self.outwards() if isinstance(each.node, ir.Branch) and not each.holds(later))
        return not any(
            arm.parent
            and type(arm.parent.node) is ir.If
            and (arm.parent.holds(later) or type(ir.children(arm.node)[-1]) is ir.Return)
            for arm in arms
        )

    @property
    def _variables(self) -> Variables:
        variables = _variables_of(self.module)
        variables.trees.words_of(self.module, index_of(self.module).units_at(self.node.start)[-1])
        return variables

    def variable(self, name: str) -> Variable:
        """What the name would mean here."""
        variables = self._variables
        is_entered = self.node in variables.trees.parent  # An import at the top is not.
        return variables.of(self.node, name) if is_entered else variables.at_top(self.module, name)

    def mentions(self, path: str) -> list[Site]:
        """Where the code reads or writes what this name, or this look-up from a name, means here."""
        variable = self.variable(path.replace("[", ".").partition(".")[0])
        names = sorted({n for n in (*variable.reads, *variable.writes) if type(n) is ir.Name}, key=lambda n: n.start)
        return [each for name in names for each in self.of(name).outwards() if is_path(each.node) and each.text == path]

    @property
    def is_cell(self) -> bool:
        return is_cell(self.module, self.node)

    @property
    def is_target(self) -> bool:
        """Whether it is assigned to."""
        return self._variables.trees.assignment_of(self.node) is not None

    @property
    def called(self) -> Site | None:
        """The call of which it is the callee."""
        return self.parent if self.parent and getattr(self.parent.node, "callee", None) is self.node else None

    @property
    def call(self) -> Site | None:
        """The call of which it is a whole argument."""
        argument = self.parent
        is_plain = argument and isinstance(argument.node, ir.Argument) and argument.node.keyword not in ("*", "**")
        return argument.parent if argument and is_plain else None

    @property
    def nearest_call(self) -> Site | None:
        return next((each for each in self.outwards() if each != self and isinstance(each.node, ir.Call)), None)

    @property
    def callee(self) -> Site:
        """What this call runs, without the transforms that are written around that."""
        node = ir.children(self.node)[0]
        while isinstance(node, ir.Call) and node.arguments and ir.last_name(node).endswith(_WRAPPERS):
            node = node.arguments[0].value
        return self.of(node)

    @property
    def label(self) -> str:
        """The keyword, the dict's key or the variable that stands for this value."""
        match self.parent and self.parent.node:
            case ir.Argument(keyword=str(keyword)):
                return keyword
            case ir.Dict(keys=labels, values=values) if self.node in values:
                return ir.text_in(labels[values.index(self.node)]) or ""
            case ir.Assign(targets=[target, *_]):
                return ir.text_in(getattr(target, "index", None)) or ir.last_name(target)
        return ""

    @property
    def meaning(self) -> str:
        """The full name of what a dotted name was imported as; "" for anything else."""
        head, dot, rest = dotted_name(self.node).partition(".")
        target = head and imported(self.variable(head))
        return canonical(target + dot + rest) if target else ""

    @property
    def function(self) -> str:
        """The full name of the imported function that this is a call of; "" for anything else."""
        return self.of(self.node.callee).meaning if isinstance(self.node, ir.Call) else ""

    def calls_builtin(self, name: str) -> bool:
        is_named = isinstance(self.node, ir.Call) and self.of(self.node.callee).text == name
        return is_named and not self.variable(name).writes

    def given(self, role: Role) -> ir.Node | None:
        """What this call of a library function gives for a role of its signature."""
        return argument(self.node, *require(library_entry(self.function)).at(role))


@lru_cache(maxsize=1)
def _variables_of(module: Module) -> Variables:
    """The rules load this module in every run, and only a fix needs variables."""
    from keylint.semantic.lookup.trees import Trees
    from keylint.semantic.lookup.variables import Variables

    return Variables(Trees())


def variable_at(module: Module, offset: int, name: str) -> Variable:
    try:
        return Site.at(Span(module, offset, offset + 1)).variable(name)
    except UnsureError:
        return _variables_of(module).at_top(module, name)


def imported(variable: Variable) -> str | None:
    """What is imported as the variable, if nothing else is ever bound to it."""
    targets = {canonical(node.target) if isinstance(node, ir.Alias) else None for node in variable.writes}
    return targets.pop() if len(targets) == 1 else None


def outermost_scope(module: Module, offset: int) -> int | None:
    """Where the function around the offset starts. None is the module, whose variables marimo's cells share."""
    unit = next((unit for unit in module.leaves() if unit.start < offset < unit.end), None)
    return unit.start if unit and unit.kind == "def" and unit not in cells_of(module) else None


def nodes_near(module: Module, offset: int) -> Iterator[ir.Node]:
    """All the nodes of the function or statement that holds the offset."""
    return ir.walk(_statements_at(module.leaves(), offset))


def _statements_at(units: Iterable[ir.Unit], offset: int) -> list[ir.Node]:
    return [node for unit in units if unit.start <= offset < unit.end for node in unit.statements]


def by_offset(*sites: S) -> list[S]:
    return sorted(sites, key=lambda site: site.node.start)


def is_lambda(node: ir.Node) -> bool:
    return isinstance(node, ir.Function) and node.name == "<lambda>"


def common_statement(first: Site, *others: Site) -> Site:
    """The statement that holds `first`, in the innermost block that holds them all."""
    statements = (each for each in first.outwards() if each.block is not None)
    return require(next((each for each in statements if all(other.beside(each) for other in others)), None))


def argument(call: ir.Node, position: int | None, *keywords: str) -> ir.Node | None:
    """What a call gives for a parameter. Unpacked arguments leave that open."""
    given = of_kind(call, ir.Call).arguments
    require(not any(each.keyword in ("*", "**") for each in given))
    return ir.argument(given, position, *keywords)


def is_path(node: ir.Node) -> bool:
    """Whether it only looks something up, so that it can be evaluated earlier, or twice."""
    if isinstance(node, ir.Subscript):
        return is_path(node.value) and (isinstance(node.index, ir.Constant) or is_path(node.index))
    return is_path(node.value) if isinstance(node, ir.Attribute) else isinstance(node, ir.Name)


def names_in(node: ir.Node) -> list[str]:
    return [each.name for each in ir.walk([node]) if isinstance(each, ir.Name)]


def blocks(node: ir.Node) -> list[list[ir.Node]]:
    match node:
        case ir.Function() | ir.With():
            return [node.body]
        case ir.If():
            return [*(branch.body for branch in node.branches), node.otherwise]
        case ir.Loop():
            return [node.body, node.otherwise]
        case ir.Try():
            return [node.body, *(handler.body for handler in node.handlers), node.final]
        case ir.Class():
            return [[statement] for unit in node.members if unit.kind != "import" for statement in unit.statements]
    return []
