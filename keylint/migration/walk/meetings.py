"""Keys that must have one dtype migrate together, and not at all if they meet anything but this file's raw keys."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from keylint.migration.walk.graph import Entry, Graph, Meeting, Walk
from keylint.migration.walk.obstacles import Hazard
from keylint.syntax import ir

Groups = dict[ir.Node, list[ir.Node]]


def join(graph: Graph, walks: dict[ir.Node, Walk], kept: Collection[ir.Node]) -> Groups:
    """Give each key's group, and stop the walk of one that meets what may stay raw, as the `kept` keys do."""
    groups = {origin: [origin] for origin in walks}
    live = [each for walk in walks.values() if not walk.is_decided for each in walk.meetings if not each.path.is_guess]
    is_shared = any(each.sides > 1 for each in live) or (bool(live) and not all(map(graph.test_around, walks)))
    met: dict[ir.Node, dict[Meeting, list[ir.Node]]] = defaultdict(lambda: defaultdict(list))
    for origin, walk in walks.items():
        # The walk of a key that stays has ended early, and it may go on to meet the others.
        for meeting in (graph.walk(walk.start, to_the_end=True) if walk.is_decided and is_shared else walk).meetings:
            met[meeting.node][meeting] += [] if meeting.path.is_guess else [origin]
    share_a_jit: list[tuple[ir.Node, ir.Node, ir.Node]] = []
    for origin, walk in walks.items():
        for meeting in (each for each in walk.meetings if not each.path.is_guess):
            others = {each: keys for each, keys in met[meeting.node].items() if keys and each.may_coincide(meeting)}
            if not meeting.sides:
                test, keys = graph.test_around(origin), set().union(*others.values()) - {origin}
                nearby = (key for key in keys if not test or graph.test_around(key) in (None, test))
                share_a_jit += ((origin, key, meeting.node) for key in nearby)
                continue
            # A loop's body may hand the carry on by the way that was lost.
            if not (walk.is_lost and meeting.side == "init") and not _is_matched(graph, meeting, others):
                walk.note(Hazard.CANDIDATE if meeting in walk.doubtful else Hazard.MEETS_UNKNOWN, meeting.node)
            own = {each.side for each, keys in others.items() if origin in keys}
            for partner in (key for each, keys in others.items() if each.side not in own for key in keys):
                if groups[partner] is not groups[origin]:
                    joined = sorted([*groups[origin], *groups[partner]], key=lambda node: node.start)
                    groups |= dict.fromkeys(joined, joined)
    unsettled = list(dict.fromkeys(share_a_jit))
    while mixed := [each for each in unsettled if any(walks[key].stop or key in kept for key in groups[each[1]])]:
        for origin, _, function in mixed:
            walks[origin].note(Hazard.COMPILES_TWICE, function)
        unsettled = [each for each in unsettled if not walks[each[0]].stop]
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
