"""Analyse one file: choose its units, run each, and gather the facts."""

import dataclasses
from collections.abc import Iterator
from contextlib import suppress

from keylint.facts import Escape, Fact, Facts
from keylint.flow import migration, optional, references, roots
from keylint.flow.collisions import find_collisions
from keylint.flow.destinations import Destinations
from keylint.flow.escapes import find_escapes
from keylint.flow.frozen import find_frozen
from keylint.flow.guards import TooComplexError
from keylint.flow.relevance import imported_names, relevance
from keylint.flow.state import Run, Usage
from keylint.flow.stuck import find_stuck
from keylint.flow.subkeys import Subkeys
from keylint.flow.values import Record, within
from keylint.knowledge.conventions import is_test_name
from keylint.knowledge.custom import CustomFunctions
from keylint.syntax import ir
from keylint.syntax.module import Module
from keylint.syntax.project import Project

Root = tuple[ir.Unit | None, list[ir.Unit]]
"""A unit with the classes around it. None stands for the module's own statements."""

Pending = tuple[Fact, ir.Function | None]
"""A fact, with the function whose callers may yet excuse it."""


def analyse_module(project: Project, module: Module, custom: CustomFunctions, *, extras: bool) -> Facts:
    """With `extras`, also gather the facts that only opt-in rules need."""
    destinations, usage = Destinations(module), Usage()

    def execute(owner: Module, root: Root) -> Run:
        project.workspace.check_cancelled()
        run = Run(project, owner, custom, destinations, usage)
        try:
            roots.run_unit(run, root[0], root[1]) if root[0] else roots.run_module(run)
        except TooComplexError:
            destinations.abandon()
        return run

    def follow(owner: Module, units: set[ir.Unit]) -> None:
        for root in _roots(owner, units):
            execute(owner, root).release()

    named = imported_names(project, module) | {name.rpartition(".")[2] for name in custom.names}
    relevant = relevance(module).closure(named)[1] | relevance(module).handing_on_keys()
    pending: list[Pending] = []
    for root in _roots(module, relevant if project.shortcuts else set(module.leaves())):
        in_test = root[0] is not None and is_test_name(root[0].name)
        run = execute(module, root)
        with suppress(TooComplexError):
            for fact, function in _facts_of(run):
                pending.append((dataclasses.replace(fact, in_test=True) if in_test else fact, function))
        run.release()
    facts = Facts(module, project, _unexcused(pending, usage))
    facts.found += migration.judge(project, module, destinations, references.find_references(module), follow)
    if extras:
        facts.found += optional.find_settings(module)
        facts.found += optional.find_in_functions(module)
    return facts


def _roots(module: Module, wanted: set[ir.Unit]) -> Iterator[Root]:
    def members(units: list[ir.Unit], classes: list[ir.Unit]) -> Iterator[Root]:
        # The statements of a class body run together, as the first of them.
        statements = [unit for unit in units if classes and unit.kind == "other"]
        if any(unit in wanted and "(" in module.code(unit) for unit in statements):
            yield statements[0], classes
        for unit in units:
            if unit.kind == "class":
                yield from members(unit.members, [*classes, unit])
            elif unit in wanted and unit.kind == "def":
                yield unit, classes

    if any(unit.kind == "other" and unit in wanted for unit in module.units):
        yield None, []
    yield from members(module.units, [])


def _facts_of(run: Run) -> Iterator[Pending]:
    trail = run.trail
    uses = [use for use in trail.uses if use.counts()]
    subkeys = Subkeys(run, uses)
    # Handing a used key to an unseen constructor whose result is returned is how the key escapes, not a second use.
    returned = (inner for departure in trail.exits for inner in within(departure.value) if isinstance(inner, Record))
    packing = {use for record in returned for use in record.held if not use.is_known}
    collisions = find_collisions(run, [use for use in uses if use not in packing], subkeys)
    plain = [*trail.facts, *(fact for value, fact in trail.taken if value.is_key)]
    yield from ((fact, None) for fact in (*plain, *collisions, *find_stuck(run, uses)))
    yield from find_frozen(run, uses)
    yield from find_escapes(run, uses, subkeys)


def _unexcused(pending: list[Pending], usage: Usage) -> list[Fact]:
    kept: list[Fact] = []
    excused: list[Fact] = []
    for fact, function in pending:
        excuse = _has_only_visible_callers if isinstance(fact, Escape) else _is_called_once
        (excused if function and excuse(function, usage) else kept).append(fact)
    # A private function is to blame after all where its caller hands the used key on.
    handed_on = {token for fact in kept if isinstance(fact, Escape) for token in fact.needs - fact.claims}
    return kept + [fact for fact in excused if isinstance(fact, Escape) and not handed_on.isdisjoint(fact.claims)]


def _has_only_visible_callers(function: ir.Function, usage: Usage) -> bool:
    """A reuse of what such a function returns is reported where it happens."""
    return function.name.startswith("_") and not function.name.endswith("__") and function in usage.followed


def _is_called_once(function: ir.Function, usage: Usage) -> bool:
    callers = usage.callers.get(function, set())
    if len(callers) != 1 or function in usage.repeated:
        return False
    [(_, caller)] = callers
    runs_once = caller is None or caller.name == "main" or is_test_name(caller.name)
    return runs_once or (caller is not None and caller.start <= function.start < caller.end)
