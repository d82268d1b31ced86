"""The edit that marks a key as shared on purpose."""

import re
from collections.abc import Callable

from keylint.findings import Finding, Fix
from keylint.rewrite.imports import Imports
from keylint.rewrite.proposal import Change, Proposal
from keylint.rewrite.sites import nodes_near
from keylint.run.check import Checked
from keylint.syntax import ir
from keylint.syntax.module import Module

_CLONE = "jax.random.clone"


def cloning(module: Module, finding: Finding, before: Checked, check_after: Callable[[Fix], Checked]) -> Fix | None:
    """Wrap the finding's key in `clone`, which changes no number, if that silences the finding."""
    if (key := _key_at(module, finding)) is None:
        return None
    imports = Imports(module)
    names = (alias.name for each in imports.all if key.start in each.scope for alias in each.statement.aliases)
    clone = next(filter(None, (imports.spell(_CLONE, name, key.start) for name in names)), None)
    if clone is None:
        return None

    def replacing(text: str) -> Fix:
        changes = (*clone.imports, Change(key.start, key.end, text))
        return Proposal("safe", f"share the key on purpose, with `{_CLONE}`", changes).as_fix(module.source)

    cloned = f"{clone.text}({module.text[key.start : key.end]})"
    after = check_after(fix := replacing(cloned))
    if after.is_whole < before.is_whole or _count(after) >= _count(before):
        return None
    # `clone` raises on something that only holds a key, such as a training state. A trial draw from the clone
    # collides with the callee's use only if the callee takes the value itself for a key.
    trial = f"({clone.text.removesuffix('clone')}bits(_trial := {cloned}), _trial)[1]"
    return fix if _count(check_after(replacing(trial))) > _count(after) else None


def _count(checked: Checked) -> int:
    """An edit can move a fault into the baseline or out of it."""
    return len(checked.findings) + len(checked.baselined)


def _key_at(module: Module, finding: Finding) -> ir.Node | None:
    """The expression that the message calls the key. The place may be that of something that holds the key."""
    start, end = (module.source.offset(finding.cell, position) for position in (finding.location, finding.end_location))
    quoted = re.findall("`([^`]*)`", finding.message)
    arguments = (node for node in nodes_near(module, start) if isinstance(node, ir.Argument))
    pending = [each.value for each in arguments if each.keyword not in ("*", "**") and each.value.start == start]
    keys = []
    while pending:
        match node := pending.pop():
            case ir.Display():
                pending += node.items
            case ir.Dict():
                pending += node.values
            case ir.Name() | ir.Attribute() | ir.Subscript() | ir.Call() if node.end <= end:
                keys += [node] if " ".join(module.text[node.start : node.end].split()) in quoted else []
    return max(keys, key=lambda node: node.start, default=None)
