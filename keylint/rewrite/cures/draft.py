"""A cure while it is being written: its edits, in the file's own names and import style."""

import keyword
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice

from keylint.knowledge.conventions import words
from keylint.knowledge.lookup import canonical, library_entry
from keylint.knowledge.signatures import Role
from keylint.rewrite.cures.sites import Site, UnsureError, argument, require
from keylint.rewrite.cures.variables import is_cell, parameter
from keylint.rewrite.imports import Imports
from keylint.rewrite.proposal import Change, Proposal
from keylint.source.words import starting
from keylint.syntax import ir
from keylint.syntax.project import Project

LONGEST_STEM = 14
_KEY_WORDS = frozenset({"key", "keys", "rng", "rngs", "prng", "subkey", "subkeys"})


class Draft:
    def __init__(self, project: Project, imports: Imports) -> None:
        self.project, self.imports, self.module = project, imports, imports.module
        self.changes: list[Change] = []
        self._names: set[str] = set()

    def meaning(self, site: Site) -> str:
        """The full name of what a dotted name was imported as; "" for anything else."""
        head, dot, rest = "".join(site.text.split()).partition(".")
        target = self.imports.scopes.meaning(head, site.node.start).target or self._from_other_cells(site).get(head)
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
        if not any(map(is_cell, site.outwards())):
            return {}
        aliases = (alias for each in self.imports.all for alias in each.statement.aliases)
        return {alias.name: alias.target for alias in aliases if parameter(site, alias.name)}

    def spell(self, target: str, site: Site) -> str:
        """A name from JAX as the code around the site writes such names."""
        offset = site.node.start
        found = list(self.imports.existing(target, offset, None))
        given = self._from_other_cells(site).items()
        found += (name + target.removeprefix(module) for name, module in given if f"{target}.".startswith(f"{module}."))
        if found:
            return max(sorted(found, key=len), key=lambda spelling: self._popularity(spelling, site))
        require(not any(map(is_cell, site.outwards())))
        above = (e.statement for e in self.imports.all if e.statement.end <= offset and offset in e.block)
        for alias in (alias for statement in above for alias in statement.aliases):
            if spelling := self.imports.spell(target, alias.name, offset):
                self.changes += (change for change in spelling.imports if change not in self.changes)
                return spelling.text
        raise UnsureError

    def _popularity(self, spelling: str, site: Site) -> tuple[int, ...]:
        owner, dot, _ = spelling.rpartition(".")
        whole, kin = (re.compile(starting(text, r"[\w.]")) for text in (spelling + "(", owner + dot or spelling))
        masked, extent = self.module.masked, site.extent
        return (
            len(whole.findall(masked, extent.start, extent.stop)),
            len(whole.findall(masked)),
            len(kin.findall(masked)),
        )

    def builtin(self, name: str, site: Site) -> str:
        require(not self.imports.scopes.meaning(name, site.node.start).bindings)
        return name

    def is_free(self, name: str, site: Site) -> bool:
        """Whether a new variable of this name would meet nothing in the outermost function around the site."""
        outermost = [each for each in site.outwards() if isinstance(each.node, ir.Function) and each != site][-1:]
        text = self.module.source.written
        if outermost and not is_cell(outermost[0]) and site.scope:
            if self.module.binders.get(name):
                return False
            text = self.module.masked[outermost[0].node.start : outermost[0].node.end]
        is_new = name not in self._names and not re.search(rf"(?<![\w.]){name}\b", text)
        return is_new and name.isidentifier() and not keyword.iskeyword(name)

    def variable(self, site: Site, *wishes: str) -> str:
        """The first wish that is free, or else the last one with a number."""
        numbered = (f"{wishes[-1]}{number}" for number in range(2, 100))
        name = next((name for names in (wishes, numbered) for name in names if self.is_free(name, site)), None)
        if name is None:
            raise UnsureError
        self._names.add(name)
        return name

    def subkey(self, key: Site, *purposes: str) -> str:
        """A new name for a subkey of `key`, after the first of the purposes that gives a free one."""
        plain = _named(key, "sub").replace("sub_key", "subkey").replace("key_sub", "subkey")
        return self.variable(key, *(_named(key, stem) for purpose in purposes if (stem := _stem(purpose))), plain)

    def subkeys(self, key: Site, purposes: list[list[str]]) -> list[str]:
        """A new name for each use, all of one kind. `purposes` has for each use the words that could name it."""
        for kind in zip(*purposes, strict=True):
            names = [_named(key, _stem(purpose)) for purpose in kind if _stem(purpose)]
            if len(set(names)) == len(kind) and all(self.is_free(name, key) for name in names):
                return [self.variable(key, name) for name in names]
        base = ir.last_name(key.node) or "key"
        numbered = (f"{base}{'_' * base[-1].isdigit()}{number}" for number in range(1, 100))
        free = list(islice((name for name in numbered if self.is_free(name, key)), len(purposes)))
        require(len(free) == len(purposes))
        return [self.variable(key, name) for name in free]

    def replace(self, node: ir.Node, text: str) -> None:
        # An f-string may print its own text, and may not take quotes.
        require(self.module.masked[node.start - 1 : node.start] != '"')
        require(self.module.source.written[node.start : node.end] == self.module.text[node.start : node.end])
        require("#" not in self.module.text[node.start : node.end])
        self.changes.append(Change(node.start, node.end, text))

    def insert(self, offset: int, text: str) -> None:
        self.changes.append(Change(offset, offset, text))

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


def _named(key: Site, stem: str) -> str:
    """`noise_key`, `key_noise` or `noise_rng`, whichever is most like the names around the key."""
    noun = "rng" if "rng" in words(key.text) and "key" not in words(key.text) else "key"
    code = key.module.masked[key.extent.start : key.extent.stop]
    leading, trailing = (set(re.findall(name, code)) for name in (rf"\b{noun}_(?!key\b)\w+", rf"\b\w+_{noun}\b"))
    return f"{noun}_{stem}" if len(leading) > len(trailing) else f"{stem}_{noun}"


def _stem(purpose: str) -> str:
    parts = [word for word in words(purpose) if word not in _KEY_WORDS]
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
