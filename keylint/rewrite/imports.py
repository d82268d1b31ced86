"""Spell a name from JAX by the file's own imports, adding one where none will do."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from keylint.knowledge.lookup import canonical
from keylint.rewrite.proposal import Change
from keylint.rewrite.sites import blocks, imported, variable_at
from keylint.semantic.index import index_of
from keylint.syntax import ir
from keylint.syntax.module import Module

_IMPORTS_JAX = re.compile(r"\b(?:import[^\n]*|from[\s\\]*)\bjax\b")


@dataclass(frozen=True)
class JaxImport:
    """`block` is the extent of the statements that it stands among, and `scope` that of its function or module."""

    statement: ir.Import
    block: range
    scope: range
    in_try: bool = False


@dataclass(frozen=True)
class Spelling:
    """A dotted name, and the import that must be added for it."""

    text: str
    imports: tuple[Change, ...] = ()


class Imports:
    def __init__(self, module: Module) -> None:
        self.module = module

    @cached_property
    def all(self) -> list[JaxImport]:
        """The imports from JAX in the module and its functions, in order."""
        whole = range(len(self.module.text))
        units = [*(unit for unit in self.module.units if unit.kind == "import"), *self.module.leaves()]
        statements = [node for unit in units if _IMPORTS_JAX.search(self.module.code(unit)) for node in unit.statements]
        return sorted(_imports_in(statements, whole, whole, False), key=lambda found: found.statement.start)

    def origin(self, name: str, offset: int) -> JaxImport | None:
        """The one import from JAX that gives `name` its meaning at `offset`."""
        aliases = variable_at(self.module, offset, name).writes or [
            star for star in self.module.bindings("*") if isinstance(star, ir.Alias) and star.target == "jax.random.*"
        ]
        found = [each for each in self.all if any(_overlap(each.statement, alias) for alias in aliases)]
        return found[0] if len(found) == len(aliases) == 1 and offset in found[0].scope else None

    def spell(self, target: str, beside: str, offset: int) -> Spelling | None:
        """How to write `target` at `offset`, so that it is defined whenever the imported name `beside` is."""
        origin = self.origin(beside, offset)
        if spellings := list(self.existing(target, offset, origin)):
            return Spelling(min(spellings, key=lambda spelling: (spelling.count("."), spelling)))
        if origin is None:
            return None
        name = "jax" if self._can_import_jax(origin, offset) else "_jax"
        if name != "jax" and re.search(rf"\b{name}\b", self.module.masked):
            return None
        # One place a block, so that the fixes which need the import all add the same one.
        first = next(each.statement for each in self.all if each.block == origin.block)
        lazy = "lazy " * self.module.text.startswith("lazy", first.start)
        line = f"{lazy}import jax" if name == "jax" else f"{lazy}import jax as {name}"
        margin = indentation(self.module, first)
        start = first.start - len(margin or "")
        added = Change(start, start, f"{line}; " if margin is None else f"{margin}{line}\n")
        return Spelling(name + target.removeprefix("jax"), (added,))

    def existing(self, target: str, offset: int, origin: JaxImport | None) -> Iterator[str]:
        """The ways to write `target` at `offset` that need no new import."""
        for each in self.all:
            statement = each.statement
            above = statement.end <= offset and offset in each.block
            if above or (origin and origin.block == each.block and statement.start <= origin.statement.start):
                for alias in statement.aliases:
                    module = canonical(alias.target)
                    if f"{target}.".startswith(f"{module}.") and self._holds(alias, offset):
                        yield alias.name + target.removeprefix(module)

    def _holds(self, alias: ir.Alias, offset: int) -> bool:
        """Whether the name still means at `offset` what this alias made it."""
        found = variable_at(self.module, offset, alias.name)
        if imported(found) is None or not any(_overlap(alias, node) for node in found.writes):
            return False
        # A star import may bring any name, but its `jax` is JAX.
        starred = found.scope is self.module and any(star.start > alias.start for star in self.module.bindings("*"))
        return alias.name not in self._deleted and (alias.name == "jax" or not starred)

    @cached_property
    def _deleted(self) -> set[str]:
        nodes = (node for unit in index_of(self.module).units_with("del") for node in ir.walk(unit.statements))
        deletions = (node for node in nodes if isinstance(node, ir.Simple) and node.keyword == "del")
        return {
            leaf.name
            for node in deletions
            for each in node.operands
            for leaf in ir.targets(each)
            if type(leaf) is ir.Name
        }

    def _can_import_jax(self, origin: JaxImport, offset: int) -> bool:
        """Whether `import jax` beside `origin` reaches `offset`, and changes the meaning of nothing else."""
        there, here = (variable_at(self.module, at, "jax") for at in (origin.statement.start, offset))
        if here is not there or (there.writes and imported(there) != "jax") or "jax" in self._deleted:
            return False
        # In a function it makes `jax` local, and so unbound in the lines above it.
        above = self.module.masked[origin.scope.start : origin.statement.start]
        is_local = len(origin.scope) < len(self.module.text)
        return not (is_local and re.search(r"(?<![.\w])jax\b", re.sub(r"\bfrom\s+jax\b", "", above)))


def indentation(module: Module, statement: ir.Node) -> str | None:
    """What stands before the statement on its line; None if that is other code."""
    before = module.text[module.text.rfind("\n", 0, statement.start) + 1 : statement.start]
    return None if before.strip(" \t") else before


def _overlap(first: ir.Node, second: ir.Node) -> bool:
    return first.start < second.end and second.start < first.end


def _imports_in(statements: list[ir.Node], block: range, scope: range, in_try: bool) -> Iterator[JaxImport]:
    for node in statements:
        if isinstance(node, ir.Import) and any(alias.target.partition(".")[0] == "jax" for alias in node.aliases):
            yield JaxImport(node, block, scope, in_try)
        for body in filter(None, blocks(node)):
            extent = range(body[0].start, body[-1].end)
            if isinstance(node, ir.Function):
                yield from _imports_in(body, extent, extent, False)
            else:
                yield from _imports_in(body, extent, scope, in_try or isinstance(node, ir.Try))
