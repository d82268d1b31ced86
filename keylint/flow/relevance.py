"""Which code can have to do with keys, judged from its text. The rest is neither parsed nor followed."""

import re
from functools import cached_property
from weakref import WeakKeyDictionary, ref

from keylint.knowledge.conventions import CONSTRUCTORS
from keylint.syntax import ir
from keylint.syntax.module import WORD, Module
from keylint.syntax.project import Project

_RANDOMNESS = re.compile(
    r"random\b(?<!_random)|secrets\.|\.rvs\(|Rngs\((?:[^()]*\+|dropout)|PRNGSequence\([^()]*\+|next_rng_key|PRNGKey\("
)
_KEY = re.compile(r"key(?!s\(\)|word|error|board|path|entry)|rng(?!s\b)|seed")
_HANDS_ON_KEY = re.compile(r"""(?:key|rng(?!s\b))\w*(?:(?:\[[^][]*\])?\s*[,)}]|=|\.\w+\()|rngs=[{d]|seed=""")
# A pattern is searched for only in code that has its word, as the test for that is ten times quicker.
_KEY_BY_ANOTHER_NAME = {
    "initializers.": re.compile(r"initializers\.\w+\([^\n]*\)\("),
    "dropout(": re.compile(r"dropout\(\w"),
    ".sample(": re.compile(r"\.sample\(\w"),
    "key": re.compile(r":(?<!key:)(?<!rng:) [\w.]*(?:prngkey|keyarray)"),
}
_KEY_WORD = re.compile(r"(?:key|rng|seed)\w*+(?!=)")
_REPEATS = re.compile(
    r"""for |while |def |lambda|map|jit|scan|loop|(?:\.\w*|"\])(?:key|rng|[,)])|[-+*^] *\w*(?:key|rng)"""
)
_PATH = re.compile(r"\w+(?:\.\w+)*")
_RANDOM_WORD = re.compile("random|secrets")
_RANDOM_MODULE = re.compile(r"(?:^|\.)(?:random|secrets)(?:\.|$)")
MAX_HOPS = 3
"""Code is relevant through at most this many functions that do not themselves mention randomness."""


def mentions_keys(code: str) -> bool:
    return bool(_KEY.search(code.lower())) or _mentions_randomness(code)


def _mentions_randomness(code: str) -> bool:
    """The words spare most code the slower search, so every branch of `_RANDOMNESS` must hold one of them."""
    has_word = (
        "random" in code or "RNG" in code or "Rngs(" in code or "_rng_" in code or "rvs(" in code or "secrets" in code
    )
    return has_word and _RANDOMNESS.search(code) is not None


