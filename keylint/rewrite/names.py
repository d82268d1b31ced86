"""Replace `PRNGKey` by `key`, and removed key types by `jax.Array`. They share imports, so one plan covers both."""

import re
from collections import defaultdict

from keylint.flow.facts import Facts, LegacyKey, Reference
from keylint.rewrite.imports import Imports
from keylint.rewrite.proposal import Change, Proposal
from keylint.syntax import ir


def plan(facts: Facts) -> dict[int, Proposal]:
    """The fix of each mention that has one, by its offset."""
    imports = Imports(facts.module)
    mentions = list(facts.of(Reference))
    changes = {m: edit for m in mentions if _is_fixable(facts, m) and (edit := _replacement(imports, m))}
    groups: dict[int, list[Reference]] = defaultdict(list)
    for mention in mentions:
        groups[mention.group if isinstance(mention, LegacyKey) else mention.spot.start].append(mention)
    together = {
        mention: {change for member in group for change in changes[member]}
        for group in groups.values()
        if all(member in changes for member in group)
        for mention in group
    }
    _remove_imports(imports, mentions, together)
    return {mention.spot.start: _proposal(mention, edits) for mention, edits in together.items()}


def _is_unsafe(mention: Reference) -> bool:
    return isinstance(mention, LegacyKey) and mention.obstacle is not None


def _is_fixable(facts: Facts, mention: Reference) -> bool:
    code = "KEY401" if isinstance(mention, LegacyKey) else "KEY406"
    blocked = isinstance(mention, LegacyKey) and mention.obstacle is not None and mention.obstacle.blocks
    return code in facts.selected and not blocked and not facts.module.source.silences(code, mention.spot.start)


def _proposal(mention: Reference, changes: set[Change]) -> Proposal:
    message = "use `jax.random.key`" if isinstance(mention, LegacyKey) else "use `jax.Array`"
    return Proposal("unsafe" if _is_unsafe(mention) else "safe", message, tuple(sorted(changes)))


def _head(mention: Reference) -> str:
    return re.split(r"\W", mention.spot.text.lstrip("("))[0]


def _replacement(imports: Imports, mention: Reference) -> list[Change] | None:
    spot = mention.spot
    if isinstance(mention, LegacyKey) and isinstance(mention.node, ir.Attribute):
        return [Change(spot.end - len(mention.node.name), spot.end, "key")]
    if not isinstance(mention, LegacyKey) and re.fullmatch(r"\w+\.random\.\w+", spot.text):
        return [Change(spot.start + len(_head(mention)), spot.end, ".Array")]
    target = "jax.random.key" if isinstance(mention, LegacyKey) else "jax.Array"
    spelled = imports.spell(target, _head(mention), spot.start, mention.scope)
    return None if spelled is None else [Change(spot.start, spot.end, spelled[0]), *spelled[1]]


def _remove_imports(imports: Imports, mentions: list[Reference], fixes: dict[Reference, set[Change]]) -> None:
    """Give the removal of an import to one fix, along with every edit that it rests on."""
    users: dict[ir.Import, dict[str, list[Reference]]] = defaultdict(lambda: defaultdict(list))
    for mention in mentions:
        name = _head(mention)
        freed = mention.spot.text == name or not isinstance(mention, LegacyKey)
        if freed and name != "jax" and (binding := imports.binding(name, mention.spot.start)):
            users[binding[0]][name].append(mention)
    for statement, by_name in users.items():
        unused = {
            name: group for name, group in by_name.items() if _is_left_unused(imports, statement, name, group, fixes)
        }
        # An import that only an unsafe fix frees waits for a later round, so that the safe ones can go now.
        unused = {name: group for name, group in unused.items() if not any(map(_is_unsafe, group))} or unused
        if involved := [mention for group in unused.values() for mention in group]:
            needed = {change for mention in involved for change in fixes[mention]}
            replaced = any(change.start == change.end for change in needed)
            removal = imports.removal(statement, set(unused), replaced=replaced)
            fixes[max(involved, key=_is_unsafe)] = needed | set(removal)


def _is_left_unused(
    imports: Imports, statement: ir.Import, name: str, group: list[Reference], fixes: dict[Reference, set[Change]]
) -> bool:
    if imports.module.source.hides(name):
        return False
    if not all(mention in fixes for mention in group) or imports.is_exported(name, statement):
        return False
    if any(change.text.startswith(name + ".") for edits in fixes.values() for change in edits):
        return False
    module, accounted = imports.module, {mention.spot.start for mention in group}
    places = (match.start() for match in re.finditer(rf"(?<![.\w]){name}\b", module.masked))
    in_annotation = re.search(rf"""["'][^"'\n]*\b{name}\.""", module.text) and name not in ("PRNGKey", "KeyArray")
    others = [start for start in places if start not in accounted and not statement.start <= start < statement.end]
    return (
        not others
        and not (in_annotation and all(module.masked[start] != '"' for start in accounted))
        and any(alias.name == name for alias in statement.aliases)
    )
