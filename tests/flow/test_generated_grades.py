"""On generated programs, there is an error exactly where two draws that are used get equal bits.

The programs are those of `test_generated_programs.py`, with samplers that split their key and values that are dropped.
Every loop runs, as keylint takes it to. `randint` reads the low bits, and so repeats only itself.
"""

import functools
import itertools
from dataclasses import dataclass
from types import SimpleNamespace

import pytest

import keylint
from keylint_runtime import prng

from .program_generator import HarmlessWriter, generate, render

SEEDS = range(380)

split = functools.cache(prng.split)


@dataclass(frozen=True)
class Total:
    """A sum of draws, as the keys whose bits went into it."""

    keys: tuple

    def __add__(self, other):
        return Total(self.keys + getattr(other, "keys", ()))

    __radd__ = __add__


def draw(*keys):
    return Total(tuple(key.single() for key in keys))


RANDOM = SimpleNamespace(
    split=split,
    fold_in=functools.cache(prng.fold_in),
    normal=draw,
    uniform=draw,
    randint=lambda key, *_: Total((("remainder", key.single()),)),
    permutation=lambda key, _: [draw(split(key, 2)[1])],
)


@functools.cache
def repeats(seed):
    namespace = {"random": RANDOM}
    exec(render(generate(seed, HarmlessWriter), "from jax import random").partition("\n")[2], namespace)
    for flags in itertools.product([False, True], repeat=2):
        totals = [namespace["program"](prng.key(0), *flags, steps) for steps in (1, 2, 3)]
        for total in (namespace["callee"](prng.key(0), *flags)[0], *totals):
            if len(set(keys := getattr(total, "keys", ()))) < len(keys):
                return True
    return False


@functools.cache
def severities(seed):
    return {finding.severity for finding in keylint.check_source(render(generate(seed, HarmlessWriter)))}


@pytest.mark.parametrize("seed", SEEDS)
def test_an_error_means_that_used_draws_repeat(seed):
    assert ("error" in severities(seed)) == repeats(seed), render(generate(seed, HarmlessWriter))


def test_the_programs_are_a_fair_mix():
    assert sum(map(repeats, SEEDS)) > 30
    assert sum(severities(seed) == {"warning"} for seed in SEEDS) > 30
