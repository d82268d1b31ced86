"""Which bits each sampler of `jax.random` reads, and so whether two of them repeat each other's numbers."""

from keylint.knowledge.samplers import SPLITTING, Route


def paths(method: str) -> set[Route]:
    """The keys whose bits a sampler reads. Most read those of the key that they are given."""
    return SPLITTING.get(method, {()})


def subkeys(method: str) -> list[int]:
    """The halves of `split(key)` whose own bits a sampler reads."""
    return sorted(path[0] for path in paths(method) if len(path) == 1)
