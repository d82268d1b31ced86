"""What became of the subkeys of each split."""

from itertools import takewhile

from keylint.flow.domain.stack import Call
from keylint.flow.domain.structure import lineage
from keylint.flow.domain.trail import Folded, Trail, Use
from keylint.flow.domain.values import Choice, Fold, Member, Split, Value
from keylint.flow.faults.blame import occurrences
from keylint.syntax import ir


def are_refolded(split: Use, ends: list[Use]) -> bool:
    """Whether every subkey has something that varies folded in before it is used, which makes it new again."""
    ways = (takewhile(lambda key: key is not split.result, lineage(end.key)) for end in ends)
    return bool(ends) and all(any(isinstance(key, Fold) and not key.data.fixed for key in way) for way in ways)


def take_other_subkeys(trail: Trail, first: Use, second: Use) -> bool:
    """`split(key)[0]` and `split(key)[1]` are one split written twice. So are a caller's and its callee's, unpacked."""
    taken = [_indices_read(trail, use.result) for use in (first, second)]
    if taken[0] is None or taken[1] is None or taken[0] & taken[1] or first.call.node is second.call.node:
        return False
    unpacked = any(isinstance(use.result, Split) and use.result.statement for use in (first, second))
    return not unpacked or first.call.frame.function is not second.call.frame.function


def _indices_read(trail: Trail, split: Value | None) -> set[int | float | None] | None:
    """None unless the split is only ever taken apart, at indices that are known."""
    if not isinstance(split, Split) or not split.parts or trail.reads.get(split):
        return None
    steps = {part: part.step for part in split.parts if isinstance(part, Member)}
    if len(steps) < len(split.parts) or not all(step.fixed and (step.number or 0) >= 0 for step in steps.values()):
        return None
    return {step.number for part, step in steps.items() if trail.reads.get(part)}


def stands_in(trail: Trail, key: Value, call: Call, other: Call) -> bool:
    """Whether the call gets either the key or a sibling that serves nothing else, by a name that `other` does not use.

    Under one name, the key has failed to advance on some path. And a fallback for None has no sibling to replace.
    """
    names = {other.frame.span(node).text for node in occurrences(other, key)}
    given = (value for value, node in call.arguments.all() if node and call.frame.span(node).text not in names)
    for options in ({option for _, option in value.options} for value in given if isinstance(value, Choice)):
        if key in options and isinstance(key.parent, Split) and all(each.parent is key.parent for each in options):
            return all(call in use.call.chain() for use in trail.uses if use.key in options - {key})
    return False


def has_unread_twin(trail: Trail, key: Value, *, siblings_count: bool = True) -> bool:
    """Whether a sibling or a fold of the key is put in a variable and never read, as if it was meant in its place."""
    twins: list[tuple[Value, Call]] = [(each.key, each.key.call) for each in trail.of(Folded) if each.key.parent is key]
    if siblings_count and isinstance(split := key.parent, Split):
        twins += ((part, split.use.call) for part in split.parts)
    return any(call.frame.in_root and not trail.reads.get(twin) and _is_dead(twin.name, call) for twin, call in twins)


def _is_dead(name: str, call: Call) -> bool:
    """Whether the call's result goes into a variable that no later code mentions, even code that was not run."""
    # A key that takes its parent's place is for later, and there may be no later.
    is_parent = name in map(ir.last_name, ir.walk([call.node]))
    if not call.frame.function or is_parent or not name.strip("_") or "unused" in name:
        return False
    nodes = list(ir.walk(call.frame.function.body))
    stores = {leaf: n for n in nodes if isinstance(n, ir.Assign) for each in n.targets for leaf in ir.targets(each)}
    mentions = [node for node in nodes if isinstance(node, ir.Name) and node.name in (name, "locals")]
    later = min((node for node in mentions if node.start >= call.node.end), key=lambda node: node.start, default=None)
    is_result = any(node in stores and stores[node].value is call.node for node in mentions)
    return is_result and (later is None or later in stores)
