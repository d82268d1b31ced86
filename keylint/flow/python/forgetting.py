"""Go on after a statement whose conditions were too complex to follow. That may cost a finding, but adds none."""

from keylint.flow.domain import bounds
from keylint.flow.domain.choices import blend
from keylint.flow.domain.guards import ALWAYS
from keylint.flow.domain.run import Run
from keylint.flow.domain.structure import lineage, within
from keylint.flow.python import objects, scopes
from keylint.syntax import ir

_JUMPS = ("break", "continue", "raise")


def forget(run: Run, statement: ir.Node) -> None:
    """Whatever the statement could have changed or returned is unknown."""
    run.give_up(bounds.GUARD_STEPS, statement)
    named = [scopes.lookup(run, node.name) for node in ir.walk([statement]) if isinstance(node, ir.Name)]
    run.observe(*named)
    for value in within(*named):
        objects.forget_keys(run, value)
    for name, _ in ir.bindings([statement]):
        scopes.owner(run, name).variables[name] = run.fresh()
    nodes = list(ir.walk([statement], into_functions=False))
    returns = any(isinstance(node, ir.Return) for node in nodes)
    run.frame.lost_a_return |= returns
    if returns or any(isinstance(node, ir.Simple) and node.keyword in _JUMPS for node in nodes):
        _forget_keys_used_on_some_paths(run)


def _forget_keys_used_on_some_paths(run: Run) -> None:
    """The lost jump may be just what keeps those paths from the later code."""
    used = {each for use in run.trail.uses if use.guard not in (ALWAYS, run.guard) for each in lineage(use.key)}
    for name, value in list(run.frame.variables.items()):
        if not used.isdisjoint(held := within(value)):
            for holder in held:
                objects.forget_keys(run, holder)
            if value.may_be_key:
                run.frame.variables[name] = blend(run, value)
