"""Which bits each sampler of `jax.random` reads, and so whether two of them repeat each other's numbers."""

Path = tuple[int, ...]
"""The way from a key to one of its descendants: the index taken at each split."""

_GAMMA: set[Path] = {(0, 1)}


def _under(index: int, paths: set[Path]) -> set[Path]:
    return {(index, *path) for path in paths}


# A sampler that loops is listed with what every call of it reads.
SPLITTING: dict[str, set[Path]] = {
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


def paths(method: str) -> set[Path]:
    """The keys whose bits a sampler reads. Most read those of the key that they are given."""
    return SPLITTING.get(method, {()})


def subkeys(method: str) -> list[int]:
    """The halves of `split(key)` whose own bits a sampler reads."""
    return sorted(path[0] for path in paths(method) if len(path) == 1)
