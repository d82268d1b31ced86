"""A cure while it is being written: its edits, in the file's own names and import style."""

import keyword
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice, takewhile

from keylint.knowledge.conventions import words
from keylint.knowledge.lookup import canonical, library_entry
from keylint.knowledge.signatures import Role
from keylint.rewrite.imports import Imports
from keylint.rewrite.proposal import Change, Proposal
from keylint.rewrite.sites import Site, UnsureError, argument, imported, require
from keylint.semantic.index import index_of
from keylint.semantic.names import dotted_name
from keylint.syntax import ir
from keylint.syntax.project import Project

LONGEST_STEM = 16
_KEY_WORDS = frozenset({"key", "keys", "rng", "rngs", "prng", "subkey", "subkeys", "fn", "func", "function"})
_VERBS = frozenset({"get", "make", "create", "build", "setup", "compute", "generate", "sample", "choose", "apply"})
_PREPOSITIONS = frozenset({"with", "from", "for", "of", "to", "and"})


class Draft:
    def __init__(self, project: Project, imports: Imports) -> None:
        self.project, self.imports, self.module = project, imports, imports.module
        self.changes: list[Change] = []
        self._names: set[str] = set()

    def meaning(self, site: Site) -> str:
        """The full name of what a dotted name was imported as; "" for anything else."""
        head, dot, rest = dotted_name(site.node).partition(".")
        target = head and imported(site.variable(head))
        return canonical(target + dot + rest) if target else ""

    def calls(self, site: Site | None, *functions: str) -> bool:
        return (
            site is not None and isinstance(site.node, ir.Call) and self.meaning(site.of(site.node.callee)) in functions
        )

    def argument(self, call: Site, role: Role) -> ir.Node | None:
        """What a call of a library function gives for a role of its signature."""
        entry = library_entry(self.meaning(call.of(call.node.callee))) if isinstance(call.node, ir.Call) else None
        if entry is None:
            raise UnsureError
        return argument(call.node, *entry.at(role))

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
            return max(sorted(found, key=len), key=lambda spelling: self._popularity(spelling, site))
        require(not any(each.is_cell for each in site.outwards()))
        above = (e.statement for e in self.imports.all if e.statement.end <= offset and offset in e.block)
        for alias in (alias for statement in above for alias in statement.aliases):
            if spelling := self.imports.spell(target, alias.name, offset):
                self.changes += (change for change in spelling.imports if change not in self.changes)
                return spelling.text
        raise UnsureError

    def _popularity(self, spelling: str, site: Site) -> tuple[bool, bool, int]:
        index, owner = index_of(self.module), spelling.rpartition(".")[0] or spelling
        near, paths = (
            index.mentions(ir.Node(*ends)).paths
            for ends in ((site.extent.start, site.extent.stop), (0, len(self.module.text)))
        )
        return spelling in near, spelling in paths, sum(path.rpartition(".")[0] == owner for path in paths)

    def builtin(self, name: str, site: Site) -> str:
        require(not site.variable(name).writes)
        return name

    def is_free(self, name: str, site: Site) -> bool:
        """Whether a new variable of this name would meet no other, unless in an arm of an `if` that excludes it."""
        if name in self._names or not name.isidentifier() or keyword.iskeyword(name) or self.module.source.hides(name):
            return False
        variable, scope = site.variable(name), site.scope
        if variable.writes and variable.scope is (scope.node if scope else self.module):
            others = [site.of(node) for node in (*variable.writes, *variable.reads)]
            return not any(a.may_lead_to(b) for each in others for a, b in [sorted((site, each), key=_start)])
        stretch = scope.node if scope and not scope.is_cell else ir.Node(0, len(self.module.text))
        return not self.module.bindings(name) and not any(
            stretch.start <= n.start < stretch.end for n in variable.reads
        )

    def variable(self, site: Site, *wishes: str) -> str:
        """The first wish that is free, or else the last one with a number."""
        numbered = (f"{wishes[-1]}{number}" for number in range(2, 100))
        name = next((name for names in (wishes, numbered) for name in names if self.is_free(name, site)), None)
        if name is None:
            raise UnsureError
        self._names.add(name)
        return name

    def subkey(self, key: Site, *purposes: str) -> str:
        """A new name for a subkey of `key`, after the first of its three best purposes that gives a free one."""
        stems = filter(None, map(_stem, purposes[:3]))
        return self.variable(key, *(_named(key, stem) for stem in stems), "subkey")

    def subkeys(self, key: Site, purposes: list[list[str]]) -> list[str]:
        """A new name for each use, from a word that could name it and no other. Failing that, all get numbers."""
        stems = [[stem for purpose in each if (stem := _stem(purpose))] for each in purposes]
        own = ([_named(key, s) for s in each if sum(s in other for other in stems) == 1] for each in stems)
        names = [next((name for name in each if self.is_free(name, key)), "") for each in own]
        if not all(names):
            base = ir.last_name(key.node) or "key"
            common = [stem for stem in stems[0] if all(stem in other for other in stems) and stem not in base]
            base = (_named(key, common[0]) if common else base).rstrip("0123456789")
            numbered = (f"{base}{number}" for number in range(1 + (len(purposes) == 1), 100))
            names = list(islice((name for name in numbered if self.is_free(name, key)), len(purposes)))
        require(len(names) == len(purposes))
        return [self.variable(key, name) for name in names]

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
        start = self.module.text.rfind("\n", 0, statement.node.start) + 1
        margin = self.module.source.written[start : statement.node.start].removesuffix("@")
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

    def proposal(self, message: str) -> Proposal:
        changes: list[Change] = []
        for change in sorted(self.changes, key=lambda change: (change.start, change.end)):
            if changes and changes[-1].start == changes[-1].end == change.start:
                change = Change(change.start, change.end, changes.pop().text + change.text)
            require(not changes or changes[-1].end <= change.start)
            changes.append(change)
        return Proposal("unsafe", message, tuple(changes))


def _start(site: Site) -> int:
    return site.node.start


def _named(key: Site, stem: str) -> str:
    """`noise_key`, `key_noise` or `noise_rng`, whichever is most like the names around the key."""
    noun = "rng" if "rng" in words(key.text) and "key" not in words(key.text) else "key"
    names = [words(name) for name in index_of(key.module).mentions(ir.Node(key.extent.start, key.extent.stop)).words]
    leading, trailing = (sum(len(each) > 1 and each[end] == noun != each[~end] for each in names) for end in (0, -1))
    return f"{noun}_{stem}" if leading > trailing else f"{stem}_{noun}"


def _stem(purpose: str) -> str:
    """What a name is about: `mask` for `make_mask_from_ratios`."""
    parts = [
        word for word in takewhile(lambda word: word not in _PREPOSITIONS, words(purpose)) if word not in _KEY_WORDS
    ]
    parts = [word for word in parts if word not in _VERBS] or [word for word in parts if word == "sample"]
    while len("_".join(parts)) > LONGEST_STEM:
        parts.pop(0)
    return "_".join(parts) if purpose.isascii() else ""


Cure = Callable[[Draft], str]
"""It writes its edits, and gives them in words. Raises UnsureError."""


def written(project: Project, imports: Imports, cures: Iterator[Cure]) -> Iterator[Proposal]:
    """The proposals of those cures that fit the code."""
    with suppress(UnsureError):
        for cure in cures:
            with suppress(UnsureError):
                draft = Draft(project, imports)
                yield draft.proposal(cure(draft))


def listed(items: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(items[:-1]), items[-1])))
