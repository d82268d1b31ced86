"""A split that the code already has, and how it is made to give more subkeys."""

from dataclasses import dataclass

from keylint.rewrite.cures.draft import Draft, listed
from keylint.rewrite.cures.variables import is_unread, last_binding
from keylint.rewrite.sites import Site, argument
from keylint.syntax import ir

SPLIT, FOLD = "jax.random.split", "jax.random.fold_in"


@dataclass(frozen=True)
class Unpacking:
    """`a, b = split(key)`, or `a, b = (None, None) if key is None else split(key)`."""

    statement: Site
    call: Site
    key: Site
    targets: list[Site]
    fallback: ir.Node | None

    def widen(self, draft: Draft, names: list[str]) -> str:
        """New subkeys take the place of any `_`, and then go last, which leaves the others' numbers as they are."""
        blanks = [each for each in self.targets if each.text == "_" and is_unread(each)]
        for blank, name in zip(blanks, names, strict=False):
            draft.replace(blank.node, name)
        if added := names[len(blanks) :]:
            draft.insert(self.targets[-1].node.end, "".join(f", {name}" for name in added))
            self.count_more(draft, len(added))
        return f"split off {listed([f'`{name}`' for name in names])} too on {self.statement.line}"

    def count_more(self, draft: Draft, more: int) -> None:
        total = len(self.targets) + more
        if count := argument(self.call.node, 1, "num"):
            draft.replace(count, str(total))
        else:
            draft.append(self.call.node, f"num={total}" if argument(self.call.node, None, "key") else str(total))
        if self.fallback:
            draft.append(self.fallback, ", ".join(["None"] * more))


def unpacking(draft: Draft, statement: Site | None) -> Unpacking | None:
    node = statement and statement.node
    if not statement or not isinstance(node, ir.Assign) or len(node.targets) != 1 or node.value is None:
        return None
    call, fallback = node.value, None
    if isinstance(call, ir.Conditional):
        call, fallback = sorted((call.then, call.otherwise), key=lambda arm: not isinstance(arm, ir.Call))
        if not isinstance(fallback, ir.Display) or not all(map(ir.is_none, fallback.items)):
            return None
    if not isinstance(node.targets[0], ir.Display) or not draft.calls(statement.of(call), SPLIT):
        return None
    key, count, items = argument(call, 0, "key"), argument(call, 1, "num"), node.targets[0].items
    is_counted = isinstance(count, ir.Constant) and count.value == len(items) if count else len(items) == 2
    if key is None or not is_counted or any(isinstance(item, ir.Starred | ir.Display) for item in items):
        return None
    return Unpacking(statement, statement.of(call), statement.of(key), [*map(statement.of, items)], fallback)


def origin_to_widen(draft: Draft, keys: list[Site]) -> Unpacking | None:
    """The split that made the key of all these uses, if it runs as often as they do.

    After `key, subkey = split(key)`, `key` is there to be split again, so only a split just above is widened.
    """
    first = keys[0]
    split = unpacking(draft, last_binding(first, first.text))
    if split is None or (split.key.text == first.text and not split.statement.precedes(first.statement)):
        return None
    made = split.statement
    for key in keys:
        if key.text != first.text or last_binding(key, key.text) != made or key.scope != made.scope:
            return None
        if key.loops != made.loops or any(isinstance(each.node, ir.Comprehension) for each in key.outwards()):
            return None
    return split
