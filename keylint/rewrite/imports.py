"""Spell a name from JAX by the file's own imports, adding one where needed, and remove one that is left unused."""

import re
from functools import cached_property

from keylint.rewrite.proposal import Change
from keylint.syntax import ir
from keylint.syntax.module import Module


class Imports:
    def __init__(self, module: Module) -> None:
        self.module = module

    @cached_property
    def _statements(self) -> list[tuple[ir.Import, ir.Function | None]]:
        """Every import from JAX, with the innermost function around it."""
        found = []
        for unit in (*(u for u in self.module.units if u.kind == "import"), *self.module.leaves()):
            if re.search(r"(?:import|from)\s+jax\b", self.module.code(unit)):
                nodes = list(ir.walk(unit.statements))
                functions = [node for node in nodes if isinstance(node, ir.Function)]
                for node in nodes:
                    if isinstance(node, ir.Import):
                        around = [f for f in functions if f.start <= node.start < f.end]
                        found.append((node, around[-1] if around else None))
        return found

    def binding(self, name: str, offset: int) -> tuple[ir.Import, ir.Function | None] | None:
        """The one import that gives `name` its meaning at `offset`."""
        visible = [
            (statement, function)
            for statement, function in self._statements
            if any(alias.name in (name, "*") for alias in statement.aliases)
            and (function is None or function.start <= offset < function.end)
        ]
        nearest = [pair for pair in visible if pair[1]] or visible
        return nearest[0] if len(nearest) == 1 else None

    def existing(self, target: str, offset: int, shadowed: frozenset[str]) -> str | None:
        """`target` as an unconditional import above `offset` lets one write it."""
        spellings = []
        for unit in self.module.units:
            for alias in self.module.aliases(unit) if unit.kind == "import" and unit.end <= offset else ():
                bindings = self.module.bindings(alias.name)
                stable = all(isinstance(node, ir.Alias) and node.target == alias.target for node in bindings)
                if stable and alias.name not in shadowed and f"{target}.".startswith(f"{alias.target}."):
                    spellings.append(alias.name + target.removeprefix(alias.target))
        return min(spellings, key=lambda spelling: (spelling.count("."), spelling), default=None)

    def spell(self, target: str, beside: str, offset: int, shadowed: frozenset[str]) -> tuple[str, list[Change]] | None:
        """How to write `target` at `offset`. A new import goes before the one that binds `beside`."""
        if spelling := self.existing(target, offset, shadowed):
            return spelling, []
        binding = self.binding(beside, offset)
        if binding is None:
            return None
        statement, function = binding
        others = [
            n for n in self.module.bindings("jax") if function or not isinstance(n, ir.Alias) or n.target != "jax"
        ]
        name = "jax" if "jax" not in shadowed and not others else "_jax"
        if name != "jax" and re.search(rf"\b{name}\b", self.module.masked):
            return None
        line = "import jax" if name == "jax" else f"import jax as {name}"
        start, indentation = self._line_start(statement)
        added = Change(start, start, f"{line}; " if indentation is None else f"{indentation}{line}\n")
        return name + target.removeprefix("jax"), [added]

    def _line_start(self, statement: ir.Import) -> tuple[int, str | None]:
        """Where the statement's line starts, and its indentation; or its own start, if it shares the line."""
        start = self.module.text.rfind("\n", 0, statement.start) + 1
        before = self.module.text[start : statement.start]
        return (statement.start, None) if before.strip(" \t") else (start, before)

    def is_exported(self, name: str, statement: ir.Import) -> bool:
        source, text = self.module.source, self.module.text
        listed = "__all__" in self.module.masked and re.search(rf"""["']{name}["']""", text)
        explicit = re.search(rf"\b{name}\s+as\s+{name}\b|F401", text[statement.start : text.index("\n", statement.end)])
        return source.path.name == "__init__.py" or bool(listed or explicit)

    def removal(self, statement: ir.Import, names: set[str], *, replaced: bool) -> list[Change]:
        """Take these names out. With `replaced`, a new import stands before it, so its block cannot end up empty."""
        text = self.module.text
        if all(alias.name in names for alias in statement.aliases):
            start, indentation = self._line_start(statement)
            end = text.index("\n", statement.end)
            rest = text[statement.end : end].strip()
            if "#" in text[statement.start : statement.end]:
                return []
            if indentation is None or rest.startswith(";") or (indentation and not replaced):
                return [Change(statement.start, statement.end, "pass")]
            return [Change(statement.start, text.index("#", statement.end), "") if rest else Change(start, end + 1, "")]
        changes, aliases = [], statement.aliases
        last_kept = max(index for index, alias in enumerate(aliases) if alias.name not in names)
        for index, alias in enumerate(aliases):
            if alias.name in names:
                start, end = (
                    (alias.start, aliases[index + 1].start)
                    if index < last_kept
                    else (aliases[index - 1].end, alias.end)
                )
                if "#" in text[start:end]:
                    comma = re.compile(r"[ \t]*,?[ \t]*").match(text, alias.end)
                    start, end = alias.start, comma.end() if comma else alias.end
                changes.append(Change(start, end, ""))
        return changes