class Relevance:
    def __init__(self, module: Module) -> None:
        self._module = ref(module)
        self._known: dict[int, bool] = {}
        self._exported: dict[str, bool] = {}

    @property
    def module(self) -> Module:
        module = self._module()
        assert module is not None
        return module

    @cached_property
    def _aliases(self) -> re.Pattern[str] | None:
        """The other names under which the module imports randomness, such as `jr` or `normal`."""
        module = self.module
        units = (unit for unit in module.units if unit.kind == "import")
        imports = (alias for unit in units if _RANDOM_WORD.search(module.code(unit)) for alias in module.aliases(unit))
        names = {alias.name for alias in imports if _RANDOM_MODULE.search(alias.target)} - {"random"}
        if "*" in names:
            return re.compile("")
        return re.compile(rf"(?:{'|'.join(sorted(names))})\b") if names else None

    def _is_random(self, code: str) -> bool:
        return _mentions_randomness(code) or bool(self._aliases and self._aliases.search(code))

    def exports(self, name: str) -> bool:
        """Whether the function of that name itself mentions randomness, so that other modules' calls follow it."""
        if name not in self._exported:
            units = self.module.binders.get(name, ())
            self._exported[name] = any(u.kind == "def" and self._is_random(self.module.code(u)) for u in units)
        return self._exported[name]

    def draws(self, node: ir.Node | ir.Unit) -> bool:
        return self._is_random(self.module.code(node))

    @cached_property
    def _code(self) -> dict[ir.Unit, str]:
        return {unit: self.module.code(unit) for unit in self.module.leaves()}

    @cached_property
    def _random_units(self) -> dict[ir.Unit, None]:
        return {unit: None for unit, code in self._code.items() if self._is_random(code)}

    def undecided_code(self) -> str:
        """The code that is relevant only if it mentions the right name."""
        return "\n".join(code for unit, code in self._code.items() if unit not in self._random_units)

    @cached_property
    def _classes(self) -> dict[ir.Unit, str]:
        """Calling a class runs its constructor, and calling an instance its `__call__`."""
        return {
            member: unit.name
            for unit in self.module.units
            for member in unit.members
            if member.kind == "other" or member.name in (*CONSTRUCTORS, "__call__", "__next__", "__enter__")
        }

    def _binds(self, units: list[ir.Unit]) -> set[str]:
        names = {self._classes[unit] for unit in units if unit in self._classes}
        return names.union(*(self.module.may_bind(unit) for unit in units if not unit.name.startswith("__")))

    def closure(self, imported: set[str]) -> tuple[set[str], set[ir.Unit]]:
        """The units that mention randomness or a name bound by one that does, and those names."""
        found = list(self._random_units)
        units, new = set(found), imported | self._binds(found)
        names = set(new)
        for _ in range(MAX_HOPS):
            if not new:
                break
            found = [unit for unit, code in self._code.items() if unit not in units and _mentions(code, new)]
            units.update(found)
            new = self._binds(found) - names
            names |= new
        return names, units

    @cached_property
    def names(self) -> set[str]:
        return self.closure(set())[0]

    def handing_on_keys(self) -> set[ir.Unit]:
        """The units whose bodies pass on something named like a key."""
        return {unit for unit, code in self._code.items() if _may_reuse(code.lower())}

    def covers(self, node: ir.Node | ir.Unit) -> bool:
        """Whether a stretch of the module mentions randomness, or a name of the module that does."""
        if node.start not in self._known:
            code = self.module.code(node)
            self._known[node.start] = self._is_random(code) or _mentions(code, self.names)
        return self._known[node.start]


def _may_reuse(code: str) -> bool:
    """False where each key is handed on just once, which can be no fault of this code's."""
    body = code[code.find(":\n") + 1 :]
    if not (("key" in body or "rng" in body or "seed=" in body) and _HANDS_ON_KEY.search(body)):
        return any(word in code and pattern.search(code) for word, pattern in _KEY_BY_ANOTHER_NAME.items())
    words = _KEY_WORD.findall(body)
    return len(words) > len(set(words)) or not words or _REPEATS.search(body) is not None


def _mentions(code: str, names: set[str]) -> bool:
    if len(names) < 40 and not any(name in code for name in names):
        return False
    return not names.isdisjoint(WORD.findall(code))


_RELEVANCE: WeakKeyDictionary[Module, Relevance] = WeakKeyDictionary()


def relevance(module: Module) -> Relevance:
    if module not in _RELEVANCE:
        _RELEVANCE[module] = Relevance(module)
    return _RELEVANCE[module]


def imported_names(project: Project, module: Module) -> set[str]:
    """The words by which the checked file calls functions of other modules that mention randomness."""
    names: set[str] = set()
    code = relevance(module).undecided_code()
    for alias in (alias for unit in module.units if unit.kind == "import" for alias in module.aliases(unit)):
        if alias.name == "*":
            if target := project.resolve(module, alias.target.removesuffix("*").removesuffix(".") or "."):
                names |= set(filter(relevance(target[0]).exports, target[0].binders))
        elif alias.name in code and (target := project.resolve(module, alias.target)):
            owner, name = target
            if name:
                names |= {alias.name} if relevance(owner).exports(name) else set()
                continue
            paths = (_PATH.match(after) for after in code.split(alias.name + ".")[1:])
            for path in {path[0] for path in paths if path}:
                names |= _reached(project, owner, path.split("."))
    return names


def _reached(project: Project, module: Module, path: list[str]) -> set[str]:
    for part in path:
        target = project.member(module, part)
        if target is None:
            break
        module, name = target
        if name:
            return {part} if relevance(module).exports(name) else set()
    return set()
