"""The statements that give one use a key of its own, and hand on a successor in place of the used key."""

from keylint.rewrite.cures.certainty import Key, above_loops, may_be_none
from keylint.rewrite.cures.draft import Draft
from keylint.rewrite.cures.naming import subkey, subkeys
from keylint.rewrite.cures.splits import FOLD, SPLIT, bare_advance, origin_to_widen, unpacking
from keylint.rewrite.cures.variables import bindings, can_replace, is_read_again, is_unread, require_same_value
from keylint.rewrite.sites import Site, argument, of_kind, require
from keylint.semantic.index import index_of
from keylint.syntax import ir


def split_above(draft: Draft, key: Key, statement: Site, *targets: str) -> None:
    require_same_value(key, statement)
    call = f"{draft.spell(SPLIT, statement)}({key.text}{'' if len(targets) == 2 else f', {len(targets)}'})"
    if may_be_none(above_loops(key, statement), statement):
        call = f"({', '.join(['None'] * len(targets))}) if {key.text} is None else {call}"
    draft.insert_above(statement, f"{', '.join(targets)} = {call}")


def split_off(draft: Draft, key: Key, statement: Site, *stems: str) -> str:
    """A new subkey for the statement, from the split that made the key or else from `key, subkey = split(key)`."""
    origin = origin_to_widen([key])
    if origin and not any(origin.statement.node.start <= c.start <= origin.statement.node.end for c in draft.changes):
        [name] = [subkey(draft, key, *stems)] if stems else subkeys(draft, [key], is_kept=True)
        origin.widen(draft, [name])
        return name
    require(can_replace(draft.project, key, statement))
    split_above(draft, key, statement, key.text, name := subkey(draft, key, *stems))
    if needless := bare_advance(key, statement):
        draft.remove(needless)
    return name


def lend(draft: Draft, key: Key, statement: Site) -> None:
    """Give the use a subkey of its own, and let the key go on."""
    draft.replace(key.node, split_off(draft, key, statement))


def own_parent(draft: Draft, key: Key, statement: Site, *stems: str) -> str:
    """A key that the statement may derive many from, as nothing else does."""
    if can_replace(draft.project, key, statement) and (is_read_again(key, statement, [key]) or "." in key.text):
        return split_off(draft, key, statement, *stems)
    require(not may_be_none(key, statement))
    require_same_value(key, statement)
    # A subkey of a split equals a fold of the same key, and no check of one method sees what the others derive.
    for each in index_of(draft.module).occurrences(ir.last_name(key.node)) if "." in key.text else ():
        other = key.of(each.node)
        require(other.text != key.text or not other.call or other.call.function not in (SPLIT, FOLD))
    return key.text


def folded(draft: Draft, key: Site, parent: str, data: str) -> str:
    return f"{draft.spell(FOLD, key)}({parent}, {data})"


def advance(draft: Draft, keys: list[Key]) -> None:
    """Make each key's variable hold a successor once its use is over."""
    require(len({key.statement for key in keys}) == len(keys) > 0)
    for key in keys:
        statement, split = key.statement, unpacking(key.statement)
        require(statement not in bindings(statement, key.text))
        if split is None or split.key != key:
            lend(draft, key, statement)
            continue
        require(can_replace(draft.project, key, statement) and key.text not in (each.text for each in split.targets))
        # A name that is never read may be meant for some draw, unless it stands where the successor usually does.
        if len(split.targets) == 2 and is_unread(split.targets[0]):
            draft.replace(split.targets[0].node, key.text)
        else:
            split.widen(draft, [key.text])


def renew_field(draft: Draft, key: Key) -> None:
    """The use is of `state.key`, and a later `state.replace(...)` leaves that field as it was."""
    node, statement, scope = of_kind(key.node, ir.Attribute), key.statement, require(key.scope)
    state, field = of_kind(node.value, ir.Name).name, node.name
    # A property can be read and cannot be replaced.
    index = index_of(draft.module)
    declared = [unit for unit in index.units_with(field) if unit.kind == "other" and index.class_at(unit.start)]
    require(declared or any(each.role == "keyword" for each in index.occurrences(field)))
    require(not any(unit.name == field for unit in index.units_with(field)))
    calls = (scope.of(each) for each in ir.walk([scope.node]) if isinstance(each, ir.Call))
    copies = [call for call in calls if _copied(call) == state]
    require(len(copies) == 1 and argument(copies[0].node, None, field) is None)
    [copy] = copies
    require(copy.scope == scope and (copy.statement == statement or statement.dominates(copy)))
    require(all(each.holds(copy) or each.node.start < statement.node.start for each in bindings(statement, state)))
    split = unpacking(statement)
    if split and split.key == key:
        unread = [each for each in split.targets if is_unread(each) and bindings(statement, each.text) == [statement]]
        if (successor := require(unread)[0].text) == "_":
            draft.replace(unread[0].node, successor := draft.variable(key, f"next_{field}"))
    else:
        successor, name = draft.variable(key, f"next_{field}"), subkey(draft, key)
        split_above(draft, key, statement, successor, name)
        draft.replace(node, name)
    draft.append(copy.node, f"{field}={successor}")


def _copied(call: Site) -> str | None:
    """The variable that `state.replace(...)` or `replace(state, ...)` makes a copy of."""
    node = call.node
    if not isinstance(node, ir.Call) or ir.last_name(node) not in ("replace", "_replace") or not node.arguments:
        return None
    if node.arguments[0].keyword is None:
        return call.of(node.arguments[0].value).text
    return call.of(node.callee.value).text if isinstance(node.callee, ir.Attribute) else None
