"""Find methods that use a stored key which nothing but the constructor ever writes."""

import re
from collections.abc import Iterator

from keylint.facts import Span, StuckKey
from keylint.flow.places import calls_within, locate, site_tokens, use_site
from keylint.flow.state import Frame, Run
from keylint.flow.trail import Action, Use
from keylint.flow.values import Class, Member, lineage, text_of, within
from keylint.knowledge.conventions import CONSTRUCTORS
from keylint.syntax import ir
from keylint.syntax.module import WORD, Module


def find_stuck(run: Run, uses: list[Use]) -> Iterator[StuckKey]:
    judged = set()
    for use in uses:
        frame, key = run.trail.subjects.get(use.world), use.key
        if frame is None or frame.function is None or frame.owner is None or not isinstance(key, Member):
            continue
        on_self = key.parent is next(iter(frame.parameters.values()), None) and key.parent and key.parent.cls
        name = text_of(key.step)
        if not on_self or not name or key in judged or not (use.is_known and key.is_key) or use.initialises:
            continue
        judged.add(key)
        site, written = locate(run, use, 0), _written_once(frame.owner, name)
        repeats = written and _is_called_again(run.module, frame.owner.name, frame.function.name)
        if site and written and repeats and run.survives(use.guard) and not _hands_on(use, frame):
            shown, needs = use_site(use, site), site_tokens(calls_within(use, frame))
            yield StuckKey(span=shown.span, needs=needs, use=shown, written=written, method=frame.function.name)


def _family(cls: Class, module: Module) -> list[ir.Unit]:
    """The module's classes that are this one, its bases, or derived from one of those."""
    names, family = {ancestor.name for ancestor in cls.lineage}, []
    for unit in module.units:
        if unit.members and not names.isdisjoint(WORD.findall(module.masked, unit.start, unit.members[0].start)):
            names.add(unit.name)
            family.append(unit)
    return family


def _written_once(cls: Class, name: str) -> Span | None:
    """Where the attribute gets its value, if that is only in a constructor or a field's declaration."""
    replaces = re.compile(rf"(?:replace|tree_at|setattr)_*\([^()]*\b{name}\b")
    written = None
    for module in dict.fromkeys(ancestor.frame.module for ancestor in cls.lineage):
        family = _family(cls, module)
        own = set(module.leaves(family))
        if any(replaces.search(module.text, unit.start, unit.end) for unit in family):
            return None
        for unit, target in _writes(module, name):
            on_self = isinstance(target, ir.Attribute) and ir.last_name(target.value) == "self"
            is_field = unit in own and unit.kind == "other"
            if is_field and replaces.search(module.text):
                return None  # anyone can copy a dataclass with another key
            if is_field or (on_self and unit in own and unit.name in CONSTRUCTORS):
                written = written or Span(module, target.start, target.end)
            elif isinstance(target, ir.Attribute) and (unit in own or not on_self):
                return None
    return written


def _writes(module: Module, name: str) -> Iterator[tuple[ir.Unit, ir.Node]]:
    for unit in module.leaves():
        for node in ir.walk(unit.statements if name in module.code(unit) else []):
            for whole in node.targets if isinstance(node, ir.Assign) else ():
                yield from ((unit, target) for target in ir.targets(whole) if ir.last_name(target) == name)


def _is_called_again(module: Module, cls: str, method: str) -> bool:
    """False for a constructor, for what only constructors call, and for an object that is built for one call."""
    callers = [unit.name for unit in module.leaves() if re.search(rf"\.{method}\b", module.code(unit))]
    if method in CONSTRUCTORS or (callers and all(caller in CONSTRUCTORS for caller in callers)):
        return False
    builders = (unit for unit in module.leaves() if f"{cls}(" in module.code(unit))
    calls = (node for unit in builders for node in ir.walk(unit.statements) if isinstance(node, ir.Call))
    built = [call for call in calls if isinstance(call.callee, ir.Name) and call.callee.name == cls]
    return not built or any(module.masked[call.end] not in ".(" for call in built)


def _hands_on(use: Use, frame: Frame) -> bool:
    """Whether the method returns the advanced key, in a new object or beside a result, for its caller to keep."""
    results = (inner for _, value, _ in frame.returns if not value.is_key for inner in within(value))
    return use.action is Action.SPLIT and any(inner.is_key and use.key in lineage(inner) for inner in results)
