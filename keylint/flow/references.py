"""Find the mentions of `PRNGKey` and of removed key types, resolving names by the file's imports."""

import re

from keylint.facts import Fact, LegacyKey, RemovedType, Span
from keylint.knowledge.jax import LEGACY_CONSTRUCTOR, REMOVED_TYPES
from keylint.knowledge.lookup import canonical
from keylint.syntax import ir
from keylint.syntax.module import Module

_DOTTED = re.compile(r"[^\W\d]\w*(?:\.\w+)*")
_TYPE_FORMS = frozenset({"TypeVar", "NewType", "cast", "isinstance"})

Names = dict[str, str | None]
"""The names that enclosing functions bind, each with its import's target if it is one."""


def resolve(module: Module, dotted: str, names: Names) -> str:
    """What a dotted name means by the file's imports; "" if it does not start with an imported name."""
    head, dot, rest = dotted.partition(".")
    if head in names:
        target = names[head]
    else:
        nodes = module.bindings(head)
        target = (
            nodes[0].target
            if nodes and all(isinstance(n, ir.Alias) for n in nodes) and isinstance(nodes[0], ir.Alias)
            else None
        )
        if not nodes and any(
            isinstance(star, ir.Alias) and star.target == "jax.random.*" for star in module.bindings("*")
        ):
            target = f"jax.random.{head}"
    return canonical(target + dot + rest) if target else ""


def dotted_name(node: ir.Node) -> str:
    if isinstance(node, ir.Attribute):
        base = dotted_name(node.value)
        return base and f"{base}.{node.name}"
    return node.name if isinstance(node, ir.Name) else ""


def local_names(function: ir.Function) -> Names:
    names: Names = {parameter.name: None for parameter in function.parameters}
    names |= {name: node.target if isinstance(node, ir.Alias) else None for name, node in ir.bindings(function.body)}
    return names


class _Scan:
    def __init__(self, module: Module, spelled: re.Pattern[str]) -> None:
        self.module, self.spelled = module, spelled
        self.facts: list[Fact] = []

    def span(self, node: ir.Node) -> Span:
        return Span(self.module, node.start, node.end)

    def visit(self, node: ir.Node, names: Names, is_type: bool = False) -> None:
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
            self.visit(annotation, names, True)
        self.each(node.body, names | local_names(node))

    def assignment(self, node: ir.Assign, names: Names) -> None:
        self.each([target for target in node.targets if not isinstance(target, ir.Name)], names)
        if node.annotation:
            self.visit(node.annotation, names, True)
        if node.value:
            alias = node.targets[0].name if node.targets and isinstance(node.targets[0], ir.Name) else ""
            declared = node.annotation is not None and ir.last_name(node.annotation) == "TypeAlias"
            renames = resolve(self.module, dotted_name(node.value), names) == LEGACY_CONSTRUCTOR
            self.visit(node.value, names, declared or (renames and self.is_type_alias(alias)))

    def is_type_alias(self, name: str) -> bool:
        """Whether the file annotates with the name and never calls it."""
        code = self.module.masked
        annotates = re.search(rf"(?::|->|\[) *{re.escape(name)}\b", code)
        return bool(name and annotates and not re.search(rf"(?<![.\w]){re.escape(name)}\(", code))

    def mention(self, node: ir.Node, dotted: str, names: Names, is_type: bool) -> None:
        target = resolve(self.module, dotted, names)
        if target in REMOVED_TYPES or target == LEGACY_CONSTRUCTOR:
            kind = RemovedType if is_type or target in REMOVED_TYPES else LegacyKey
            self.facts.append(kind(span=self.span(node), node=node, target=target, scope=frozenset(names)))


def find_references(module: Module) -> list[Fact]:
    """Each `PRNGKey` and removed type in the file. Only the units that spell one are parsed."""
    if "random" not in module.masked or ("PRNGKey" not in module.text and "KeyArray" not in module.text):
        return []
    renamed = re.findall(r"(?:PRNGKey|KeyArray)\s+as\s+(\w+)", module.masked)
    spelled = re.compile("|".join(["PRNGKey", "KeyArray", *renamed]))
    scan = _Scan(module, spelled)
    for unit in module.units:
        if unit.members and spelled.search(module.masked, unit.start, unit.members[0].start):
            scan.each([part for header in unit.statements for part in ir.children(header)], {})
    for unit in module.leaves():
        if spelled.search(module.text, unit.start, unit.end):
            scan.each(unit.statements, {})
    return scan.facts
