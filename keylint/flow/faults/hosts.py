"""Find keys that are equal on all processes where the data must differ, and that differ where the data must not."""

from collections.abc import Iterator

from keylint.facts import Fact, Failure, Fault, Repeater, Span
from keylint.facts.seeds import HostsShareKey, ProcessKeyForGlobalArray
from keylint.flow.domain.structure import lineage, terms_of, within
from keylint.flow.domain.terms import PROCESS_BIT
from keylint.flow.domain.trail import Action, Placed, Seeded, Trail, Use
from keylint.flow.domain.values import Computed, Counter, Fold, Member, Parameter, Seed, Value, field_name
from keylint.flow.faults.blame import locate, own_call, seen_from
from keylint.flow.faults.derivations import draws, ingredients, origin
from keylint.knowledge.conventions import is_host_number, is_progress
from keylint.knowledge.jax import PROCESS_COUNTS
from keylint.semantic.index import index_of
from keylint.syntax import ir
from keylint.syntax.module import Module
from keylint.syntax.project import Project


class Hosts:
    def __init__(self, project: Project, module: Module) -> None:
        self._project, self._module = project, module
        self._found: list[Fact] = []
        self._shared: list[tuple[HostsShareKey, ir.Node, ir.Function | None]] = []
        """Each with its draw, and with the function whose callers may yet give each process a seed of its own."""
        self._varied: set[ir.Node] = set()

    def read(self, trail: Trail, uses: list[Use]) -> None:
        placed = [event for event in trail.of(Placed) if trail.can_happen(event.at.guard)]
        for use in draws(uses):
            if use.key.taint & PROCESS_BIT:
                self._varied.add(use.call.node)
                self._found += _for_replicas(trail, use, placed)
            elif not use.initialises and (local := _local_use(use, placed)) and _is_equal_everywhere(trail, use.key):
                call, seed = locate(trail, use, 0), origin(use.key)
                assert isinstance(seed, Seed)
                if call and trail.can_happen(use.guard):
                    shown = seen_from(use, use.call if use.call.frame.module is trail.module else call)
                    is_plain = use.action is Action.DRAW and not shown.inner and use.key in use.call.arguments.values()
                    made = seed.call.span
                    fact = HostsShareKey(span=shown.span, use=shown, local=local, made=made, is_argument=is_plain)
                    is_given = any(isinstance(part, Parameter) for part in ingredients(seed))
                    self._shared.append((fact, use.call.node, use.scenario.function if is_given else None))

    def facts(self) -> Iterator[Fact]:
        yield from self._found
        for fact, draw, function in self._shared:
            if function is None or not (draw in self._varied or self._is_imported(function)):
                yield fact

    def _is_imported(self, function: ir.Function) -> bool:
        """A caller in another file shows what it passes when that file is checked."""
        outermost = index_of(self._module).units_at(function.start)[0]
        return bool(self._project.importers(self._module, outermost.name))


def _carries(event: Placed, use: Use) -> list[Value]:
    """The parts of what was placed that come of the draw."""
    same_run = event.at.scenario is use.scenario
    return [leaf for leaf in within(event.value) if leaf.taint & use.bit and not leaf.is_key] if same_run else []


def _for_replicas(trail: Trail, use: Use, placed: list[Placed]) -> Iterator[Fact]:
    for event in (
        event for event in placed if event.kind == "global" or (event.kind == "replicas" and use.initialises)
    ):
        sink, call = own_call(trail, event.at.call), locate(trail, use, event.at.call.depth - 1 if event.at.call else 0)
        if sink and call and any(leaf.taint & PROCESS_BIT for leaf in _carries(event, use)):
            steps = (step for step in reversed(lineage(use.key)) if isinstance(step, Seed | Fold))
            mixed = next((step.call for step in steps if step.taint & PROCESS_BIT), None)
            yield ProcessKeyForGlobalArray(
                span=seen_from(use, call).span,
                fault=Fault(Failure.TRANSFORM, frozenset({sink.node})),
                repeater=Repeater(sink.span, ir.last_name(sink.node)),
                drawn=True,
                mixed=mixed.span if mixed else None,
            )
            return


def _local_use(use: Use, placed: list[Placed]) -> Span | None:
    """What shows that the draw is one process's part of something larger."""
    sinks = [(event, leaves) for event in placed if event.kind == "local" and (leaves := _carries(event, use))]
    if sinks:
        event, leaves = sinks[0]
        is_sliced = any(leaf.taint & PROCESS_BIT for leaf in leaves) or _knows_its_host(event.at.frame.function)
        return None if is_sliced else event.at.frame.span(event.at.node)
    if use.entry and use.entry.keeps_order and use.callee != "choice":
        return None  # the order of a process's own rows may be the same as another's
    sizes = (term for value in within(*use.call.arguments.values(), depth=1) for term in terms_of(value))
    for size in (size for size in sizes if isinstance(size, Computed) and size.operator in ("//", "/")):
        if size.operands[1].type.library in PROCESS_COUNTS:
            return Span(size.module, size.node.start, size.node.end)
    return None


def _knows_its_host(function: ir.Function | None) -> bool:
    """Whether it is told which process it is, and so may take its own slice of a common draw."""
    parameters = (parameter.name for parameter in function.parameters) if function else ()
    fields = (node.name for node in ir.walk(function.body if function else []) if isinstance(node, ir.Attribute))
    return any(map(is_host_number, (*parameters, *fields)))


def _is_equal_everywhere(trail: Trail, key: Value) -> bool:
    """It comes from a seed that was made in sight, of settings and counts alone."""
    if not isinstance(origin(key), Seed):
        return False
    constructed = {term: value for event in trail.of(Seeded) for term, value in event.constructed.items()}
    seeds = ingredients(origin(key))
    for part in ingredients(key):
        name = part.source.name if isinstance(part, Parameter) else field_name(part) or ""
        if is_host_number(name) or constructed.get(part, part).taint & PROCESS_BIT:
            return False
        is_setting = isinstance(part, Parameter | Member) and (part in seeds or is_progress(name))
        if not (is_setting or isinstance(part, Counter)):
            return False
    return True
