"""The table of the bits that each sampler reads is true of the installed JAX."""

import inspect
import re
from functools import partial, reduce

import jax
import numpy as np
from jax import random
from jax._src.random import prng

from keylint.knowledge import samplers
from keylint_runtime import prng as reference

# `choice` draws as one of the others, by its arguments.
LEFT_OUT = {"split", "fold_in", "clone", "choice"}
SAMPLERS = [
    name
    for name, function in vars(random).items()
    if inspect.isfunction(function) and list(inspect.signature(function).parameters)[:1] == ["key"]
    if name not in LEFT_OUT
]
ARGUMENTS = {
    "ball": (1,),
    "categorical": (np.ones(2),),
    "dirichlet": (np.ones(1),),
    "multinomial": (2, np.ones(2) / 2),
    "multivariate_normal": (np.ones(1), np.eye(1)),
    "orthogonal": (1,),
    "permutation": (3,),
    "randint": ((), 0, 2),
}


def draw(name, key):
    sampler = getattr(random, name)
    required = [p for p in inspect.signature(sampler).parameters.values() if p.default is p.empty][1:]
    return sampler(key, *ARGUMENTS.get(name, [np.float32(0.5)] * len(required)))


def test_the_table_has_the_samplers_that_split():
    traced = {name: str(jax.make_jaxpr(partial(draw, name))(random.key(0))) for name in SAMPLERS}
    splitting = {name for name, text in traced.items() if re.search("random_(split|gamma|poisson)", text)}
    assert splitting == set(samplers.SPLITTING)


def test_each_reads_the_bits_of_the_listed_subkeys(monkeypatch, subtests):
    read, random_bits = set(), prng.random_bits

    def spy(key, *arguments, **options):
        read.add(tuple(random.key_data(key).tolist()))
        return random_bits(key, *arguments, **options)

    monkeypatch.setattr(prng, "random_bits", spy)
    for name, paths in samplers.SPLITTING.items():
        with subtests.test(name), jax.disable_jit():
            read.clear()
            draw(name, random.key(0))
            if jax.__version_info__ >= (0, 12):  # There `gamma` and `poisson` are compiled, unseen by the spy.
                paths = {path for path in paths if len(path) == 1 and name != "poisson"}
            listed = (reduce(reference.fold_in, path, reference.key(0)) for path in paths)
            assert {tuple(reference.key_data(key).tolist()) for key in listed} <= read
