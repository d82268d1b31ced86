"""Decide for each `PRNGKey` what stands in the way of a typed key, and which calls must change together."""

from collections.abc import Iterator
from dataclasses import replace

from keylint import bounds
from keylint.facts import Facts, Gap, LegacyKey, Obstacle
from keylint.knowledge.passage import RESTORERS
from keylint.migration import settings
from keylint.migration.forwards import uses
from keylint.migration.mentions import find_mentions
from keylint.migration.walk import meetings
from keylint.migration.walk.access_paths import GUESSED, MADE, AccessPath
from keylint.migration.walk.graph import Graph, Place, Walk
from keylint.migration.walk.obstacles import Grade
from keylint.semantic.index import index_of
from keylint.semantic.lookup.program import ProgramIndex
from keylint.semantic.points_to.solver import PointsTo
from keylint.semantic.points_to.values import Library


def add_mentions(facts: Facts) -> None:
    """Add each `PRNGKey` and removed type of the file to its facts."""
    mentions = find_mentions(facts.module)
    raw = [mention for mention in mentions if isinstance(mention, LegacyKey)]
    facts.found += (mention for mention in mentions if not isinstance(mention, LegacyKey))
    if raw:
        with facts.project.on_behalf_of(facts.module):
            facts.found += _judged(facts, raw)


def _judged(facts: Facts, raw: list[LegacyKey]) -> Iterator[LegacyKey]:
    program = ProgramIndex(facts.project, facts.module)
    graph = Graph(PointsTo(program, PointsTo(program)), raw[0].node)
    for mention in raw:
        graph.trees.words_of(facts.module, index_of(facts.module).units_at(mention.node.start)[-1])
    walks = {each.node: graph.walk(Place(uses.value, each.node, AccessPath((MADE,)), None)) for each in raw}
    facts.gaps += (Gap(each.span, str(bounds.KEY_STEPS)) for each in raw if walks[each.node].is_cut_short)
    kept = {each.node for each in raw if facts.module.source.silences("KEY401", each.span.start)}
    groups = meetings.join(graph, walks, _restored(graph), kept)
    general = list(settings.obstacles(program))
    for mention in raw:
        group = groups[mention.node]
        stops = filter(None, (walks[node].stop for node in [mention.node, *group]))
        found = [*((hazard, graph.trees.span(node)) for hazard, node in stops), *general]
        worst = sorted(found, key=lambda each: -each[0].grade)[:1]
        obstacles = (Obstacle(at, it.reason, it.advice, it.blocks, it.grade is Grade.LOST) for it, at in worst)
        yield replace(mention, group=min(node.start for node in group), obstacle=next(obstacles, None))


def _restored(graph: Graph) -> Iterator[Walk]:
    """Where the contents of saved files get to. A key that was saved before the migration is still raw."""
    for name, libraries in RESTORERS.items():
        for call in filter(None, map(graph.trees.call_of, graph.program.find(name, "call"))):
            callees = graph.solver.rough.of(call.callee)
            if any(isinstance(each, Library) and each.name.startswith(libraries) for each in callees):
                yield graph.walk(Place(uses.value, call, GUESSED, None), to_the_end=True)
