"""On generated programs, the analysis reports reuse exactly where running them uses one key up twice.

The subset in which keylint claims to be exact:

- `split` into two or three, unpacked or indexed by a literal; `fold_in` of a small literal or the loop's counter;
  `normal` and `uniform`;
- aliases, parallel assignment, and tuples and dicts that are built from keys and read by a literal;
- `if`, `else` and `if not` on boolean parameters, nested, with early returns;
- one `for` over `range(steps)`, where `steps` is a parameter;
- calls of a function in the same file that takes a key and flags, and returns a key.

Each function runs on the reference PRNG for every value of its flags and for up to three passes of the loop. A draw or
a split uses a key up, and so does whoever receives the key that the outermost call returns. A function has a fault if
equal bits are used up twice in one run.
"""

import functools
import inspect
import itertools
import traceback
from collections import defaultdict

import pytest

import keylint
from keylint_runtime import prng

from .program_generator import SPELLINGS, generate, render

SEEDS = range(300)
FILENAME = "generated.py"

split, fold_in = functools.cache(prng.split), functools.cache(prng.fold_in)


class Uses:
    """The `jax.random` of a generated program, which notes the rows at which each key is used up."""

    def __init__(self):
        self.rows = defaultdict(list)

    def use(self, key):
        stack = itertools.takewhile(is_generated, traceback.walk_stack(inspect.currentframe().f_back.f_back))
        self.rows[key.single()].append({row for _, row in stack})

    def split(self, key, count=2):
        self.use(key)
        return split(key, count)

    def fold_in(self, key, data):
        return fold_in(key, data)

    def normal(self, key):
        self.use(key)
        return 0.0

    uniform = normal


def is_generated(frame_and_row):
    return frame_and_row[0].f_code.co_filename == FILENAME


@functools.cache
def collisions(seed):
    """Each collision on any path, as the rows of its uses and of the calls that led to them."""
    source = render(generate(seed), "from jax import random")
    namespace = {}
    exec(compile("\n" + source.partition("\n")[2], FILENAME, "exec"), namespace)
    flags = list(itertools.product([False, True], repeat=2))
    runs = [("callee", pair) for pair in flags] + [("program", (*pair, steps)) for pair in flags for steps in range(4)]
    found = []
    for function, arguments in runs:
        uses = namespace["random"] = Uses()
        result = namespace[function](prng.key(0), *arguments)
        if function == "callee":
            uses.normal(result[1])
        found += [set().union(*rows) for rows in uses.rows.values() if len(rows) > 1]
    return found


def reuse(source):
    findings = keylint.check_source(source, filename=FILENAME)
    assert all(finding.code.startswith("KEY1") for finding in findings), source
    return [(finding.location.row, finding.code) for finding in findings]


def test_the_programs_are_a_fair_mix():
    faulty = sum(bool(collisions(seed)) for seed in SEEDS)
    assert 0.3 < faulty / len(SEEDS) < 0.7


@pytest.mark.parametrize("seed", SEEDS)
def test_reuse_is_reported_exactly_where_keys_collide(seed):
    source = render(generate(seed))
    findings = reuse(source)
    assert bool(findings) == bool(collisions(seed)), source
    # KEY108 sits on a return, which is not the row of a use.
    assert {row for row, code in findings if code != "KEY108"} <= set().union(*collisions(seed)), source


@pytest.mark.parametrize("seed", SEEDS[:40])
def test_names_and_import_spelling_change_no_finding(seed):
    template = generate(seed)
    expected = reuse(render(template))
    for header, stem in zip(SPELLINGS, ["v", "rng_", "weights", "seed", "_"], strict=True):
        source = render(template, header, stem)
        assert reuse(source) == expected, source
