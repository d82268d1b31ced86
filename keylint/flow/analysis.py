"""Analyse one file: choose its units, run each, and gather the facts."""

import dataclasses
import re
from collections.abc import Iterator
from contextlib import suppress

from keylint.flow import references, roots
from keylint.flow.collisions import find_collisions
from keylint.flow.destinations import Destinations, Hazard
from keylint.flow.escapes import find_escapes, find_stuck
from keylint.flow.facts import Escape, Fact, Facts, LegacyKey, Obstacle
from keylint.flow.frozen import find_frozen
from keylint.flow.guards import TooComplexError
from keylint.flow.relevance import imported_names, relevance
from keylint.flow.state import Run, Usage
from keylint.flow.subkeys import Subkeys
from keylint.knowledge.conventions import is_test_name
from keylint.knowledge.custom import CustomFunctions
from keylint.syntax import ir
from keylint.syntax.project import Project

Root = tuple[ir.Unit | None, list[ir.Unit]]
"""A unit with the classes around it. None stands for the module's own statements."""

MAX_ROUNDS = 5


class _Analysis:
    def __init__(self, project: Project, custom: CustomFunctions) -> None:
        self.project, self.module, self.custom = project, project.module, custom
        self.destinations, self.usage = Destinations(), Usage()

    def roots(self, wanted: set[ir.Unit]) -> Iterator[Root]:
        if any(unit.kind == "other" and unit in wanted for unit in self.module.units):
            yield None, []
        yield from self._roots(self.module.units, [], wanted)

    def _roots(self, units: list[ir.Unit], classes: list[ir.Unit], wanted: set[ir.Unit]) -> Iterator[Root]:
        for unit in units:
            if unit.kind == "class":
                yield from self._roots(unit.members, [*classes, unit], wanted)
            elif unit in wanted and (unit.kind == "def" or (classes and "(" in self.module.code(unit))):
                yield unit, classes

    def run(self, root: Root) -> Run:
        run = Run(self.project, self.custom, self.destinations, self.usage)
        try:
            if root[0] is None:
                roots.run_module(run)
            else:
                roots.run_unit(run, root[0], root[1])
        except TooComplexError:
            self.destinations.abandon(self.module)
        return run

    def misuse(self, wanted: set[ir.Unit]) -> Facts:
        facts = Facts(self.module)
        conditional: list[tuple[Fact, ir.Function | None]] = []
        for root in self.roots(wanted):
            found: list[tuple[Fact, ir.Function | None]] = []
            with suppress(TooComplexError):
                found += _facts_of(self.run(root))
            if root[0] is not None and is_test_name(root[0].name):
                found = [(dataclasses.replace(fact, in_test=True), function) for fact, function in found]
            conditional += found
        kept = [fact for fact, function in conditional if function is None or not self._excuses(fact, function)]
        # A private function is to blame after all where its caller hands the used key on.
        handed_on = {token for fact in kept if isinstance(fact, Escape) for token in fact.needs - fact.claims}
        blamed = [fact for fact, _ in conditional if isinstance(fact, Escape) and not handed_on.isdisjoint(fact.claims)]
        facts.found = kept + blamed
        return facts

    def _excuses(self, fact: Fact, function: ir.Function) -> bool:
        if isinstance(fact, Escape):
            # A private function's callers are all in sight, and a reuse there is reported there.
            return (
                function.name.startswith("_") and not function.name.endswith("__") and function in self.usage.followed
            )
        callers = self.usage.callers.get(function, set())
        if len(callers) != 1 or function in self.usage.repeated:
            return False
        [(_, caller)] = callers
        return (
            caller is None
            or caller.name == "main"
            or caller.start <= function.start < caller.end
            or is_test_name(caller.name)
        )

    def legacy_keys(self, mentions: list[Fact]) -> list[Fact]:
        """Follow raw keys through the names that they are stored under, then give each mention its obstacle."""
        destinations = self.destinations
        destinations.follows_names = True
        for _ in range(MAX_ROUNDS):
            if not destinations.changed:
                break
            names = "|".join(re.escape(name.removesuffix("()")) for name in destinations.changed)
            readers = re.compile(rf"""[."'](?:{names})\b""")
            rebound = re.compile(rf"\b(?:{names})\b") if "global " in self.module.masked else readers
            destinations.changed = set()
            text = self.module.text
            wanted = {
                u for u in self.module.leaves() if any(p.search(text, u.start, u.end) for p in (readers, rebound))
            }
            for root in self.roots(wanted):
                self.run(root)
        if destinations.changed:
            destinations.abandon(self.module)
        obstacles = destinations.obstacles()

        def judged(mention: LegacyKey) -> Fact:
            group = destinations.group(mention.node.start)
            unreached = Obstacle(mention.spot, *Hazard.LOST.value)
            obstacle = obstacles.get(group) if mention.node.start in destinations.reached else unreached
            return dataclasses.replace(mention, group=group, obstacle=obstacle)

        return [judged(mention) if isinstance(mention, LegacyKey) else mention for mention in mentions]


def _facts_of(run: Run) -> Iterator[tuple[Fact, ir.Function | None]]:
    trail = run.trail
    uses = [use for use in trail.uses if use.counts()]
    subkeys = Subkeys(run, uses)
    plain = [*trail.facts, *(fact for value, fact in trail.taken if value.is_key)]
    yield from ((fact, None) for fact in (*plain, *find_collisions(run, uses, subkeys), *find_stuck(run, uses)))
    yield from find_frozen(run, uses)
    yield from find_escapes(run, uses, subkeys)


def analyse_module(project: Project, custom: CustomFunctions, *, shortcuts: bool, extras: bool) -> Facts:
    """With `extras`, also gather the facts that only opt-in rules need."""
    module, analysis = project.module, _Analysis(project, custom)
    seeds = imported_names(project) | {name.rpartition(".")[2] for name in custom.names}
    relevant = relevance(module).closure(seeds)[1] | relevance(module).handing_on_keys()
    facts = analysis.misuse(relevant if shortcuts else set(module.leaves()))
    mentions = references.find_references(module)
    facts.found += analysis.legacy_keys(mentions) if any(isinstance(m, LegacyKey) for m in mentions) else mentions
    if extras:
        facts.found += references.find_settings(module)
        facts.found += references.find_in_functions(module, [unit for unit in module.leaves() if unit in relevant])
    return facts
