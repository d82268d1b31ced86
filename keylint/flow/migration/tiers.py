"""Decide for each `PRNGKey` what stands in the way of a typed key, following its keys wherever they are stored.

The runs that look for faults say what they did with each key. Where one went into an attribute, a global or a result,
the code that reads that name is run as well, and only its custody of keys is read.
"""

import dataclasses
from collections.abc import Callable, Hashable, Iterator, Mapping
from types import MappingProxyType

from keylint.facts import Fact, Gap, LegacyKey, Span
from keylint.flow.domain import bounds
from keylint.flow.domain.custody import Custody, Handling
from keylint.flow.domain.shapes import CallShape, with_origins
from keylint.flow.domain.values import Form, Origins
from keylint.flow.migration.mentions import find_mentions
from keylint.flow.migration.obstacles import Obstacles
from keylint.flow.survey.index import index_of
from keylint.knowledge.conventions import is_test_name
from keylint.syntax import ir
from keylint.syntax.module import Module
from keylint.syntax.project import Project

Reader = Callable[[Module, set[ir.Unit], Mapping[str, Form], CallShape | None], Iterator[Custody]]
"""Runs these units, given what is stored under each name and, for methods, what they are called with."""

_BLIND_READS = ("__dict__", "vars", "getattr")


class Migration:
    def __init__(self, project: Project, home: Module) -> None:
        self._project, self._home, self._mentions = project, home, find_mentions(home)
        self._raw = {each.node: each.span for each in self._mentions if isinstance(each, LegacyKey)}
        self._obstacles = Obstacles(self._raw)
        self._stored: dict[str, Form] = {}
        self._followed: dict[Hashable, object] = {}
        """Each store whose readers have been run, with the rank that it had then."""
        self._method_calls: dict[tuple[Module, str, CallShape], set[Hashable]] = {}
        self._holders: dict[Module, None] = {}
        self.gaps: list[Gap] = []

    @property
    def has_raw_keys(self) -> bool:
        return bool(self._raw)

    def makes_raw_keys(self, unit: ir.Unit) -> bool:
        return any(unit.start <= node.start < unit.end for node in self._raw)

    def read(self, module: Module, custody: Custody) -> None:
        if not self._raw:
            return
        for name, form in custody.stored:
            self._obstacles.put(name, form.origins)
            known = self._stored.get(name, form)
            rank = None if form.rank is None or known.rank is None else min(form.rank, known.rank)
            self._stored[name] = Form(rank, origins=frozenset({name}))
        for name, shape in custody.method_calls:
            self._note_method_call(module, name, shape)
        self._holders |= custody.holders
        self._obstacles.read(custody)

    def _note_method_call(self, module: Module, name: str, shape: CallShape) -> None:
        """Each argument is a store of its own, so that calls which differ only in their keys are run once."""
        stores: set[Hashable] = set()

        def store_for(path: Hashable, origins: Origins) -> Origins:
            stores.add(store := (module, name, path))
            self._obstacles.put(store, origins)
            return frozenset({store})

        self._method_calls[module, name, with_origins(shape, store_for)] = stores

    def facts(self, run: Reader) -> Iterator[Fact]:
        if self._raw:
            self._follow(run)
        verdicts = self._obstacles.verdicts()
        for mention in self._mentions:
            if isinstance(mention, LegacyKey):
                group, obstacle = verdicts[mention.node]
                mention = dataclasses.replace(mention, group=group, obstacle=obstacle)
            yield mention

    def _follow(self, run: Reader) -> None:
        """Run the code that may be handed a stored raw key, until no new store turns up."""
        modules, blind_reads = {self._home: None}, list[Span]()
        for rounds in range(bounds.MIGRATION_ROUNDS.limit + 1):
            undecided = self._obstacles.undecided()
            names = [name for name, form in self._stored.items() if name in undecided and self._is_new(name, form.rank)]
            calls = [call for call, stores in self._method_calls.items() if stores & undecided and self._is_new(call)]
            if not names and not calls:
                break
            if rounds == bounds.MIGRATION_ROUNDS.limit:
                self._give_up([*names, *(store for call in calls for store in self._method_calls[call])])
                break
            stored = MappingProxyType(dict(self._stored))
            for module, units, shape in self._readers(modules, {name.removesuffix("()") for name in names}, calls):
                for custody in run(module, units, stored, shape):
                    self.read(module, custody)
                    blind_reads += custody.blind_reads
        for span in blind_reads[:1]:
            self._obstacles.note(Handling.LOST, span, self._stored)

    def _is_new(self, store: Hashable, rank: int | None = 0) -> bool:
        is_new = self._followed.get(store, ...) != rank
        self._followed[store] = rank
        return is_new

    def _give_up(self, stores: list[Hashable]) -> None:
        self._obstacles.note(Handling.LOST, None, stores)
        self.gaps.append(Gap(next(iter(self._raw.values())), str(bounds.MIGRATION_ROUNDS)))

    def _readers(
        self, modules: dict[Module, None], names: set[str], calls: list[tuple[Module, str, CallShape]]
    ) -> Iterator[tuple[Module, set[ir.Unit], CallShape | None]]:
        top_level = {name for name in names if any(name in module.binders for module in modules)}
        for module in list(modules):
            exports = _exports(module, names) if module is self._home else top_level & module.binders.keys()
            modules |= dict.fromkeys(self._project.importers(module, exports))
        for module in modules | self._holders if names else ():
            yield module, _units_reading(module, names, top_level, blindly=module is self._home), None
        for module, name, shape in calls:
            index = index_of(module)
            methods = (unit for unit in index.units_with(name) if unit.name == name and index.class_at(unit.start))
            yield module, set(methods), shape


def _exports(module: Module, stored: set[str]) -> set[str]:
    """The top-level names through which another module could get at a raw key."""
    index = index_of(module)
    holders = (index.units_at(unit.start)[0] for name in stored for unit in index.units_with(name))
    names = {unit.name for unit in holders if unit.kind == "class"} | (stored & module.binders.keys())
    return {name for name in names if not is_test_name(name) and not name.endswith("Test")}


def _units_reading(module: Module, names: set[str], top_level: set[str], *, blindly: bool) -> set[ir.Unit]:
    """A global is read by its name. Anything else is read as an attribute, or by a string."""
    index = index_of(module)
    units = {unit for name in names & top_level for unit in index.units_with(name)}
    units.update(unit for name in names for unit in index.units_with_field(name))
    if blindly:
        units.update(
            each.unit for name in _BLIND_READS for each in index.occurrences(name) if _is_blind(name, each.call)
        )
    return units


def _is_blind(name: str, call: ir.Call | None) -> bool:
    is_named = (
        name == "getattr" and call is not None and any(isinstance(a.value, ir.Constant) for a in call.arguments[1:2])
    )
    return not is_named
