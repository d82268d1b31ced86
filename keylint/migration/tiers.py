"""Decide for each `PRNGKey` what stands in the way of a typed key, and which calls must change together."""

from collections.abc import Iterator
from dataclasses import replace

from keylint import bounds
from keylint.facts import Facts, Gap, LegacyKey, Obstacle
from keylint.migration.forwards import uses
from keylint.migration.mentions import find_mentions
from keylint.migration.walk import meetings
from keylint.migration.walk.access_paths import MADE, AccessPath
from keylint.migration.walk.graph import Graph, Place
from keylint.semantic.index import index_of
from keylint.semantic.lookup.program import ProgramIndex
from keylint.semantic.points_to.solver import PointsTo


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
    groups = meetings.join(graph, walks)
    for mention in raw:
        group = groups[mention.node]
        stops = (walks[node].stop for node in [mention.node, *group])
        stop = max(filter(None, stops), key=lambda stop: stop.hazard.blocks, default=None)
        obstacle = stop and Obstacle(graph.trees.span(stop.node), *stop.hazard.value, stop.hazard.blocks)
        yield replace(mention, group=min(node.start for node in group), obstacle=obstacle)
