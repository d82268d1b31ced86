"""Find the mentions of `PRNGKey` and of removed key types, resolving names by the file's imports."""

import re

from keylint.facts import Fact, LegacyKey, RemovedType, Span
from keylint.knowledge.jax import LEGACY_CONSTRUCTOR, REMOVED_TYPES
from keylint.semantic.cells import cells_of
from keylint.semantic.index import index_of
from keylint.semantic.names import Names, dotted_name, local_imports, local_names, resolve
from keylint.syntax import ir
from keylint.syntax.imports import imports_in
from keylint.syntax.module import Module

_DOTTED = re.compile(r"[^\W\d]\w*(?:\.\w+)*")
_LAZY = re.compile(r"^from __future__ import [\s(\w,]*\bannotations\b", re.MULTILINE)
_TYPE_FORMS = frozenset({"TypeVar", "NewType", "cast", "isinstance"})
_NAMES = sorted(name.rpartition(".")[2] for name in (LEGACY_CONSTRUCTOR, *REMOVED_TYPES))


class _Scan:
    def __init__(self, module: Module, spelled: re.Pattern[str]) -> None:
        self.module, self.spelled = module, spelled
        self.facts: list[Fact] = []
        self.operands: set[ir.Node] = set()
        """The types on which Python runs an operation that a function does not have."""
        self.is_lazy = bool(_LAZY.search(module.masked))
        self.is_evaluated = True
        self.cells = set(cells_of(module).values())
        self.shared = local_imports(module, *cells_of(module))

    def visit(self, node: ir.Node, names: Names, is_type: bool = False) -> None:
        self.operands.update(_operands(node) if self.is_evaluated else ())
        match node:
            case ir.Name() | ir.Attribute() if dotted := dotted_name(node):
                self.mention(node, dotted, names, is_type)
            case ir.Constant(value=str()) if is_type:
                for match in _DOTTED.finditer(self.module.text, node.start + 1, node.end):
                    self.mention(ir.Node(*match.span()), match[0], names, True)
            case ir.Function():
                self.function(node, names)
            case ir.Class():
                self.each([*node.decorators, *node.bases], names)
                self.each([statement for unit in node.members for statement in unit.statements], names)
            case ir.Assign():
                self.assignment(node, names)
            case ir.Call():
                self.visit(node.callee, names)
                form = ir.last_name(node.callee)
                for position, argument in enumerate(node.arguments):
                    self.visit(argument, names, form in _TYPE_FORMS and (position == 0) == (form == "cast"))
            case ir.Subscript():
                self.visit(node.value, names, is_type)
                name = ir.last_name(node.value)
                is_generic = (name.istitle() or name in ("tuple", "list", "dict")) and not isinstance(
                    node.index, ir.Constant
                )
                self.visit(node.index, names, name != "Literal" and (is_type or is_generic))
            case ir.Comprehension():
                bound = (t.name for clause in node.clauses for t in ir.targets(clause.target) if isinstance(t, ir.Name))
                self.each(ir.children(node), names | dict.fromkeys(bound))
            case ir.If() | ir.Branch() | ir.Loop() | ir.With() | ir.Try() if not is_type:
                self.each(ir.children(node), names)
            case _:
                is_union = isinstance(node, ir.Operation) and node.operator == "|"
                for child in ir.children(node):
                    self.visit(child, names, is_type or (is_union and not isinstance(child, ir.Constant)))

    def each(self, nodes: list[ir.Node], names: Names) -> None:
        for node in nodes:
            if self.spelled.search(self.module.text, node.start, node.end):
                self.visit(node, names)

    def function(self, node: ir.Function, names: Names) -> None:
        self.each([*node.decorators, *(p.default for p in node.parameters if p.default)], names)
        for annotation in filter(None, [*(p.annotation for p in node.parameters), node.returns]):
            self.annotation(annotation, names)
        taken = {p.name: self.shared.get(p.name) for p in node.parameters} if node in self.cells else {}
        self.each(node.body, names | local_names(node) | taken)

    def annotation(self, node: ir.Node, names: Names) -> None:
        self.is_evaluated = not self.is_lazy
        self.visit(node, names, True)
        self.is_evaluated = True

    def assignment(self, node: ir.Assign, names: Names) -> None:
        self.each([target for target in node.targets if not isinstance(target, ir.Name)], names)
        if node.annotation:
            self.annotation(node.annotation, names)
        if node.value:
            alias = node.targets[0].name if node.targets and isinstance(node.targets[0], ir.Name) else ""
            declared = node.annotation is not None and ir.last_name(node.annotation) == "TypeAlias"
            renames = resolve(self.module, dotted_name(node.value), names) == LEGACY_CONSTRUCTOR
            self.visit(node.value, names, declared or (renames and self.is_type_alias(alias)))

    def is_type_alias(self, name: str) -> bool:
        """Whether the file annotates with the name and never calls it."""
        index = index_of(self.module)
        if not name or any(each.role == "call" and isinstance(each.node, ir.Name) for each in index.occurrences(name)):
            return False
        nodes = ir.walk([node for unit in index.units_with(name) for node in unit.statements])
        return any(ir.last_name(part) == name for node in nodes for part in ir.walk(_types_in(node)))

    def mention(self, node: ir.Node, dotted: str, names: Names, is_type: bool) -> None:
        target = resolve(self.module, dotted, names)
        span, scope = Span(self.module, node.start, node.end), frozenset(names)
        if target in REMOVED_TYPES or (target == LEGACY_CONSTRUCTOR and is_type):
            raises = target in REMOVED_TYPES or node in self.operands
            self.facts.append(RemovedType(span=span, node=node, target=target, scope=scope, raises=raises))
        elif target == LEGACY_CONSTRUCTOR:
            self.facts.append(LegacyKey(span=span, node=node, target=target, scope=scope))


def _operands(node: ir.Node) -> list[ir.Node]:
    match node:
        case ir.Operation(operator="|"):
            return node.operands
        case ir.Subscript():
            return [node.value]
        case ir.Call(arguments=[_, kinds]) if ir.last_name(node) == "isinstance":
            return list(ir.walk([kinds]))
    return []


def _types_in(node: ir.Node) -> list[ir.Node]:
    """The annotation of a parameter, variable or result, or the argument of a generic type."""
    if isinstance(node, ir.Parameter | ir.Assign | ir.Function):
        annotation = node.returns if isinstance(node, ir.Function) else node.annotation
        return [annotation] if annotation else []
    return [node.index] if isinstance(node, ir.Subscript) else []


def find_mentions(module: Module) -> list[Fact]:
    """Each `PRNGKey` and removed type in the file. Only the units that spell one, or an alias of one, are parsed."""
    if "random" not in module.masked or not any(name in module.text for name in _NAMES):
        return []
    imports = imports_in(module.masked, 0, len(module.masked))
    aliases = [each.name for each in imports if each.target.rpartition(".")[2] in _NAMES]
    spelled = re.compile("|".join([*_NAMES, *aliases]))
    scan = _Scan(module, spelled)
    for unit in module.units:
        if unit.members and spelled.search(module.masked, unit.start, unit.members[0].start):
            scan.each([part for header in unit.statements for part in ir.children(header)], {})
    for unit in module.leaves():
        if spelled.search(module.text, unit.start, unit.end):
            scan.each(unit.statements, {})
    return scan.facts
