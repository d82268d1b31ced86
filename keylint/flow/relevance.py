"""Which code can have to do with keys, judged from its text. The rest is neither parsed nor followed."""

import re
from functools import cached_property
from weakref import WeakKeyDictionary

from keylint.knowledge.conventions import CONSTRUCTORS
from keylint.syntax import ir
from keylint.syntax.module import WORD, Module
from keylint.syntax.project import Project

_RANDOMNESS = re.compile(r"rng|random|seed|secrets|rvs|keyarray")
_KEY = re.compile(r"key(?!s\(\)|word|error|board|path|entry)")
_RANDOM_MODULE = re.compile(r"(?:^|\.)(?:random|secrets)(?:\.|$)")
MAX_HOPS = 4
"""Code is relevant through at most this many functions that do not themselves mention randomness."""


def mentions_keys(code: str) -> bool:
    code = code.lower()
    return bool(_RANDOMNESS.search(code) or _KEY.search(code))


class Relevance:
    """`names` are bound by the units that mention randomness, or that mention one of those names."""

    def __init__(self, module: Module) -> None:
        self.imports = [alias for unit in module.units if unit.kind == "import" for alias in module.aliases(unit)]
        self.seeds = {alias.name for alias in self.imports if _RANDOM_MODULE.search(alias.target)}
        self._code = {unit: module.code(unit) for unit in module.leaves()}
        self._direct = {unit for unit, code in self._code.items() if _RANDOMNESS.search(code.lower())}
        self._binds: dict[ir.Unit, set[str]] = {}
        self._known: dict[int, bool] = {}
        self.names: set[str] = set()
        if self.seeds or self._direct:
            self.names = self.closure(module, self.seeds)[0]

    def _index(self, module: Module, units: list[ir.Unit], classes: set[str]) -> None:
        for unit in units:
            if unit.kind == "class":
                self._index(module, unit.members, {unit.name})
            elif unit.kind != "import":
                # Calling a class runs its constructor, and calling an instance its `__call__`.
                runs_by_class = unit.kind == "other" or unit.name in (*CONSTRUCTORS, "__call__")
                own = set() if unit.name.startswith("__") else module.may_bind(unit)
                self._binds[unit] = own | classes if runs_by_class else own

    @cached_property
    def _words(self) -> dict[ir.Unit, set[str]]:
        return {unit: set(WORD.findall(code)) for unit, code in self._code.items() if unit not in self._direct}

    def closure(self, module: Module, seeds: set[str]) -> tuple[set[str], set[ir.Unit]]:
        """The relevant names and units, given some relevant names from outside the module."""
        if not self._binds:
            self._index(module, module.units, set())
        units = set(self._direct)
        new = seeds.union(*(self._binds[unit] for unit in units))
        names = set(new)
        for _ in range(MAX_HOPS if new else 0):
            found = [unit for unit, words in self._words.items() if unit not in units and not words.isdisjoint(new)]
            units.update(found)
            new = set().union(*(self._binds[unit] for unit in found)) - names
            names |= new
        return names, units

    def with_keys(self) -> set[ir.Unit]:
        return {unit for unit, code in self._code.items() if _KEY.search(code.lower())}

    def covers(self, module: Module, node: ir.Node | ir.Unit) -> bool:
        """Whether a stretch of the module mentions randomness, or a name of the module that does."""
        if node.start not in self._known:
            code = module.code(node)
            direct = _RANDOMNESS.search(code.lower())
            self._known[node.start] = bool(direct or (self.names and not self.names.isdisjoint(WORD.findall(code))))
        return self._known[node.start]


_RELEVANCE: WeakKeyDictionary[Module, Relevance] = WeakKeyDictionary()


def relevance(module: Module) -> Relevance:
    if module not in _RELEVANCE:
        _RELEVANCE[module] = Relevance(module)
    return _RELEVANCE[module]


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
