"""The mark: a JAX primitive that hands a key on unchanged, and tells the record what is done with it.

It has no effect in JAX's sense, so JAX removes it with the draw if nothing uses the numbers.
"""

import sys
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import jax
import numpy as np
from jax._src import ad_util, core, source_info_util
from jax._src.interpreters import ad, batching
from jax._src.interpreters import partial_eval as pe
from jax._src.random import core as random
from jax._src.random import prng

from keylint_audit.hooks import signals
from keylint_audit.hooks.host import JACOBIAN_AXIS
from keylint_audit.hooks.notes import STEP_AXIS, Axis, Mark, kinds_made, note
from keylint_audit.record import run
from keylint_audit.record.stacks import Stack, live_stack, outwards, stack_of

mark_p = core.Primitive("keylint_mark")
_unmarked_split = prng.random_split


def marked(key: Any, *others: Any, mark: Mark) -> Any:
    kinds_made.add(mark.kind)
    if core.trace_ctx.trace is core.eval_trace and not isinstance(key, core.Tracer):
        _note_eagerly(key, *others, mark=mark)
        return key
    return mark_p.bind(key, *others, mark=mark)


def traced_stack(source_info: Any) -> Stack:
    """The frames between the start of a trace and one of its operations, as JAX recorded them."""
    return stack_of(zip(*source_info.traceback.raw_frames(), strict=True)) if source_info.traceback else ()


def halves_of(key: Any) -> Any:
    """The words of `split(key)`, with no mark and without using the key up for JAX's own checker."""
    twin = prng.random_wrap(prng.random_unwrap(key), impl=key.dtype._impl)
    return prng.random_unwrap(_unmarked_split(twin, shape=(2,)))


def _run_eagerly(key: Any, *others: Any, mark: Mark) -> Any:
    _note_eagerly(key, *others, mark=mark)
    # JAX's checker of key reuse takes a primitive's result for a new key, and would spoil the one that went in.
    return copy(key) if jax.config.jax_debug_key_reuse else key


def _note_eagerly(key: Any, *others: Any, mark: Mark) -> None:
    record = run.current
    if record is None or mark.kind == "recomputed":
        return
    signals.send_waiting()
    is_local = all(getattr(each, "is_fully_addressable", True) for each in (key, *others))
    if mark.unwatched or not (is_local or all(each.is_fully_replicated for each in (key, *others))):
        if mark.sampler:
            record.unwatched.add(mark.unwatched or "on keys that are spread over several processes, outside `jit`")
        return
    if mark.sampler and not is_local:
        mark = replace(mark, sampler=replace(mark.sampler, is_global=True))
    with jax.transfer_guard("allow"), core.eval_context():
        operands = [np.asarray(getattr(each, "_base_array", each)) for each in (key, *others)]
        operands += [np.asarray(halves_of(key))] if mark.subkeys else []
    here = sys._getframe()
    caller = record.caller(here) if mark.sampler else live_stack(here)
    # With nothing of `jax.random` on the stack, JAX is replaying traced code, as it does for `checkpoint`.
    if not any(frame.f_globals is vars(random) for frame in outwards(here)):
        mark = replace(mark, stack=traced_stack(source_info_util.current()))
    note(mark, [operand[None] for operand in operands], caller, None)


def _batch(axis: Any, operands: Sequence[Any], positions: Sequence[int | None], *, mark: Mark) -> tuple[Any, Any]:
    """Moves no data, since another layout could change the order of later sums."""

    def shifted(inner: Axis) -> Axis:
        pairs = zip(inner.positions, positions, strict=False)
        return replace(inner, positions=tuple(p if p is None or new is None or p < new else p + 1 for p, new in pairs))

    name = axis.name if axis.name in (JACOBIAN_AXIS, STEP_AXIS) else None
    axes = (Axis(axis.size, name, tuple(positions)), *map(shifted, mark.axes))
    return mark_p.bind(*operands, mark=replace(mark, axes=axes)), positions[0]


def _differentiate(operands: Sequence[Any], tangents: Sequence[Any], *, mark: Mark) -> tuple[Any, Any]:
    key = mark_p.bind(*operands, mark=mark)
    return key, ad_util.Zero(core.typeof(key).to_tangent_aval())


def _checkpoint(saveable: Any, unknown: Sequence[bool], present: Sequence[bool], equation: Any) -> tuple[Any, ...]:
    """Under `checkpoint` the key is saved, so that the backward pass draws again without marking it again."""
    mark = equation.params["mark"]
    absent = [v for v, there in zip(equation.invars, present, strict=True) if type(v) is core.Var and not there]
    if any(unknown):
        return None, equation, [True], [True], absent
    if mark.can_be_saved:
        return equation, None, [False], [False], []
    return equation, equation.replace(params={"mark": replace(mark, kind="recomputed")}), [False], [True], absent


mark_p.def_impl(_run_eagerly)
mark_p.def_abstract_eval(lambda key, *others, mark: key)
batching.fancy_primitive_batchers[mark_p] = _batch
ad.primitive_jvps[mark_p] = _differentiate
pe.partial_eval_jaxpr_custom_rules[mark_p] = _checkpoint
