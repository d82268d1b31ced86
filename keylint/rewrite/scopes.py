"""What a name would mean if it were written at some place in a module."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from keylint.knowledge.lookup import canonical
from keylint.source.words import whole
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


class Scopes:
    """It answers from memory, as one long function may hold hundreds of mentions."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self._openers: dict[ir.Unit, list[Holder]] = {}
        self._bindings: dict[tuple[Holder, str], list[ir.Node]] = {}
        self._rebound: dict[str, bool] = {}

    def meaning(self, name: str, offset: int) -> Meaning:
        holders = list(self._around(self.module.units, offset))
        for holder in reversed(holders):
            # A class's names are not visible from the scopes inside it.
            if holder is holders[-1] or isinstance(holder, ir.Function | ir.Comprehension):
                if (holder, name) not in self._bindings:
                    self._bindings[holder, name] = self._bound_in(holder, name)
                if bindings := self._bindings[holder, name]:
                    return Meaning(holder, bindings)
        return Meaning(None, self.module.bindings(name))

    def may_be_rebound(self, name: str) -> bool:
        """Whether the file could change the name in a way that `meaning` does not see."""
        if name not in self._rebound:
            word = whole(name, r"[.\w]")
            patterns = [rf"{whole(keyword)}[^\n;]*{word}" for keyword in ("global", "nonlocal", "del")]
            self._rebound[name] = any(re.search(each, self.module.masked) for each in (*patterns, rf"{word}\s*:="))
        return self._rebound[name]

    def _bound_in(self, holder: Holder, name: str) -> list[ir.Node]:
        if isinstance(holder, ir.Function):
            parameters = [parameter for parameter in holder.parameters if parameter.name == name]
            return [*parameters, *(node for bound, node in ir.bindings(holder.body) if bound == name)]
        if isinstance(holder, ir.Comprehension):
            written = (target for clause in holder.clauses for target in ir.targets(clause.target))
            return [target for target in written if isinstance(target, ir.Name) and target.name == name]
        return Scope(self.module.masked, holder.members).bindings(name)

    def _around(self, units: list[ir.Unit], offset: int) -> Iterator[Holder]:
        """The scopes around `offset`, outermost first."""
        unit = next((unit for unit in units if unit.start <= offset < unit.end), None)
        if unit is None:
            return
        if unit not in self._openers:
            nodes = [unit] if unit.kind == "class" else ir.walk(unit.statements)
            self._openers[unit] = [node for node in nodes if isinstance(node, Holder)]
        for holder in self._openers[unit]:
            if isinstance(holder, ir.Comprehension):
                if holder.start <= offset < holder.end:
                    yield holder
            elif isinstance(holder, ir.Function):
                if _in_body(holder.body, offset):
                    yield holder
            elif _in_body(holder.members, offset):
                yield holder
                yield from self._around(holder.members, offset)


def outermost_scope(module: Module, offset: int) -> int | None:
    """Where the function around the offset starts. None is the module, whose variables marimo's cells share."""
    unit = next((unit for unit in module.leaves() if unit.start < offset < unit.end), None)
    is_own = unit is not None and unit.kind == "def" and not re.match(r"\s*@\w+\.cell\b", module.code(unit))
    return unit.start if unit and is_own else None


def _in_body(body: list[ir.Unit] | list[ir.Node], offset: int) -> bool:
    return bool(body) and body[0].start <= offset < body[-1].end
