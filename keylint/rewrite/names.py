"""Replace `PRNGKey` by `key`, and removed key types by `jax.Array`. They share imports, so one plan covers both."""

import re
from collections import defaultdict

from keylint.facts import Facts, LegacyKey, Reference
from keylint.knowledge.lookup import canonical
from keylint.rewrite.imports import Imports, JaxImport
from keylint.rewrite.proposal import Change, Proposal
from keylint.rewrite.readers import is_read
from keylint.rewrite.removal import remove_names
from keylint.rewrite.sites import imported, nodes_near, variable_at
from keylint.syntax import ir
from keylint.syntax.project import Project

Edits = dict[Reference, frozenset[Change]]

_ECHOED = re.compile(r"[^{}#\n]*(?<![=!<>])=\s*(?:![rsa])?[}:]")
"""The rest of an f-string's `{expression=}`, which prints its own text."""


def plan(facts: Facts) -> dict[int, Proposal]:
    """The fix of each mention that has one, by its offset."""
    if not facts.with_migration:
        return {}
    imports = Imports(facts.module)
    groups: dict[int, list[Reference]] = defaultdict(list)
    for mention in facts.of(Reference):
        groups[mention.group if isinstance(mention, LegacyKey) else mention.span.start].append(mention)
    edits: Edits = {}
    for group in groups.values():
        fixable = all(_is_fixable(facts, mention) for mention in group)
        if fixable and all(replacements := [_replacement(imports, mention) for mention in group]):
            edits |= dict.fromkeys(group, frozenset().union(*replacements))
    _remove_imports(facts.project, imports, edits)
    return {mention.span.start: _proposal(mention, changes) for mention, changes in edits.items()}


def _is_unsafe(mention: Reference) -> bool:
    return isinstance(mention, LegacyKey) and mention.obstacle is not None


def _is_fixable(facts: Facts, mention: Reference) -> bool:
    code = "KEY401" if isinstance(mention, LegacyKey) else "KEY406"
    if code not in facts.selected or facts.module.source.silences(code, mention.span.start):
        return False
    if _ECHOED.match(facts.module.text, mention.span.end):
        return False
    found = variable_at(facts.module, mention.span.start, _head(mention))
    if isinstance(mention, LegacyKey):
        # A name that is also imported from elsewhere may be another backend's, which has no `key`.
        is_jax = imported(found) is not None or not found.writes
        return is_jax and not (mention.obstacle and mention.obstacle.blocks)
    return all(isinstance(node, ir.Alias) for node in found.writes) and not _is_run(mention)


def _is_run(mention: Reference) -> bool:
    """Whether a type is called or tested for. Every array is a `jax.Array`, so the meaning would change."""
    span = mention.span
    for call in (node for node in nodes_near(span.module, span.start) if isinstance(node, ir.Call)):
        tests = ir.last_name(call.callee) in ("isinstance", "issubclass")
        if call.callee is mention.node or (tests and call.start <= span.start < call.end):
            return True
    return False


def _proposal(mention: Reference, changes: frozenset[Change]) -> Proposal:
    message = "use `jax.random.key`" if isinstance(mention, LegacyKey) else "use `jax.Array`"
    return Proposal("unsafe" if _is_unsafe(mention) else "safe", message, tuple(sorted(changes)))


def _head(mention: Reference) -> str:
    """The imported name that the mention starts with."""
    return re.split(r"\W", mention.span.text.lstrip("( \t\n"))[0]


def _keeps_head(mention: Reference) -> bool:
    """Whether the module that the mention names also has its replacement."""
    if isinstance(mention, LegacyKey):
        return isinstance(mention.node, ir.Attribute)
    return re.fullmatch(r"\w+\.random\.\w+", mention.span.text) is not None


def _replacement(imports: Imports, mention: Reference) -> list[Change]:
    span, is_key = mention.span, isinstance(mention, LegacyKey)
    if _keeps_head(mention):
        if is_key:
            return [Change(span.end - len("PRNGKey"), span.end, "key")]
        return [Change(span.start + len(_head(mention)), span.end, ".Array")]
    spelling = imports.spell("jax.random.key" if is_key else "jax.Array", _head(mention), span.start)
    return [Change(span.start, span.end, spelling.text), *spelling.imports] if spelling else []


def _remove_imports(project: Project, imports: Imports, edits: Edits) -> None:
    """Give the removal of an import to one fix, along with every edit that it rests on."""
    written = {change.text.partition(".")[0] for changes in edits.values() for change in changes}
    users: dict[JaxImport, dict[str, list[Reference]]] = defaultdict(lambda: defaultdict(list))
    for mention in edits:
        name = _head(mention)
        if not _keeps_head(mention) and name not in written and (origin := imports.origin(name, mention.span.start)):
            users[origin][name].append(mention)
    leaving = {origin.statement.start for origin in users}
    for origin, by_name in users.items():
        unused = {
            name: group for name, group in by_name.items() if _is_left_unused(project, imports, origin, name, group)
        }
        # An import that only an unsafe fix frees waits for a later round, so that the safe ones can go now.
        unused = {name: group for name, group in unused.items() if not any(map(_is_unsafe, group))} or unused
        unused = {name: group for name, group in unused.items() if not _keep_alias(origin, name, group, edits)}
        if involved := [mention for group in unused.values() for mention in group]:
            needed = {change for mention in involved for change in edits[mention]}
            opens = imports.module.text.rfind("\n", 0, origin.statement.start) + 1
            replaced = any(change.start == change.end == opens for change in needed)
            removal = remove_names(imports.module, origin.statement, unused, replaced=replaced, leaving=leaving)
            edits[max(involved, key=_is_unsafe)] = frozenset([*needed, *removal])


def _keep_alias(origin: JaxImport, name: str, mentions: list[Reference], edits: Edits) -> bool:
    """Turn `PRNGKey as K` into `key as K` if that suits all its mentions, since fingerprints rest on the `K`."""
    alias = next(alias for alias in origin.statement.aliases if alias.name == name)
    are_safe_calls = all(isinstance(each, LegacyKey) and not _is_unsafe(each) for each in mentions)
    # Keys that meet have one fix, and another spelling among them needs it as it is.
    fixes = {edits[each] for each in mentions}
    are_safe_calls = are_safe_calls and all(each in mentions for each in edits if edits[each] in fixes)
    if not are_safe_calls or name in ("PRNGKey", "key") or canonical(alias.target) != "jax.random.PRNGKey":
        return False
    edits |= dict.fromkeys(mentions, frozenset([Change(alias.start, alias.start + len("PRNGKey"), "key")]))
    return True


def _is_left_unused(
    project: Project, imports: Imports, origin: JaxImport, name: str, mentions: list[Reference]
) -> bool:
    targets = [alias.target for alias in origin.statement.aliases if alias.name == name]
    # In a `try`, importing a removed type may be the test of which JAX is installed.
    probes = origin.in_try and any(target.endswith("KeyArray") for target in targets)
    return (
        bool(targets) and not probes and not is_read(project, imports, origin, name, {m.span.start for m in mentions})
    )
