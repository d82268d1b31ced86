"""Keeping the count of draws true where a transform runs code more often than the program asked for, or less."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, wraps
from typing import Any

import jax
from jax._src import api, api_util, checkify, core
from jax._src.interpreters import batching
from jax._src.interpreters import partial_eval as pe
from jax._src.lax.control_flow import conditionals, loops

from keylint_audit.hooks.host import JACOBIAN_AXIS
from keylint_audit.hooks.jaxprs import Equation, Jaxpr, kinds_in, with_bodies, with_equations, with_marks
from keylint_audit.hooks.masks import masked, muted
from keylint_audit.hooks.notes import STEP_AXIS
from keylint_audit.record import run

Rule = Callable[..., Any]


def install() -> None:
    rules = batching.fancy_primitive_batchers
    rules[conditionals.cond_p] = partial(_batch_cond, rules[conditionals.cond_p])
    rules[loops.while_p] = partial(_batch_while, rules[loops.while_p])
    jax.vmap = api.vmap = _naming_jacobians(api.vmap)  # `pickle` needs the two names to agree.
    checkify.error_checks[loops.while_p] = partial(_checkify_while, checkify.error_checks[loops.while_p])
    api_util.maybe_recursive_nan_check = _unrecorded(api_util.maybe_recursive_nan_check)
    checkpointing = pe.partial_eval_jaxpr_custom_rules
    checkpointing[loops.while_p] = partial(_checkpoint_while, checkpointing[loops.while_p])
    if hasattr(loops, "_scan_known_hoisting"):  # JAX 0.12 moves nothing out of a loop.
        loops._scan_known_hoisting = partial(_hoist, loops._scan_known_hoisting)
        checkpointing[loops.scan_p] = partial(_checkpoint_scan, checkpointing[loops.scan_p])


def _batch_cond(
    rule: Rule, axis: Any, operands: Sequence[Any], positions: Sequence[Any], *, branches: Any, **params: Any
) -> Any:
    if positions[0] is not None and any("draw" in kinds_in(branch) for branch in branches):
        index, count = operands[0], len(branches)
        taken = [index == number for number in range(count)]
        types = [core.mapped_aval(axis.size, positions[0], core.typeof(mask)) for mask in taken]
        branches = tuple(masked(branch, types, number) for number, branch in enumerate(branches))
        operands, positions = [index, *taken, *operands[1:]], [*[positions[0]] * count, *positions]
    return rule(axis, operands, positions, branches=branches, **params)


def _batch_while(rule: Rule, axis: Any, operands: Sequence[Any], positions: Sequence[Any], **params: Any) -> Any:
    condition, body, count = params["cond_jaxpr"], params["body_jaxpr"], params["cond_nconsts"]
    # A condition that gives an array has been batched before, and then the body was given its mask.
    if "draw" not in kinds_in(condition) | kinds_in(body) or condition.out_avals[0].shape:
        return rule(axis, operands, positions, **params)
    condition = muted(condition, "in the condition of a `while_loop` under `vmap`")
    if condition.effects:  # Such as printing, which a second look at the condition would do twice.
        body = muted(body, "in a `while_loop` under `vmap` whose condition has effects")
    else:
        body = _checking_first(condition, body, count, params["body_nconsts"])
        operands, positions = [*operands[:count], *operands], [*positions[:count], *positions]
        params["body_nconsts"] += count
    return rule(axis, operands, positions, **params | {"cond_jaxpr": condition, "body_jaxpr": body})


def _checking_first(condition: Jaxpr, body: Jaxpr, own: int, others: int) -> Jaxpr:
    """A body that also takes the condition's `own` constants, before its `others`, and masks its draws with it."""
    inner = masked(body, condition.out_avals)

    def step(*values: Any) -> Any:
        live = core.jaxpr_as_fun(condition)(*values[:own], *values[own + others :])
        return core.jaxpr_as_fun(inner)(*live, *values[own:])

    return jax.make_jaxpr(step)(*condition.in_avals[:own], *body.in_avals)


def _checkpoint_while(rule: Rule, saveable: Any, unknown: Any, present: Any, loop: Equation) -> tuple[Any, ...]:
    """The backward pass runs the whole loop again."""
    forward, backward, *rest = rule(saveable, unknown, present, with_marks(loop, partial(replace, can_be_saved=False)))
    return forward, with_marks(backward, partial(replace, kind="recomputed")) if forward else backward, *rest


def _checkify_while(rule: Rule, *arguments: Any, cond_jaxpr: Jaxpr, **params: Any) -> Any:
    """`checkify` runs the condition a second time in each step, to look for its errors."""
    return rule(
        *arguments, cond_jaxpr=muted(cond_jaxpr, "in the condition of a `while_loop` under `checkify`"), **params
    )


def _naming_jacobians(vmap: Rule) -> Rule:
    @wraps(vmap)
    def named(*arguments: Any, **options: Any) -> Any:
        # The module that defines `vmap` uses it only to push a basis through a derivative.
        if sys._getframe(1).f_globals is vars(api):
            options.setdefault("axis_name", JACOBIAN_AXIS)
        return vmap(*arguments, **options)

    return named


def _unrecorded(run_again: Rule) -> Rule:
    """With `jax_debug_nans`, a compiled function that made a NaN is run a second time, to find the operation."""

    @wraps(run_again)
    def unrecorded(*arguments: Any, **options: Any) -> Any:
        record, run.current = run.current, None
        try:
            return run_again(*arguments, **options)
        finally:
            run.current = run.current or record

    return unrecorded


def _hoist(hoist: Rule, body: Jaxpr, *arguments: Any) -> Any:
    """`grad` of `scan` runs once, before the loop, whatever is the same in each step. Such a draw counts for each."""
    if not kinds_in(body):
        return hoist(body, *arguments)
    steps, results = sys._getframe(1).f_locals["length"], []
    # Nothing is mapped over this axis, so it changes only the marks.
    jax.vmap(lambda: results.append(hoist(body, *arguments)), axis_size=steps, axis_name=STEP_AXIS)()
    return results[0]


def _checkpoint_scan(rule: Rule, saveable: Any, unknown: Any, present: Any, loop: Equation) -> tuple[Any, ...]:
    """The same under `checkpoint`, where the forward pass is a call of what was moved out and then of the loop."""
    forward, *rest = rule(saveable, unknown, present, loop)

    def in_each_step(equation: Equation) -> Equation:
        return with_marks(equation, lambda mark: mark.repeated(loop.params["length"]))

    def counted(call: Jaxpr) -> Jaxpr:
        return with_equations(call, lambda equation: equation if equation is call.eqns[-1] else in_each_step(equation))

    return forward and with_bodies(forward, counted), *rest
