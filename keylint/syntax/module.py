"""One module: its units, and which of them bind a name."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from keylint.source.errors import NotAnalysedError, SkippedUnitError, SourceError
from keylint.source.file import Source
from keylint.syntax import ir
from keylint.syntax.imports import imports_in
from keylint.syntax.mask import masked_text
from keylint.syntax.outline import outline
from keylint.syntax.parse import PieceError, parse_module

WORD = re.compile(r"[^\W\d]\w*")
_COMPOUND = re.compile(r"\s*(?:if|try|with|for|while|match|async|type|lazy|import|from)\b")
_BRACKET_OR_EQUALS = re.compile(r"[][(){}]|(?<![=!<>])=(?!=)")


class Scope:
    """The units of a module or class body, indexed by the names that their text may bind."""

    def __init__(self, masked: str, units: list[ir.Unit]) -> None:
        self.masked, self.units = masked, units
        self._aliases: dict[ir.Unit, list[ir.Alias]] = {}
        self._bindings: dict[str, list[ir.Node]] = {}

    @cached_property
    def binders(self) -> dict[str, list[ir.Unit]]:
        index: dict[str, list[ir.Unit]] = {}
        for unit in self.units:
            for name in self.may_bind(unit):
                index.setdefault(name, []).append(unit)
        return index

    def may_bind(self, unit: ir.Unit) -> set[str]:
        if unit.name:
            return {unit.name}
        if unit.kind == "import":
            return {alias.name for alias in self.aliases(unit)}
        code = self.masked[unit.start : unit.end]
        if self.is_compound(unit):
            stars = {each.name for each in imports_in(code, 0, len(code))} & {"*"}
            return set(WORD.findall(code)) | stars
        depth, last = 0, max(code.find(":"), 0) if "=" not in code else 0
        for token in _BRACKET_OR_EQUALS.finditer(code):
            if token[0] != "=":
                depth += 1 if token[0] in "([{" else -1
            elif depth == 0:
                last = token.start()
        return set(WORD.findall(code[:last].partition(":")[0]))

    def is_compound(self, unit: ir.Unit) -> bool:
        """Whether only parsing the statement can tell what it binds."""
        return not unit.name and _COMPOUND.match(self.masked, unit.start) is not None

    def aliases(self, unit: ir.Unit) -> list[ir.Alias]:
        """What an import unit binds."""
        if unit not in self._aliases:
            imports = imports_in(self.masked, unit.start, unit.end)
            self._aliases[unit] = [ir.Alias(unit.start, unit.end, each.name, each.target) for each in imports]
        return self._aliases[unit]

    def bindings(self, name: str) -> list[ir.Node]:
        """The nodes that bind `name`, in source order."""
        if name not in self._bindings:
            nodes: list[ir.Node] = []
            for unit in self.binders.get(name, ()):
                if unit.kind == "import":
                    nodes += (alias for alias in self.aliases(unit) if alias.name == name)
                else:
                    nodes += (node for bound, node in ir.bindings(unit.statements) if bound == name)
            self._bindings[name] = nodes
        return self._bindings[name]


class Module(Scope):
    """With `piecewise`, units are parsed on demand. Raises SourceError if the text cannot even be cut into units."""

    def __init__(self, source: Source, *, piecewise: bool) -> None:
        self.source = source
        self.text = source.text + "\n"
        self.is_package = source.path.name == "__init__.py"
        self.damage: list[SourceError] = []
        """The error of each unit that was needed and did not parse. Such a unit is empty."""
        self._scopes: dict[ir.Class, Scope] = {}
        masked = masked_text(source)
        super().__init__(masked, _units(self.text, masked, self.damage, piecewise))

    def scope_of(self, cls: ir.Class) -> Scope:
        if cls not in self._scopes:
            self._scopes[cls] = Scope(self.masked, cls.members)
        return self._scopes[cls]

    def code(self, node: ir.Node | ir.Unit) -> str:
        return self.masked[node.start : node.end]

    def leaves(self, units: list[ir.Unit] | None = None) -> Iterator[ir.Unit]:
        """Every unit but imports, with each class replaced by its members."""
        for unit in self.units if units is None else units:
            if unit.kind == "class":
                yield from self.leaves(unit.members)
            elif unit.kind != "import":
                yield unit


def _units(text: str, masked: str, damage: list[SourceError], piecewise: bool) -> list[ir.Unit]:
    if piecewise:
        with suppress(PieceError):
            return outline(text, masked, damage)
    try:
        return parse_module(text, masked)
    except SkippedUnitError:
        with suppress(PieceError):
            return outline(text, masked, damage)
        raise NotAnalysedError("libcst rejects valid code in this file") from None
