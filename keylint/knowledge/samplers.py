"""Where a function that splits its key takes its bits from."""

Route = tuple[int, ...]
"""The subkey to take from each of a chain of splits. An empty route is the key itself."""

_BOTH, _SECOND = ((0,), (1,)), ((1,),)

ROUTES: dict[str, tuple[Route, ...]] = {
    **{f"jax.random.{name}": _BOTH for name in ("randint", "wald", "double_sided_maxwell")},
    **{f"jax.random.{name}": _SECOND for name in ("permutation", "shuffle", "poisson", "generalized_normal", "ball")},
    "jax.random.t": ((0,),),
    **{
        f"equinox.nn.{layer}": ((0,),)
        for layer in ("Linear", "GRUCell", "LSTMCell", "Conv", "Conv1d", "Conv2d", "Conv3d")
    },
    "equinox.nn.MLP": ((0, 0), (1, 0)),
}
"""The routes that are always taken. A function may take more, and one that is not listed is equal only to itself."""

GAMMA = "jax.random.gamma"

SAME_BITS = {f"jax.random.{name}": GAMMA for name in ("loggamma", "dirichlet", "chisquare")}
"""Samplers that hand their key to another one."""
