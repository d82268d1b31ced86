"""A split that the code already has, and how it is made to give more subkeys."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from keylint.rewrite.cures.draft import Draft
from keylint.rewrite.cures.variables import is_unread, last_binding
from keylint.rewrite.sites import Site, argument, by_offset, is_path, require
from keylint.syntax import ir

SPLIT, FOLD = "jax.random.split", "jax.random.fold_in"
SEEDS = ("jax.random.key", "jax.random.PRNGKey")


@dataclass(frozen=True)
class Unpacking:
    """`a, b = split(key)`, or `a, b = (None, None) if key is None else split(key)`."""

    statement: Site
    call: Site
    key: Site
    targets: list[Site]
    fallback: ir.Node | None

    def widen(self, draft: Draft, names: list[str]) -> None:
        """New subkeys take the place of any `_`, and then go last, which leaves the others' numbers as they are."""
        blanks = [each for each in self.targets if each.text == "_" and is_unread(each)]
        for blank, name in zip(blanks, names, strict=False):
            draft.replace(blank.node, name)
        if added := names[len(blanks) :]:
            draft.insert(self.targets[-1].node.end, "".join(f", {name}" for name in added))
            self._count_more(draft, len(added))

    def _count_more(self, draft: Draft, more: int) -> None:
        count = argument(self.call.node, 1, "num")
        if isinstance(count, ir.Operation) and count.operator == "+":
            count = count.operands[-1]
        if count is None:
            draft.append(self.call.node, f"num={2 + more}" if argument(self.call.node, None, "key") else str(2 + more))
        elif (number := ir.number_in(count)) is not None:
            draft.replace(count, str(number + more))
        else:
            require(is_path(count))
            draft.insert(count.end, f" + {more}")
        if self.fallback:
            draft.append(self.fallback, ", ".join(["None"] * more))


def unpacking(statement: Site | None) -> Unpacking | None:
    node = statement and statement.node
    if not statement or not isinstance(node, ir.Assign) or len(node.targets) != 1 or node.value is None:
        return None
    call, fallback = node.value, None
    if isinstance(call, ir.Conditional):
        call, fallback = sorted((call.then, call.otherwise), key=lambda arm: not isinstance(arm, ir.Call))
        if not isinstance(fallback, ir.Display) or not all(map(ir.is_none, fallback.items)):
            return None
    if not isinstance(node.targets[0], ir.Display) or statement.of(call).function != SPLIT:
        return None
    key, count, items = argument(call, 0, "key"), argument(call, 1, "num"), node.targets[0].items
    is_counted = (ir.number_in(count) if count else 2) == len(items) or ir.Starred in map(type, items)
    if key is None or not is_counted or ir.Display in map(type, items):
        return None
    return Unpacking(statement, statement.of(call), statement.of(key), [*map(statement.of, items)], fallback)


def bare_advance(key: Site, statement: Site) -> Site | None:
    """A split beside the statement that only advances the key. A new split for the statement does its work."""
    name = re.escape(key.text)
    split = rf"[\w.]*split\({name}(, (num=)?2)?\)"
    form = rf"({name}, _|_, {name}) = {split}|{name} = {split}\[[01]\]"
    near = (each.statement for each in key.mentions(key.text) if each.is_target and each.scope == statement.scope)
    beside = (each for each in near if each.block == statement.block and Site.precedes(*by_offset(each, statement)))
    return next((each for each in beside if re.fullmatch(form, each.text) and not each.variable("_").reads), None)


def origin_to_widen(keys: Sequence[Site]) -> Unpacking | None:
    """The split that made the key of all these uses, if it runs as often as they do.

    After `key, subkey = split(key)`, `key` is there to be split again, so only a split just above is widened.
    """
    first = keys[0]
    split = unpacking(last_binding(first, first.text))
    if split is None or (split.key.text == first.text and not split.statement.precedes(first.statement)):
        return None
    made = split.statement
    for key in keys:
        if key.text != first.text or last_binding(key, key.text) != made or key.scope != made.scope:
            return None
        if key.loops != made.loops or any(isinstance(each.node, ir.Comprehension) for each in key.outwards()):
            return None
    return split
