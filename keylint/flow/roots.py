"""Run each unit of a file as if it were called from outside with unknown arguments."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple, TypeVar

from keylint import bounds
from keylint.facts import Gap, Span
from keylint.flow.domain.guards import ALWAYS, TooComplexError
from keylint.flow.domain.hindsight import Premises, SupersededError
from keylint.flow.domain.program import Program
from keylint.flow.domain.run import Deferred, Run
from keylint.flow.domain.stack import Argument, Arguments, Frame, RegionKind, Scenario
from keylint.flow.domain.structure import lineage
from keylint.flow.domain.values import (
    Class,
    Closure,
    Method,
    Partial,
    Transformed,
    Type,
    Value,
    underlying,
)
from keylint.flow.implementations import settle_dispatches
from keylint.flow.libraries import transforms
from keylint.flow.python import calls, definitions, functions, statements
from keylint.knowledge.entry import Effect
from keylint.semantic.cells import cells_of
from keylint.semantic.configuration import Configuration
from keylint.semantic.index import index_of
from keylint.syntax import ir
from keylint.syntax.module import Module

T = TypeVar("T")


class Root(NamedTuple):
    """A function, the plain statements of a class body, or with no unit those of the module."""

    module: Module
    unit: ir.Unit | None = None


def roots_of(module: Module, is_wanted: Callable[[ir.Unit], bool]) -> Iterator[Root]:
    cells = cells_of(module)

    def members(units: list[ir.Unit], *, in_class: bool) -> Iterator[Root]:
        plain = [unit for unit in units if in_class and unit.kind == "other"]
        if any("(" in module.code(unit) and is_wanted(unit) for unit in plain):
            yield Root(module, plain[0])
        for unit in units:
            if unit.kind == "class":
                yield from members(unit.members, in_class=True)
            elif unit.kind == "def" and unit not in cells and is_wanted(unit):
                yield Root(module, unit)

    yield from members(module.units, in_class=False)
    if cells or any(unit.kind == "other" and is_wanted(unit) for unit in module.units):
        yield Root(module)


def run_root(program: Program, root: Root, premises: Premises, configuration: Configuration) -> Run:
    """Run it until there is nothing more to learn from hindsight, and give the last run."""
    start, end = (root.unit.start, root.unit.end) if root.unit else (0, len(root.module.text))
    while True:
        program.project.workspace.check_cancelled()
        run = Run(program, root.module, premises, configuration, end - start)
        with suppress(SupersededError):
            _attempt(run, _run_unit if root.unit else _run_module, root)
            _run_deferred(run)
        suspects = set() if premises.keys_only else settle_dispatches(run)
        revised = run.hindsight.revise(premises, program.summaries)
        revised = replace(revised, suspects=revised.suspects | suspects)
        if revised == premises:
            return run
        if premises.reruns == bounds.RERUNS.limit:
            run.trail.gaps[Gap(Span(root.module, start, start + 1), str(bounds.RERUNS))] = None
            return run
        run.release()
        premises = revised


def _attempt(run: Run, work: Callable[[Run, T], None], subject: T) -> None:
    """Conditions that are too complex for a `return` end the scenario. What it recorded before that still holds."""
    frame = run.frame
    try:
        work(run, subject)
    except TooComplexError:
        run.give_up(bounds.GUARD_STEPS)
    run.frame, run.call = frame, None


def _run_module(run: Run, root: Root) -> None:
    module, frame, scenario = root.module, run.frame, run.scenario
    frame.in_root = frame.renews_budget = True
    cells = cells_of(module)
    for unit in module.units:
        redefined = _is_redefined(module, unit) and unit not in cells
        if unit.kind == "other" or redefined:
            if redefined and unit.name in frame.variables:
                _run_deferred(run)  # while the earlier definition still holds
                run.scenario, run.guard, run.iterations, run.varying = scenario, ALWAYS, (), 0
            statements.execute_block(run, unit.statements)
    run.frame = Frame(module, parent=frame, in_root=True, renews_budget=True)
    for cell in cells.values():
        # The cells share their variables, so what one returns to the others is no way out.
        run.guard = run.frame.live = ALWAYS
        statements.execute_block(run, [node for node in cell.body if not isinstance(node, ir.Return)])


def _is_redefined(module: Module, unit: ir.Unit) -> bool:
    """A compound statement is among the binders of every name that it mentions, so only parsing settles it."""
    return bool(unit.name) and len(module.binders[unit.name]) > 1 and len(module.bindings(unit.name)) > 1


def _run_unit(run: Run, root: Root) -> None:
    assert root.unit is not None
    *classes, unit = index_of(root.module).units_at(root.unit.start)
    owner: Class | None = None
    for node in (node for enclosing in classes for node in enclosing.statements if isinstance(node, ir.Class)):
        owner = definitions.define_class(run, node)
    run.frame = Frame(root.module, parent=run.frame, in_root=True, renews_budget=True)
    for member in [unit] if unit.kind == "def" else [each for each in classes[-1].members if each.kind == "other"]:
        for statement in member.statements:
            if isinstance(statement, ir.Function):
                definitions.define_function(run, statement, owner)
            else:
                statements.execute_block(run, [statement])


def _run_deferred(run: Run) -> None:
    """Run what was defined and never seen called, and each jitted function again as `jit` traces it."""
    traced: set[tuple[ir.Node, ir.Function | None]] = set()
    while run.deferred:
        batch, run.deferred = run.deferred, []
        for each in reversed(batch):
            wrapped = each.callee
            if isinstance(wrapped, Transformed) and (
                wrapped.entry.effect is Effect.JIT or wrapped not in run.trail.applied
            ):
                closure = underlying(wrapped)
                key = (wrapped.call.node, closure.function if closure else None)
                if key not in traced and (closure or isinstance(wrapped.target, Partial | Transformed)):
                    traced.add(key)
                    _attempt(run, _explore, each)
        collected = _collected(run, batch)
        for each in batch:
            if isinstance(each.callee, Closure) and each.callee.function not in run.trail.entered:
                if len(siblings := collected.get((each.callee.function, each.callee.frame), [])) > 1:
                    _attempt(run, _explore_together, siblings[:2])
                else:
                    _attempt(run, _explore, each)


def _collected(run: Run, batch: list[Deferred]) -> dict[tuple[ir.Function, Frame], list[Deferred]]:
    """The functions that the iterations of a loop define and keep, by their code and the variables that they share."""
    made: dict[tuple[ir.Function, Frame], list[Deferred]] = {}
    for each in batch:
        closure, loop = each.callee, each.iterations[-1].region if each.iterations else None
        if isinstance(closure, Closure) and loop and loop.kind is RegionKind.PYTHON_LOOP:
            is_result = isinstance(loop.body, ir.Comprehension) and closure.function in loop.body.results
            if is_result or closure in run.trail.collected:
                made.setdefault((closure.function, closure.frame), []).append(each)
    return made


def _explore_together(run: Run, siblings: list[Deferred]) -> None:
    """Closures read the loop's variables only when they are called, so each gets the last iteration's values."""
    run.scenario, run.varying = Scenario(), 0
    for callee, guard, iterations in siblings:
        run.guard, run.iterations = guard, iterations[-1:]
        run.budget.renew()
        calls.call(run, callee, _unknown_arguments(run, callee, None), insist=True)


def _explore(run: Run, deferred: Deferred) -> None:
    callee, closure = deferred.callee, underlying(deferred.callee)
    is_own = closure is not None and (closure.frame.in_root or closure.frame.module is run.trail.module)
    run.scenario, run.guard = Scenario(closure.function if closure and is_own else None), deferred.guard
    run.iterations = tuple(each for each in deferred.iterations if each.region.bit and isinstance(callee, Transformed))
    run.varying = sum(each.region.bit for each in run.iterations)
    run.budget.renew()
    if isinstance(callee, Closure):
        calls.call(run, callee, _unknown_arguments(run, callee, None), insist=True)
        return
    assert callee.target is not None
    run.frame = callee.call.frame
    run.push(callee.call.node, Arguments())
    if callee.entry.effect is not Effect.JIT:
        calls.call(run, callee, _unknown_arguments(run, callee.target, None))
        return
    with run.inside(region := transforms.region_of(run, callee)):
        arguments = _unknown_arguments(run, callee.target, callee)
        region.inputs = [value for value in arguments.values() if value.taint & region.bit]
        calls.call(run, callee.target, arguments, insist=True)
    static = [value for value in arguments.values() if value.is_key and value not in region.inputs]
    for use in run.trail.uses if static else ():
        use.void = use.void or lineage(use.key)[-1] in static  # a key has no hash, so the call raises


def _unknown_arguments(run: Run, callee: Value, jit: Transformed | None) -> Arguments:
    """A symbol for each parameter that is still open. Under `jit`, all but the static ones vary by call."""
    taken, named = 0, set[str]()
    target: Value | None = callee
    while isinstance(target, Method | Partial | Transformed):
        if isinstance(target, Partial):
            taken, named = taken + len(target.bound.positional), named | set(target.bound.keywords)
        taken += isinstance(target, Method)
        target = target.target
    arguments = Arguments(open=True)
    if not isinstance(target, Closure):
        return arguments
    function, by_position = target.function, True
    for position, parameter in enumerate(function.parameters[taken:]):
        by_position = by_position and parameter.kind == "positional" and parameter.name not in named
        if parameter.kind in ("*", "**") or parameter.name in named:
            continue
        value: Value = (symbol := functions.unknown_argument(run, target, parameter))
        if position + taken == 0 and target.owner and not ir.is_decorated(function, "staticmethod"):
            symbol.type, symbol.is_receiver = Type(cls=target.owner), True
            value = target.owner if ir.is_decorated(function, "classmethod") else symbol
        if jit and transforms.is_static_parameter(jit, position, parameter.name):
            symbol.taint = 0
        if by_position:
            arguments.positional.append(Argument(value))
        else:
            arguments.keywords[parameter.name] = Argument(value)
    return arguments
