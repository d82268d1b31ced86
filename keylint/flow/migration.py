"""Decide for each `PRNGKey` what stands in the way of a typed key, following its keys wherever they are stored."""

import dataclasses
import re
from collections.abc import Callable, Iterator

from keylint.facts import Fact, LegacyKey, Obstacle
from keylint.flow.destinations import Destinations, Hazard
from keylint.flow.relevance import relevance
from keylint.knowledge.conventions import is_test_name
from keylint.syntax import ir
from keylint.syntax.module import Module
from keylint.syntax.project import Project

MAX_ROUNDS = 5

RunUnits = Callable[[Module, set[ir.Unit]], None]


def judge(
    project: Project, home: Module, destinations: Destinations, mentions: list[Fact], run: RunUnits
) -> Iterator[Fact]:
    if any(isinstance(mention, LegacyKey) for mention in mentions):
        _follow_names(project, home, destinations, run)
    obstacles = destinations.obstacles()
    for mention in mentions:
        if isinstance(mention, LegacyKey):
            group = destinations.group(mention.node.start)
            unreached = Obstacle(mention.span, *Hazard.LOST.value)
            obstacle = obstacles.get(group) if mention.node.start in destinations.reached else unreached
            mention = dataclasses.replace(mention, group=group, obstacle=obstacle)
        yield mention


def _follow_names(project: Project, home: Module, destinations: Destinations, run: RunUnits) -> None:
    """Run the code that reads an attribute, global or result that may hold a raw key, until no new one turns up."""
    destinations.follows_names = True
    modules = {home: None}
    for _ in range(MAX_ROUNDS):
        changed, destinations.changed = (
            {name.removesuffix("()") for name in destinations.undecided(destinations.changed)},
            set(),
        )
        if not changed:
            return
        top_level = {name for name in changed if any(name in module.binders for module in modules)}
        for module in list(modules):
            exports = _exports(module, changed) if module is home else top_level & set(module.binders)
            modules |= dict.fromkeys(project.importers(module, exports))
        for module in modules | destinations.bases:
            run(module, _readers(module, changed, top_level, module is home))
    if destinations.undecided(destinations.changed):
        destinations.abandon()


def _exports(module: Module, kept: set[str]) -> set[str]:
    """The top-level names through which another module could get at a raw key."""
    classes = (unit for unit in module.units if unit.kind == "class" and relevance(module).covers(unit))
    names = {unit.name for unit in classes if any(name in module.code(unit) for name in kept)}
    names |= {name for name in kept if name.isidentifier() and name in module.binders}
    return {name for name in names if not is_test_name(name.lower()) and not name.endswith("Test")}


def _readers(module: Module, names: set[str], top_level: set[str], is_home: bool) -> set[ir.Unit]:
    unnamed = r"|__dict__|vars|getattr\(self" if is_home else ""
    patterns = [
        re.escape(name) if name in top_level else rf"""(?<=[."'])(?<!random\.){re.escape(name)}""" for name in names
    ]
    reads = re.compile(rf"\b(?:{'|'.join(sorted(patterns))}{unnamed})\b")
    return {unit for unit in module.leaves() if reads.search(module.text, unit.start, unit.end)}
