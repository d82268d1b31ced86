"""Keys that must have one dtype migrate together, and not at all if they meet anything but this file's raw keys."""

from collections.abc import Iterable

from keylint.migration.walk.graph import Entry, Graph, Meeting, Stop, Walk
from keylint.migration.walk.obstacles import Hazard
from keylint.syntax import ir

Walks = dict[ir.Node, Walk]


def join(graph: Graph, walks: Walks) -> dict[ir.Node, list[ir.Node]]:
    """Give each key's group, and stop the walk of one that meets an unknown value."""
    met: dict[ir.Node, dict[Meeting, list[ir.Node]]] = {}
    for origin, walk in walks.items():
        for meeting in (each for each in walk.meetings if not each.path.is_guess):
            met.setdefault(meeting.node, {}).setdefault(meeting, []).append(origin)
    groups = {origin: [origin] for origin in walks}
    for origin, walk in walks.items():
        for meeting in (each for each in walk.meetings if not each.path.is_guess):
            others = {each: keys for each, keys in met[meeting.node].items() if each.path.may_coincide(meeting.path)}
            # A loop's body may hand the carry on by the way that was lost.
            is_open = (walk.stop and walk.stop.hazard.blocks) or (walk.is_lost and meeting.side == "init")
            if not is_open and not _is_matched(graph, meeting, others):
                walk.stop = Stop(Hazard.MEETS_UNKNOWN, meeting.node)
            own = {each.side for each, keys in others.items() if origin in keys}
            for partner in (key for each, keys in others.items() if each.side not in own for key in keys):
                if groups[partner] is not groups[origin]:
                    joined = sorted([*groups[origin], *groups[partner]], key=lambda node: node.start)
                    groups |= dict.fromkeys(joined, joined)
    return groups


def _is_matched(graph: Graph, meeting: Meeting, others: Iterable[Meeting]) -> bool:
    """Whether every other side has a key too."""
    sides: dict[object, set[Entry | None]] = {}
    for other in others:
        sides.setdefault(other.side, set()).add(other.entry)
    return len(sides) >= meeting.sides and all(
        _comes_with(graph, meeting.entry, each, set()) for each in sides.values()
    )


def _comes_with(graph: Graph, entry: Entry | None, others: set[Entry | None], seen: set[Entry]) -> bool:
    """Whether each call that hands a function the key on one side hands it one on the other."""
    if entry is None or entry in others or entry in seen:
        return True
    if any(other is None or other.function is not entry.function for other in others):
        return True
    seen.add(entry)
    calls = [call for other in others if other for call in graph.calls_into(other)]
    for node, outer in graph.calls_into(entry):
        partners = {other for each, other in calls if each is node}
        if not partners or not _comes_with(graph, outer, partners, seen):
            return False
    return True
