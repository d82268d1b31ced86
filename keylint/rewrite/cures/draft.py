"""A cure while it is being written: its edits, in the file's own names and import style."""

import keyword
import re
from collections.abc import Callable

from keylint.facts import Span
from keylint.rewrite.imports import Imports
from keylint.rewrite.proposal import Change, Proposal
from keylint.rewrite.sites import Site, UnsureError, by_offset, require
from keylint.syntax import ir
from keylint.syntax.project import Project

MOST_STEPS = 4
"""A longer cure is not put in words to its end."""


class Draft:
    def __init__(self, project: Project, imports: Imports) -> None:
        self.project, self.imports, self.module = project, imports, imports.module
        self.changes: list[Change] = []
        self._names: list[tuple[str, Site]] = []

    def _from_other_cells(self, site: Site) -> dict[str, str]:
        """A marimo cell gets its imports as parameters."""
        cells = (each.node for each in site.outwards() if each.is_cell and isinstance(each.node, ir.Function))
        taken = {parameter.name for cell in cells for parameter in cell.parameters}
        aliases = (alias for each in self.imports.all for alias in each.statement.aliases)
        return {alias.name: alias.target for alias in aliases if alias.name in taken}

    def spell(self, target: str, site: Site) -> str:
        """A name from JAX as the code around the site writes such names."""
        offset = site.node.start
        found = list(self.imports.existing(target, offset, None))
        given = self._from_other_cells(site).items()
        found += (name + target.removeprefix(module) for name, module in given if f"{target}.".startswith(f"{module}."))
        if found:
            return max(sorted(found, key=len), key=self._popularity)
        require(not any(each.is_cell for each in site.outwards()))
        above = (e.statement for e in self.imports.all if e.statement.end <= offset and offset in e.block)
        for alias in (alias for statement in above for alias in statement.aliases):
            if spelling := self.imports.spell(target, alias.name, offset):
                self.changes += (change for change in spelling.imports if change not in self.changes)
                return spelling.text
        raise UnsureError

    def _popularity(self, spelling: str) -> tuple[int, ...]:
        names = (spelling, spelling.rpartition(".")[0] + ".")
        return tuple(len(re.findall(rf"(?<![\w.]){re.escape(name)}\b", self.module.masked)) for name in names)

    def is_free(self, name: str, site: Site) -> bool:
        """Whether a new variable of this name would meet no other, unless in an arm of an `if` that excludes it."""
        is_new = not any(name == made and Site.may_lead_to(*by_offset(site, at)) for made, at in self._names)
        if not is_new or not name.isidentifier() or keyword.iskeyword(name) or self.module.source.hides(name):
            return False
        variable, scope = site.variable(name), site.scope
        if variable.writes and variable.scope is (scope.node if scope else self.module):
            others = [site.of(node) for node in (*variable.writes, *variable.reads)]
            return not any(Site.may_lead_to(*by_offset(site, each)) for each in others)
        stretch = scope.node if scope and not scope.is_cell else ir.Node(0, len(self.module.text))
        return not self.module.bindings(name) and not any(
            stretch.start <= n.start < stretch.end for n in variable.reads
        )

    def variable(self, site: Site, *wishes: str) -> str:
        """The first wish that is free, or else the last one with a number."""
        numbered = (f"{wishes[-1]}{number}" for number in range(2, 100))
        name = require(next((name for name in (*wishes, *numbered) if self.is_free(name, site)), None))
        self._names.append((name, site))
        return name

    def replace(self, node: ir.Node, text: str) -> None:
        # An f-string may print its own text, and may not take quotes.
        require(self.module.masked[node.start - 1 : node.start] != '"')
        require(self.module.source.written[node.start : node.end] == self.module.text[node.start : node.end])
        require("#" not in self.module.text[node.start : node.end])
        self.changes.append(Change(node.start, node.end, text))

    def insert(self, offset: int, text: str) -> None:
        self.changes.append(Change(offset, offset, text))

    def remove(self, statement: Site) -> None:
        """Take out a statement that has a line to itself. If that empties a block, the second check refuses it."""
        text, node = self.module.source.written + "\n", statement.node
        start, end = text.rfind("\n", 0, node.start) + 1, text.index("\n", node.start) + 1
        require(text[start:end].strip() == statement.text)
        self.changes.append(Change(start, end, ""))

    def insert_above(self, statement: Site, *lines: str) -> None:
        opening = statement.opening.node.start
        start = self.module.text.rfind("\n", 0, opening) + 1
        margin = self.module.source.written[start:opening].removesuffix("@")
        require(not margin.strip(" \t") and not self.module.masked.endswith("\\\n", 0, start))
        # The statement's own text may start with a bracket on an earlier line.
        require(not self.module.masked[:start].rstrip().endswith("("))
        self.insert(start, "".join(f"{margin}{line}\n" for line in lines))

    def append(self, holder: ir.Node, text: str) -> None:
        """Add an argument to a call, or an item to a tuple, on a line of its own if the last one has such a line."""
        whole, masked, last = self.module.text, self.module.masked, ir.children(holder)[-1]
        require(re.fullmatch(r"[\s,]*[])]", masked[last.end : holder.end]))
        require(not isinstance(getattr(last, "value", last), ir.Comprehension))
        margin = re.fullmatch(r"([ \t]*)(?:\w+ ?= ?)?", whole[whole.rfind("\n", 0, last.start) + 1 : last.start])
        end = whole.index("\n", last.end)
        if margin and masked[last.end : end].strip() == ",":
            self.insert(end, f"\n{margin[1]}{text},")
        elif masked[last.end : holder.end] == ",)":
            self.insert(last.end + 1, f" {text}")
        else:
            self.insert(last.end, f", {text}")

    def proposal(self) -> Proposal:
        changes: list[Change] = []
        for change in sorted(self.changes, key=lambda change: (change.start, change.end)):
            if changes and changes[-1].start == changes[-1].end == change.start:
                change = Change(change.start, change.end, changes.pop().text + change.text)
            require(not changes or changes[-1].end <= change.start)
            changes.append(change)
        return Proposal("unsafe", self._in_words(), tuple(changes))

    def _in_words(self) -> str:
        """The edits line by line, so that the help says just what the fix does."""
        text = self.module.text + "\n"
        rows: dict[tuple[int, bool], list[Change]] = {}
        for change in sorted(self.changes):
            rows.setdefault((text.rfind("\n", 0, change.start) + 1, not change.text.endswith("\n")), []).append(change)
        steps = []
        for (start, is_within), changes in sorted(rows.items()):
            old = Span(self.module, changes[0].start, changes[0].end)
            if not is_within:
                new = "; ".join(line.strip() for change in changes for line in change.text.splitlines())
                steps.append(f"`{new}` above {old.line()}")
            elif len(changes) == 1 and old.text:
                new = f"`{changes[0].text}`" if changes[0].text else "nothing"
                steps.append(f"{new} in place of `{old.quote}` on {old.line()}")
            else:
                new = text[: text.index("\n", changes[-1].end)]
                for change in reversed(changes):
                    new = new[: change.start] + change.text + new[change.end :]
                steps.append(f"`{new[start:].strip()}` on {old.line()}")
        *most, last = steps if len(steps) <= MOST_STEPS else [*steps[: MOST_STEPS - 1], f"more, down to {old.line()}"]
        return " ".join((f"write {', '.join(most)}, and {last}" if most else f"write {last}").split())


Cure = Callable[[Draft], object]
"""It writes its edits, or raises UnsureError."""
