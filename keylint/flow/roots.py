"""Run each unit of a file as if it were called from outside with unknown arguments."""

from keylint.flow import calls, definitions, statements, transforms
from keylint.flow.guards import ALWAYS, Guard
from keylint.flow.state import Frame, Run
from keylint.flow.trail import Arguments, Given, Pass
from keylint.flow.values import Bound, Class, Closure, Partial, Transformed, Value, new_identity
from keylint.knowledge.entry import Effect
from keylint.syntax import ir

BASE_BUDGET = 500
"""How many calls a unit may evaluate before its callees are no longer followed, besides one a character."""


def run_module(run: Run) -> None:
    module = run.module
    frame = run.frame
    frame.in_root, run.budget = True, BASE_BUDGET
    for unit in module.units:
        redefined = unit.name and len(module.binders[unit.name]) > 1
        if unit.kind == "other" or (redefined and unit.kind != "import"):
            if redefined and unit.name in frame.variables:
                _run_pending(run)  # while the earlier definition still holds
                run.frame, run.world, run.guard, run.passes, run.region_bits = frame, 0, ALWAYS, (), 0
            run.budget += unit.end - unit.start
            statements.execute_block(run, unit.statements)
    _run_pending(run)


def run_unit(run: Run, unit: ir.Unit, classes: list[ir.Unit]) -> None:
    """Run a function, or all the plain statements of a class body. `classes` are those around it."""
    run.budget = BASE_BUDGET + unit.end - unit.start
    owner: Class | None = None
    for enclosing in classes:
        for node in enclosing.statements:
            assert isinstance(node, ir.Class)
            owner = definitions.define_class(run, node)
    run.frame = Frame(run.module, parent=run.frame, in_root=True)
    for member in [unit] if unit.kind == "def" else [m for m in classes[-1].members if m.kind == "other"]:
        for statement in member.statements:
            if isinstance(statement, ir.Function):
                definitions.define_function(run, statement, owner)
            else:
                statements.execute(run, statement)
    _run_pending(run)


def _run_pending(run: Run) -> None:
    """Run what was defined and never seen called, and each jitted function again as `jit` traces it."""
    traced: set[tuple[ir.Node, ir.Function | None]] = set()
    while run.pending:
        batch, run.pending = run.pending, []
        for wrapped, guard, passes in reversed(batch):
            if isinstance(wrapped, Transformed) and (wrapped.entry.effect is Effect.JIT or not wrapped.calls):
                closure = calls.underlying(wrapped)
                key = (wrapped.site.node, closure.function if closure else None)
                if key not in traced and (closure or isinstance(wrapped.target, Partial | Transformed)):
                    traced.add(key)
                    _explore(run, wrapped, guard, passes)
        for closure, guard, passes in batch:  # type: ignore[assignment]
            if isinstance(closure, Closure) and closure.function not in run.entered:
                _explore(run, closure, guard, passes)


def _explore(run: Run, callee: Closure | Transformed, guard: Guard, passes: tuple[Pass, ...]) -> None:
    closure = calls.underlying(callee)
    run.world, run.guard, run.site = new_identity(), guard, None
    run.passes = tuple(p for p in passes if p.region.is_traced and isinstance(callee, Transformed))
    run.region_bits = sum(p.region.bit for p in run.passes)
    if closure:
        run.budget = max(run.budget, min(closure.function.end - closure.function.start, BASE_BUDGET))
        run.subject = closure.function if closure.frame.in_root or closure.frame.module is run.module else None
    if isinstance(callee, Closure):
        calls.call(run, callee, _unknown_arguments(run, callee, None))
    else:
        run.frame = callee.site.frame
        with run.at(callee.site.node, Arguments()):
            _trace(run, callee)
    run.subject = None


def _trace(run: Run, wrapped: Transformed) -> None:
    assert wrapped.target is not None
    if wrapped.entry.effect is not Effect.JIT:
        calls.call(run, wrapped, _unknown_arguments(run, wrapped.target, None))
        return
    with run.inside(region := transforms.region_of(run, wrapped)):
        arguments = _unknown_arguments(run, wrapped.target, wrapped)
        region.inputs = [value for value in arguments.values() if value.taint & region.bit]
        calls.call(run, wrapped.target, arguments, insist=True)


def _unknown_arguments(run: Run, callee: Value, jit: Transformed | None) -> Arguments:
    """A symbol for each parameter that is still open. Under `jit`, all but the static ones vary by call."""
    taken, named = 0, set[str]()
    target: Value | None = callee
    while isinstance(target, Bound | Partial | Transformed):
        if isinstance(target, Partial):
            taken, named = taken + len(target.bound.positional), named | set(target.bound.keywords)
        taken += isinstance(target, Bound)
        target = target.target
    arguments = Arguments(open=True)
    if not isinstance(target, Closure):
        return arguments
    function, by_position = target.function, True
    for position, parameter in enumerate(function.parameters[taken:]):
        by_position = by_position and parameter.kind == "positional" and parameter.name not in named
        if parameter.kind in ("*", "**") or parameter.name in named:
            continue
        symbol = calls.unknown_argument(run, target, parameter)
        if position + taken == 0 and target.owner and not definitions.decorated_with(function, "staticmethod"):
            symbol.cls = target.owner
            symbol = target.owner if definitions.decorated_with(function, "classmethod") else symbol
        if jit and transforms.is_static_parameter(jit, position, parameter.name):
            symbol.taint = 0
        if by_position:
            arguments.positional.append(Given(symbol))
        else:
            arguments.keywords[parameter.name] = Given(symbol)
    return arguments
