"""Find draws from a constant that a function falls back on because its caller gave it no seed or key."""

from collections.abc import Iterator

from keylint.facts import ConstantKey, Fact, Fault, Span
from keylint.facts.seeds import SeedNotForwarded
from keylint.flow.domain.stack import Frame, Omission
from keylint.flow.domain.structure import lineage, terms_of
from keylint.flow.domain.trail import Seeded, Trail, Use
from keylint.flow.domain.values import Counter, Member, Parameter, Seed, Value, field_name, is_none
from keylint.flow.faults.blame import locate, nodes_of, seen_from, stalled
from keylint.flow.faults.derivations import draws, ingredients, origin
from keylint.semantic.callers import enclosing, is_ever_passed
from keylint.semantic.names import dotted_name
from keylint.syntax import ir


def find_fallbacks(trail: Trail, uses: list[Use]) -> Iterator[tuple[Fact, ir.Function | None]]:
    """Each fact comes with the jitted function, if any, whose being called just once would excuse it."""
    for use in draws(uses) if trail.defaults else ():
        root = origin(use.key)
        omission = _omission(trail, root)
        if omission is None or omission.call.frame.module is not trail.module or not trail.can_happen(use.guard):
            continue
        # What is folded in tells the draws apart, and may be the caller's seed.
        varying = [part for part in ingredients(use.key) if part not in ingredients(root)]
        if not all(isinstance(part, Counter) for part in varying):
            continue
        if fact := _not_forwarded(trail, use, omission):
            yield fact, None
        elif isinstance(root, Seed) and not varying and (constant := _always_taken(trail, use, root, omission)):
            yield constant, omission.function


def _omission(trail: Trail, root: Value) -> Omission | None:
    """The call that left out what would have made this key another."""
    if root in trail.defaults or not isinstance(root, Seed):
        return trail.defaults.get(root)
    if found := trail.defaults.get(root.seed):
        return found
    for call in reversed(root.call.chain()) if root.fixed else ():
        frame = call.frame
        names = [root.seed.name, *(_tested(frame, call.node) if root.is_fallback else ())]
        for value in (frame.parameters[name] for name in names if name in frame.parameters):
            if is_none(value) and value in trail.defaults:
                return trail.defaults[value]
    return None


def _tested(frame: Frame, inner: ir.Node) -> Iterator[str]:
    """The variables in the conditions that lead to a node, nearest first."""
    for node in reversed(enclosing(frame.function.body if frame.function else [], inner)):
        tests = [branch.test for branch in node.branches] if isinstance(node, ir.If) else []
        tests += [node.test] if isinstance(node, ir.Conditional) else []
        tests += node.operands[:1] if isinstance(node, ir.Operation) and node.operator == "or" else []
        yield from (each.name for each in ir.walk([test for test in tests if test]) if isinstance(each, ir.Name))


def _not_forwarded(trail: Trail, use: Use, omission: Omission) -> SeedNotForwarded | None:
    call, parameter = omission.call, omission.parameter
    held = _seed_in_reach(trail, omission) if omission.is_sure else _ignored_namesake(omission)
    shown = locate(trail, use, call.depth - 1)
    if held is None or shown is None or not isinstance(call.node, ir.Call):
        return None
    return SeedNotForwarded(
        span=call.span,
        fault=Fault(calls=nodes_of(use.call.chain())),
        callee=ir.last_name(call.node),
        parameter=Span(omission.module, parameter.start, parameter.end),
        keyword=parameter.name,
        held=held,
        use=seen_from(use, shown),
    )


def _seeds(trail: Trail) -> list[Value]:
    return [term for event in trail.of(Seeded) for term in terms_of(event.key.seed)]


def _seed_in_reach(trail: Trail, omission: Omission) -> str | None:
    """What the caller calls a seed or key that its own caller chooses."""
    frame = omission.call.frame
    if frame.function is None:
        return None
    seeds = dict.fromkeys([*_seeds(trail), *trail.host_seeds])
    given: dict[Value, str] = {value: name for name, value in frame.parameters.items() if isinstance(value, Parameter)}
    for value, name in given.items():
        if value.is_key or value in seeds or (name == omission.parameter.name and not value.not_key):
            if value not in omission.call.arguments.values():
                return name
    spelled = [dotted_name(node) for node in ir.walk(frame.function.body) if isinstance(node, ir.Attribute)]
    for value in (value for value in seeds if isinstance(value, Member) and lineage(value)[-1] in given):
        path = ".".join([given[lineage(value)[-1]], *(field_name(step) or "" for step in lineage(value)[-2::-1])])
        if path in spelled and set(lineage(value)).isdisjoint(omission.call.arguments.values()):
            return path
    return None


def _ignored_namesake(omission: Omission) -> str | None:
    """`**options` may hold anything, but hardly a parameter that the caller takes itself and never reads."""
    function, name = omission.call.frame.function, omission.parameter.name
    if function is None or name not in omission.call.frame.parameters:
        return None
    words = {node.name for node in ir.walk(function.body) if isinstance(node, ir.Name)}
    return name if words.isdisjoint((name, "locals")) else None


def _always_taken(trail: Trail, use: Use, seed: Seed, omission: Omission) -> ConstantKey | None:
    """A compiled function is called again and again, and here nothing in the file gives it a key."""
    function, parameter = omission.function, omission.parameter
    is_repeated = any(call.transformed for call in use.call.chain()[: omission.call.depth]) or any(
        each.region.is_traced for each in omission.call.iterations
    )
    if not is_repeated or use.initialises or omission.call not in use.call.chain() or not omission.is_sure:
        return None
    if omission.module is not trail.module or seed.call.frame.module is not trail.module:
        return None
    position = function.parameters.index(parameter) - omission.is_method if parameter.kind == "positional" else None
    shown = locate(trail, use, omission.call.depth)
    if shown is None or is_ever_passed(trail.module, function.name, parameter.name, position):
        return None
    if ir.last_name(omission.call.node) != function.name:
        return None
    return ConstantKey(
        span=seed.call.span,
        fault=stalled(use.call.chain()[-1:]),
        use=seen_from(use, shown),
        traced=True,
        method=function.name,
        omitted=omission.call.span,
    )
