"""Find used keys that outlive the call that used them: returned, stored, or left as they were on `self`."""

import re
from collections.abc import Iterator

from keylint.flow.facts import Escape, Fact, Spot, StuckKey
from keylint.flow.guards import Guard
from keylint.flow.places import locate, site_tokens, use_site
from keylint.flow.state import Frame, Run
from keylint.flow.subkeys import Subkeys
from keylint.flow.trail import Action, Exit, Site, Use
from keylint.flow.values import MAX_NESTING, Choice, Class, Member, Record, Value, contents, lineage, text_of, within
from keylint.knowledge.conventions import CONSTRUCTORS
from keylint.syntax import ir
from keylint.syntax.module import WORD


def find_escapes(run: Run, uses: list[Use], subkeys: Subkeys) -> Iterator[tuple[Fact, ir.Function | None]]:
    """Each fact comes with the function that the key leaves."""
    by_world: dict[int, list[Use]] = {}
    for use in uses:
        by_world.setdefault(use.world, []).append(use)
    for departure in run.trail.exits:
        if departure.world in by_world and (fact := _escape(run, departure, by_world[departure.world], subkeys)):
            yield fact, departure.frame.function


def _held(run: Run, value: Value, guard: Guard, found: dict[Value, Guard], depth: int = MAX_NESTING) -> None:
    if isinstance(value, Choice):
        for condition, option in value.options:
            if narrowed := run.guards.both(guard, condition):
                _held(run, option, narrowed, found, depth)
        return
    found[value] = run.guards.either(found.get(value, 0), guard)
    # What was appended to a list is a record of the past, not a key for later.
    if depth and isinstance(value, Record) and (value.exact or value.kind in ("dict", "object")):
        for inner in contents(value):
            _held(run, inner, guard, found, depth - 1)


def _carrier(key: Value, held: dict[Value, Guard], bases: dict[Value, Record]) -> Value | None:
    """The escaping value that is the key, or a state that still has it in a field, however deep."""
    while key not in held:
        if not isinstance(key, Member) or not text_of(key.step) or key.parent is None or key.parent.name == "self":
            return None
        state = bases.get(key.parent) or key.parent
        if state.epoch or key.step.identity in (state.fields or {}):
            return None
        key = state
    return key


def _escape(run: Run, departure: Exit, uses: list[Use], subkeys: Subkeys) -> Fact | None:
    held: dict[Value, Guard] = {}
    _held(run, departure.value, departure.guard, held)
    bases = {value.base: value for value in held if isinstance(value, Record) and value.base}
    holders = {use for value in held if isinstance(value, Record) for use in value.held}
    if isinstance(departure.value, Record):
        holders = {use for use in holders if use.key not in departure.value.items}
    used = {use.key for use in uses if use not in holders}
    weaker = None
    for use in uses:
        carrier = None if use in holders else _carrier(use.key, held, bases)
        if carrier is None or not run.survives(run.guards.both(held[carrier], use.guard)):
            continue
        if (
            _is_only_recorded(run, departure, use.key, held, used)
            or (site := locate(run, use, _level(use, departure.frame))) is None
        ):
            continue
        node = departure.node
        chain = use.site.chain()[_level(use, departure.frame) :]
        if len(chain) > 1 and _reads_from_state(chain[0], use.key):
            continue
        fact = Escape(
            spot=departure.frame.spot(node.value or node if isinstance(node, ir.Return) else node),
            claims=frozenset(("escaped", site.node) for site in chain[:1]) | site_tokens(chain[:1]),
            needs=site_tokens(chain[:1]) | {("escaped", site.node) for site in chain},
            use=use_site(use, chain[0] if chain[0].frame.module is run.module else site),
            stored=departure.stored,
            depth=len(chain),
            evident=use.is_known and use.key.is_key,
            spare=subkeys.spare(use.key, departure.frame),
        )
        if fact.evident:
            return fact
        weaker = weaker or fact
    return weaker


def _reads_from_state(site: Site, key: Value) -> bool:
    """Whether the call is handed a whole state and takes the key from that, as an observer or renderer does."""
    values = [
        option
        for value in site.arguments.values()
        for option in (contents(value) if isinstance(value, Choice) else [value])
    ]
    states = (
        v for v in values if (isinstance(v, Record) and v.kind == "object" and key in within(v)) or v is key.parent
    )
    return key not in values and any(not state.is_key for state in states)


def _level(use: Use, frame: Frame) -> int:
    """How many calls on the use's stack lie outside `frame`."""
    return next((site.depth - 1 for site in use.site.chain() if site.frame.function is frame.function), 0)


