"""Cures for a used key that goes on in a state."""

from keylint.rewrite.cures.draft import Draft
from keylint.rewrite.cures.keys import Key, split_call
from keylint.rewrite.cures.splits import unpacking
from keylint.rewrite.cures.variables import bindings, is_unread
from keylint.rewrite.sites import Site, UnsureError, argument, require
from keylint.semantic.index import index_of
from keylint.syntax import ir


def renew_field(draft: Draft, key: Key) -> str:
    """The use is of `state.key`, and a later `state.replace(...)` leaves that field as it was."""
    node, statement, scope = key.site.node, key.site.statement, key.site.scope
    if not isinstance(node, ir.Attribute) or not isinstance(node.value, ir.Name) or scope is None:
        raise UnsureError
    state, field = node.value.name, node.name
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
    split = unpacking(draft, statement)
    if split and split.key == key.site:
        unread = [each for each in split.targets if is_unread(each) and bindings(statement, each.text) == [statement]]
        require(unread)
        successor, prepared = unread[0].text, ""
        if successor == "_":
            draft.replace(unread[0].node, successor := draft.variable(key.site, f"next_{field}"))
            prepared = f"keep the successor as `{successor}` on {statement.line}, and "
    else:
        successor, name = draft.variable(key.site, f"next_{field}"), draft.subkey(key.site, *key.purposes())
        line = f"{successor}, {name} = {split_call(draft, key, statement, 2)}"
        draft.insert_above(statement, line)
        draft.replace(node, name)
        prepared = f"write `{line}` above {statement.line}, use `{name}`, and "
    draft.append(copy.node, f"{field}={successor}")
    return f"{prepared}add `{field}={successor}` on {copy.line}"


def _copied(call: Site) -> str | None:
    """The variable that `state.replace(...)` or `replace(state, ...)` makes a copy of."""
    node = call.node
    if not isinstance(node, ir.Call) or ir.last_name(node) not in ("replace", "_replace") or not node.arguments:
        return None
    if node.arguments[0].keyword is None:
        return call.of(node.arguments[0].value).text
    return call.of(node.callee.value).text if isinstance(node.callee, ir.Attribute) else None
