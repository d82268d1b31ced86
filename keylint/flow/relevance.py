"""Which code can have to do with keys, judged from its text. The rest is neither parsed nor followed."""

import re
from functools import cached_property
from weakref import WeakKeyDictionary

from keylint.knowledge.conventions import CONSTRUCTORS
from keylint.syntax import ir
from keylint.syntax.module import WORD, Module
from keylint.syntax.project import Project

_TOPIC = re.compile(r"key(?!s\(\)|word|error|board)|rng|random|seed|secrets|rvs")
_RANDOM_MODULE = re.compile(r"(?:^|\.)(?:random|secrets)(?:\.|$)")


def mentions_keys(code: str) -> bool:
    return _TOPIC.search(code.lower()) is not None


class Relevance:
    """The units of one module that mention keys or randomness, or a name that such a unit binds."""

    def __init__(self, module: Module) -> None:
        self.imports = [alias for unit in module.units if unit.kind == "import" for alias in module.aliases(unit)]
        self.seeds = {alias.name for alias in self.imports if _RANDOM_MODULE.search(alias.target)}
        self.code = {unit: module.code(unit) for unit in module.leaves()}
        self.binds: dict[ir.Unit, set[str]] = {}
        self._index(module, module.units, set())
        self.names, self.units = self.closure(self.seeds)

    def _index(self, module: Module, units: list[ir.Unit], classes: set[str]) -> None:
        for unit in units:
            if unit.kind == "class":
                self._index(module, unit.members, {unit.name})
            elif unit.kind != "import":
                # Calling a class runs its constructor, and calling an instance its `__call__`.
                runs_by_class = unit.kind == "other" or unit.name in (*CONSTRUCTORS, "__call__")
                own = set() if unit.name.startswith("__") else module.may_bind(unit)
                self.binds[unit] = own | classes if runs_by_class else own

    @cached_property
    def users(self) -> dict[str, list[ir.Unit]]:
        index: dict[str, list[ir.Unit]] = {}
        for unit, code in self.code.items():
            if unit not in self.direct:
                for word in set(WORD.findall(code)):
                    index.setdefault(word, []).append(unit)
        return index

    @cached_property
    def direct(self) -> set[ir.Unit]:
        return {unit for unit, code in self.code.items() if mentions_keys(code)}

    def closure(self, seeds: set[str]) -> tuple[set[str], set[ir.Unit]]:
        units = set(self.direct)
        names = seeds.union(*(self.binds[unit] for unit in units))
        pending = list(names)
        while pending:
            for unit in self.users.get(pending.pop(), ()):
                if unit not in units:
                    units.add(unit)
                    pending += self.binds[unit] - names
                    names |= self.binds[unit]
        return names, units


_RELEVANCE: WeakKeyDictionary[Module, Relevance] = WeakKeyDictionary()
_FUNCTIONS: WeakKeyDictionary[Module, dict[int, bool]] = WeakKeyDictionary()


def relevance(module: Module) -> Relevance:
    if module not in _RELEVANCE:
        _RELEVANCE[module] = Relevance(module)
    return _RELEVANCE[module]


def is_relevant(module: Module, node: ir.Node | ir.Unit) -> bool:
    """Whether a stretch of the module mentions keys, or a name of the module that does."""
    known = _FUNCTIONS.setdefault(module, {})
    if node.start not in known:
        code = module.code(node)
        known[node.start] = mentions_keys(code) or not relevance(module).names.isdisjoint(WORD.findall(code))
    return known[node.start]


def imported_names(project: Project) -> set[str]:
    """The words by which the checked file reaches relevant code in other modules."""
    module, names = project.module, set()
    for alias in relevance(module).imports:
        if alias.name == "*":
            if target := project.resolve(module, alias.target.removesuffix("*").removesuffix(".") or "."):
                names |= relevance(target[0]).names
        elif target := project.resolve(module, alias.target):
            owner, name = target
            if name:
                names |= {alias.name} if name in relevance(owner).names else set()
                continue
            for path in set(re.findall(rf"{re.escape(alias.name)}((?:\.\w+)+)", module.masked)):
                names |= _reached(project, owner, path.split(".")[1:])
    return names


def _reached(project: Project, module: Module, path: list[str]) -> set[str]:
    for part in path:
        target = project.member(module, part)
        if target is None:
            break
        module, name = target
        if name:
            return {part} if name in relevance(module).names else set()
    return set()