def _is_only_recorded(run: Run, departure: Exit, key: Value, held: dict[Value, Guard], used: set[Value]) -> bool:
    if departure.stored:
        target = departure.node
        if not isinstance(target, ir.Attribute) or departure.frame.function is None:
            return False
        if departure.frame.function.name not in CONSTRUCTORS:
            return len(re.findall(rf"\.{target.name}\b", run.module.masked)) < 2
        others = (
            unit for unit in run.module.leaves() if not any(unit.start <= f.start < unit.end for f in run.entered)
        )
        owner = departure.frame.owner
        family = rf"class \w+\(.*\b{owner.name}\b" if owner else ""
        inherited = re.search(family, run.module.masked) is not None
        for unit in others:
            own = inherited or (owner is not None and owner.node.start <= unit.start < owner.node.end)
            if re.search(rf"{'' if own else '(?<!self)'}\.{target.name}\b(?!\()", run.module.code(unit)):
                return False
        return True
    if departure.frame.function and re.search(
        rf"def(?:vjp|_fwd)\(\s*(?:fwd=)?{departure.frame.function.name}\b", run.module.masked
    ):
        return True  # the backward pass is meant to replay it
    # Its successor goes out beside it, and is what the caller will go on with.
    fresh = [value for value in held if value.is_key and value not in used]
    in_report = any(isinstance(value, Record) and value.kind == "dict" and key in contents(value) for value in held)
    return any(key in lineage(value) or (in_report and value.parent is key.parent) for value in fresh)


def find_stuck(run: Run, uses: list[Use]) -> Iterator[Fact]:
    seen = set()
    for use in uses:
        frame, key = run.trail.subjects.get(use.world), use.key
        if frame is None or frame.function is None or frame.owner is None or not isinstance(key, Member):
            continue
        receiver, name = next(iter(frame.parameters.values()), None), text_of(key.step)
        if not name or key.parent is not receiver or receiver is None or receiver.cls is None or (frame, key) in seen:
            continue
        if not use.is_known or not key.is_key or use.initialises or not run.survives(use.guard):
            continue
        seen.add((frame, key))
        site = locate(run, use, 0)
        written = _written_once(receiver.cls, name)
        if site and written and _is_called_again(run, frame) and not _hands_on(run, use, frame):
            needs = site_tokens(use.site.chain()[_level(use, frame) :])
            shown = use_site(use, site)
            yield StuckKey(spot=shown.spot, needs=needs, use=shown, written=written, method=frame.function.name)


def _written_once(cls: Class, name: str) -> Spot | None:
    """Where the attribute gets its value, if that is only in a constructor or a field's declaration."""
    written, replaced, is_field = None, False, False
    family = {ancestor.name for ancestor in cls.lineage}
    for module in dict.fromkeys(ancestor.frame.module for ancestor in cls.lineage):
        replaces = re.compile(rf"(?:replace|tree_at|setattr)_*\([^()]*\b{name}\b")
        replaced = replaced or replaces.search(module.text) is not None
        for top in module.units:
            header = module.masked[top.start : top.members[0].start] if top.members else ""
            related = not family.isdisjoint(WORD.findall(header))
            family |= {top.name} if related else set()
            if related and replaces.search(module.text, top.start, top.end):
                return None
            for unit in module.leaves([top]):
                for target in _writes(unit, name) if name in module.code(unit) else ():
                    on_self = isinstance(target, ir.Attribute) and ir.last_name(target.value) == "self"
                    if related and (unit.name in CONSTRUCTORS if on_self else unit.kind == "other"):
                        is_field = is_field or not on_self
                        written = written or Spot(module, target.start, target.end)
                    elif isinstance(target, ir.Attribute) and (related or not on_self):
                        return None
    return None if is_field and replaced else written


def _writes(unit: ir.Unit, name: str) -> Iterator[ir.Node]:
    for node in ir.walk(unit.statements):
        for whole in node.targets if isinstance(node, ir.Assign) else ():
            yield from (target for target in ir.targets(whole) if ir.last_name(target) == name)


def _is_called_again(run: Run, frame: Frame) -> bool:
    """False for a constructor, for what only constructors call, and for an object that is built for one call."""
    assert frame.function is not None and frame.owner is not None
    method, module = frame.function.name, run.module
    mentions = [unit.name for unit in module.leaves() if re.search(rf"\.{method}\b", module.code(unit))]
    if method in CONSTRUCTORS or (mentions and all(name in CONSTRUCTORS for name in mentions)):
        return False
    built = [
        (node, statement)
        for unit in module.leaves()
        if f"{frame.owner.name}(" in module.code(unit)
        for statement in unit.statements
        for node in ir.walk([statement])
        if isinstance(node, ir.Call)
        and ir.last_name(node.callee) == frame.owner.name
        and not isinstance(node.callee, ir.Call)
    ]
    return not built or not all(module.masked[node.end : node.end + 1] in (".", "(") for node, _ in built)


def _hands_on(run: Run, use: Use, frame: Frame) -> bool:
    """Whether the method returns the advanced key, in a new object or beside a result, for its caller to keep."""
    if use.action is not Action.SPLIT:
        return False
    results = [value for _, value, _ in frame.returns if not value.is_key]
    return any(inner.is_key and use.key in lineage(inner) for result in results for inner in within(result))
