"""Telling the draws in a branch or a loop's body which lanes are live.

Under `vmap`, every lane runs every branch of a `cond`, and a `while_loop` goes on until its last lane is done. JAX
throws the numbers of the other lanes away, so they are no draws.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from jax._src import core
from jax._src.sharding_impls import UNSPECIFIED

from keylint_audit.hooks.jaxprs import Equation, Jaxpr, kinds_under, rebuilt, with_bodies, with_equations, with_marks
from keylint_audit.hooks.marks import mark_p


def masked(jaxpr: Jaxpr, masks: Sequence[Any], chosen: int = 0) -> Jaxpr:
    """With one more leading input for each of the types in `masks`. The draws count where the chosen one is true."""
    inputs = [core.Var(mask) for mask in masks]
    jaxpr = with_equations(jaxpr, lambda equation: _given_mask(equation, inputs[chosen]))
    return rebuilt(jaxpr, lambda inner: inner.replace(invars=[*inputs, *inner.invars]))


def muted(jaxpr: Jaxpr, where: str) -> Jaxpr:
    return with_equations(jaxpr, lambda equation: _muted(equation, where))


def _muted(equation: Equation, where: str) -> Equation:
    return with_marks(equation, lambda mark: replace(mark, unwatched=where) if mark.kind == "draw" else mark)


def _given_mask(equation: Equation, mask: Any) -> Equation:
    if "draw" not in kinds_under(equation):
        return equation
    if equation.primitive is mark_p:
        return equation.replace(invars=[*equation.invars, mask])
    name, params, position = equation.primitive.name, dict(equation.params), 0
    if name == "while":
        position = params["cond_nconsts"]
        params["cond_jaxpr"] = muted(params["cond_jaxpr"], "in the condition of a `while_loop` under `vmap`")
        params["body_jaxpr"] = masked(params["body_jaxpr"], [mask.aval])
        params["body_nconsts"] += 1
    elif name in ("cond", "scan", "jit", "remat2", "closed_call", "eval_jaxpr"):
        position = int(name == "cond")
        params = with_bodies(equation, lambda body: masked(body, [mask.aval])).params
        params |= _one_more_input(name, params)
    else:
        return _muted(equation, f"in a `{name.removesuffix('_call')}` in a branch or loop under `vmap`")
    return equation.replace(invars=[*equation.invars[:position], mask, *equation.invars[position:]], params=params)


def _one_more_input(name: str, params: dict[str, Any]) -> dict[str, Any]:
    """The parameters that describe each input, with the mask in front."""
    if name == "jit":
        firsts = {"in_shardings": UNSPECIFIED, "in_layouts": None, "donated_invars": False}
        return {field: (first, *params[field]) for field, first in firsts.items()}
    if name == "remat2" and isinstance(params["prevent_cse"], tuple):
        return {"prevent_cse": (False, *params["prevent_cse"])}
    if name == "scan" and "num_consts" in params:
        return {"num_consts": params["num_consts"] + 1}
    if name == "scan":
        from jax._src import flattree

        constants, *rest = params["ft_in"].unpack()
        return {"ft_in": flattree.pack((flattree.nones(len(constants) + 1), *rest))}
    return {}
