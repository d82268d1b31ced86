"""What a name would mean if it were written at some place in a module."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from keylint.knowledge.lookup import canonical
from keylint.syntax import ir
from keylint.syntax.module import Module, Scope

Holder = ir.Function | ir.Comprehension | ir.Unit | ir.Class
"""What opens a scope inside a module."""


@dataclass(frozen=True)
class Meaning:
    """The nodes that bind a name, all in the scope of `holder`, which is None for the module's own."""

    holder: Holder | None
    bindings: list[ir.Node]

    @property
    def target(self) -> str | None:
        """What is imported under the name, if nothing else is ever bound to it."""
        targets = {canonical(node.target) if isinstance(node, ir.Alias) else None for node in self.bindings}
        return targets.pop() if len(targets) == 1 else None


def meaning(module: Module, name: str, offset: int) -> Meaning:
    holders = list(_holders(module.units, offset))
    for holder in reversed(holders):
        if isinstance(holder, ir.Function):
            bindings: list[ir.Node] = [parameter for parameter in holder.parameters if parameter.name == name]
            bindings += (node for bound, node in ir.bindings(holder.body) if bound == name)
        elif isinstance(holder, ir.Comprehension):
            written = (target for clause in holder.clauses for target in ir.targets(clause.target))
            bindings = [target for target in written if isinstance(target, ir.Name) and target.name == name]
        else:
            # A class's names are not visible from the scopes inside it.
            bindings = Scope(module.masked, holder.members).bindings(name) if holder is holders[-1] else []
        if bindings:
            return Meaning(holder, bindings)
    return Meaning(None, module.bindings(name))


def may_be_rebound(module: Module, name: str) -> bool:
    """Whether the file could change the name in a way that `meaning` does not see."""
    word = rf"(?<![.\w]){re.escape(name)}\b"
    return re.search(rf"\b(?:global|nonlocal|del)\b[^\n;]*{word}|{word}\s*:=", module.masked) is not None


def _holders(units: list[ir.Unit], offset: int) -> Iterator[Holder]:
    """The scopes around `offset`, outermost first."""
    unit = next((unit for unit in units if unit.start <= offset < unit.end), None)
    if unit is None:
        return
    if unit.kind == "class" and _in_body(unit.members, offset):
        yield unit
        yield from _holders(unit.members, offset)
        return
    for node in ir.walk(unit.statements):
        if isinstance(node, ir.Class) and _in_body(node.members, offset):
            yield node
            yield from _holders(node.members, offset)
        elif (isinstance(node, ir.Function) and _in_body(node.body, offset)) or (
            isinstance(node, ir.Comprehension) and node.start <= offset < node.end
        ):
            yield node


def _in_body(body: list[ir.Unit] | list[ir.Node], offset: int) -> bool:
    return bool(body) and body[0].start <= offset < body[-1].end
