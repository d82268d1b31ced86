"""Which bits a function reads when it splits its key, and so whether two draws repeat each other's numbers."""

Route = tuple[int, ...]
"""The way from a key to one of its descendants: the index taken at each split."""

_GAMMA: set[Route] = {(0, 1)}


def _under(index: int, routes: set[Route]) -> set[Route]:
    return {(index, *route) for route in routes}


# A sampler that loops is listed with what every call of it reads.
SPLITTING: dict[str, set[Route]] = {
    "ball": {*_under(0, {*_under(0, _GAMMA), (1,)}), (1,)},
    "beta": _under(0, _GAMMA) | _under(1, _GAMMA),
    "binomial": {(0,)},
    "chisquare": _GAMMA,
    "dirichlet": _GAMMA,
    "double_sided_maxwell": {(0,), (1,)},
    "f": _under(0, _GAMMA) | _under(1, _GAMMA),
    "gamma": _GAMMA,
    "generalized_normal": {*_under(0, _GAMMA), (1,)},
    "loggamma": _GAMMA,
    "multinomial": {(0, 0)},
    "permutation": {(1,)},
    "poisson": {(1,)},
    "randint": {(0,), (1,)},
    "t": {(0,), *_under(1, _GAMMA)},
    "wald": {(0,), (1,)},
}


_LAYERS = ("Linear", "GRUCell", "LSTMCell", "Conv", "Conv1d", "Conv2d", "Conv3d")

ROUTES: dict[str, set[Route]] = {
    **{f"jax.random.{name}": routes for name, routes in SPLITTING.items()},
    **{f"equinox.nn.{layer}": {(0,)} for layer in _LAYERS},
    "jax.random.shuffle": SPLITTING["permutation"],
    "equinox.nn.MLP": {(0, 0)},
}
"""Any other function that splits its key is known to repeat only itself."""
