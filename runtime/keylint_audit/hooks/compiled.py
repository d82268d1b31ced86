"""Compiling marks: each becomes a call to the host, and learns the frames that were traced on the way to it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial, wraps
from itertools import count
from typing import Any

import numpy as np
from jax._src import callback, core, sharding_impls
from jax._src.interpreters import mlir
from jax._src.interpreters import partial_eval as pe
from jax._src.lib.mlir.dialects import hlo

from keylint_audit.hooks.dispatch import Executable, executable_in
from keylint_audit.hooks.jaxprs import Equation, Jaxpr, kinds_in, rebuilt, with_bodies, with_equations
from keylint_audit.hooks.marks import halves_of, mark_p, traced_stack
from keylint_audit.hooks.notes import Mark
from keylint_audit.record import run
from keylint_audit.record.stacks import COMPILED, FAN_OUT, Stack


def install() -> None:
    mlir.register_lowering(mark_p, _lower, cacheable=False)
    mlir.lower_jaxpr_to_module = _placing_marks(mlir.lower_jaxpr_to_module)


def _placing_marks(lower: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(lower)
    def lowered(name: str, jaxpr: Jaxpr, **options: Any) -> Any:
        return lower(name, _placed(_without_dead_code(jaxpr), (COMPILED,), count()), **options)

    return lowered


def _placed(jaxpr: Jaxpr, outer: Stack, serials: Iterator[int]) -> Jaxpr:
    """With a stack in each mark. JAX traces a function once for all its callers, so only now are the stacks known."""

    def placed(equation: Equation) -> Equation:
        stack = outer + traced_stack(equation.source_info)
        if equation.primitive is mark_p:
            mark = replace(equation.params["mark"], stack=stack, serial=next(serials))
            return equation.replace(params={"mark": mark})
        if equation.primitive.name in ("scan", "while", "shard_map"):
            stack += (FAN_OUT,)
        if equation.primitive.name == "while":
            equation = with_bodies(equation, _without_dead_code)
        return with_bodies(equation, lambda body: _placed(body, stack, serials))

    return with_equations(jaxpr, placed)


def _without_dead_code(body: Jaxpr) -> Jaxpr:
    """In a `while_loop` and with `keep_unused`, JAX leaves dead code to the compiler, which would keep a mark."""
    if not kinds_in(body):
        return body
    return rebuilt(body, lambda inner: pe.dce_jaxpr(inner, [True] * len(inner.outvars), instantiate=True)[0])


def _lower(context: Any, *operands: Any, mark: Mark) -> list[Any]:
    """The key goes on as it came and the host is only shown it, so the compiler sees the same sums as without."""
    if mark.kind == "recomputed":
        return [operands[0]]
    module = context.module_context
    per_device = isinstance(module.axis_context, sharding_impls.SPMDAxisContext)
    if module.lowering_parameters.for_export or len(module.platforms) > 1:
        if run.current:
            run.current.unwatched.add("in exported functions")
        return [operands[0]]
    executable = executable_in(module.keepalives)
    if executable is None:
        module.add_keepalive(executable := Executable())
    if per_device and module.axis_context.manual_axes != frozenset(module.axis_context.mesh.axis_names):
        mark = replace(mark, unwatched="in a `shard_map` over only some axes of its mesh")
    if mark.unwatched:
        executable.unwatched.add(mark.unwatched)
        return [operands[0]]

    values, types = list(operands), list(map(core.physical_aval, context.avals_in))
    if mark.subkeys:
        halves = core.ShapedArray((*types[0].shape[:-1], 2, mark.generator.words), np.uint32)
        inner = context.replace(avals_in=context.avals_in[:1], avals_out=[halves], tokens_out=None)
        values += mlir.lower_fun(halves_of, multiple_results=False)(inner, operands[0])
        types.append(halves)
    if per_device:
        values.append(hlo.partition_id())
        types.append(core.ShapedArray((), np.uint32))
    executable.marks.append(mark)
    callback.emit_python_callback(
        context.replace(avals_in=types, avals_out=[]),
        partial(executable.receive, len(executable.marks) - 1, per_device),
        None,
        values,
        types,
        [],
        has_side_effect=True,
        sharding=callback._callback_op_sharding(module.axis_context, None, []),
    )
    return [operands[0]]
