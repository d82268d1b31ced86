"""Go on after a statement whose conditions were too complex to follow, so that no key looks stale for its loss."""

from keylint import bounds
from keylint.flow.domain.choices import blend
from keylint.flow.domain.guards import ALWAYS
from keylint.flow.domain.run import Run
from keylint.flow.domain.stack import Frame, Region
from keylint.flow.domain.structure import lineage, within
from keylint.flow.domain.values import Closure, Record, Value
from keylint.flow.python import objects, scopes
from keylint.syntax import ir


def forget(run: Run, statement: ir.Node) -> None:
    """Whatever the statement could have changed or returned is unknown."""
    run.give_up(bounds.GUARD_STEPS, statement)
    named = [scopes.lookup(run, node.name) for node in ir.walk([statement]) if isinstance(node, ir.Name)]
    run.observe(*named)
    for value in within(*named):
        _renew_keys_in(run, value)
        if isinstance(value, Closure):
            _renew_outer_names(run, value)
    for name, _ in ir.bindings([statement]):
        scopes.owner(run, name).variables[name] = run.fresh()
    nodes = list(ir.walk([statement], into_functions=False))
    returns = any(isinstance(node, ir.Return) for node in nodes)
    run.frame.lost_a_return |= returns
    breaks = any(isinstance(node, ir.Simple) and node.keyword == "break" for node in nodes)
    _renew_used_keys(run, may_end={each.region for each in run.iterations} if returns or breaks else set())


def _renew_used_keys(run: Run, may_end: set[Region]) -> None:
    """A jump or a flag that was lost may be just what keeps a use on some paths apart from a later one."""
    doubtful = (
        use
        for use in run.trail.uses
        if use.guard not in (ALWAYS, run.guard) or any(each.region in may_end for each in use.iterations)
    )
    used = {each for use in doubtful for each in lineage(use.key)}
    for name, value in list(run.frame.variables.items()):
        if not used.isdisjoint(held := within(value)):
            _renew_variable(run, run.frame, name)
            for holder in held:
                _renew_keys_in(run, holder)


def _renew_outer_names(run: Run, closure: Closure) -> None:
    for node in ir.walk(closure.function.body):
        if isinstance(node, ir.Simple) and node.keyword in ("global", "nonlocal"):
            frame: Frame | None = closure.frame
            while frame:
                for name in node.operands:
                    _renew_variable(run, frame, ir.last_name(name))
                frame = frame.parent


def _renew_variable(run: Run, frame: Frame, name: str) -> None:
    if (value := frame.variables.get(name)) and value.may_be_key:
        frame.variables[name] = blend(run, value)


def _renew_keys_in(run: Run, holder: Value) -> None:
    objects.forget_keys(run, holder)
    if isinstance(holder, Record) and holder.kind == "list":
        holder.items = [blend(run, item) if item.may_be_key else item for item in holder.items]
