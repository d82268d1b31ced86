"""Sharing that names, cells or a warm-up show to be meant, each beside the nearest bug.

The programs in fixtures/ cannot hold these, since their findings must survive the renaming of every variable.
"""

import textwrap

import jax
import numpy as np
import pytest

import keylint

HEAD = """\
import jax
from jax import random

def rollout(params, key, start):
    step = lambda x, k: (x + params * random.normal(k), None)
    return jax.lax.scan(step, start, random.split(key, 9))[0]

def perturbed(params, key, scale):
    return params + scale * random.normal(key, params.shape)

def evaluate(state, key):
    return state * random.normal(key)

def init(key):
    return random.normal(key, (3,))

"""

CASES = {
    "antithetic runs": (
        """
        def run(seed, env, up_theta, down_theta, up, down, data):
            key = random.key(seed)
            return env.step(key, up_theta, up, data), env.step(key, down_theta, down, data)
        """,
        ("up_theta, up, data), env.step(key, down_theta,", "up, data), env.step(key,"),
        ("KEY101", "warning"),
    ),
    "runs of two candidates": (
        "def run(key, params, other_params, x): return rollout(params, key, x), rollout(other_params, key, x)",
        ("rollout", "perturbed"),
        ("KEY101", "error"),
    ),
    "a difference beside a mean": (
        """
        def run(key, a, b):
            up, down = evaluate(a, key), evaluate(b, key)
            return up + down, up - down
        """,
        (", up - down", ""),
        ("KEY101", "error"),
    ),
    "a population": (
        "def run(key, params, x): return jax.vmap(rollout, (0, None, None))(params, key, x)",
        ("(0, None, None)", "(None, None, 0)"),
        ("KEY105", "warning"),
    ),
    "a warm-up on a smaller input": (
        """
        def run(key, params, small, large):
            _ = rollout(params, key, small)
            return rollout(params, key, large)
        """,
        ("_ = rollout(params, key, small)", "large += rollout(params, key, small)"),
        ("KEY102", "error"),
    ),
    "a periodic evaluation": (
        """
        def run(key, state, trainer):
            for step in range(100):
                state = trainer.update(state)
                if step % 10 == 0:
                    trainer.record(evaluate(state, key))
            return state
        """,
        ("trainer.record(evaluate(state, key))", "state = evaluate(state, key)"),
        ("KEY103", "error"),
    ),
    "a model that is built on the first batch": (
        """
        def run(seed, net, batches, state=None):
            key = random.key(seed)
            for batch in batches:
                if state is None:
                    state = net.init(key, batch)
                state = net.update(state, batch)
        """,
        ("state is None", "batch.is_new"),
        ("KEY103", "warning"),
    ),
    "a constant start beside a seed that varies": (
        """
        def run(fit):
            for trial in range(5):
                fit(init(random.key(0)), random.normal(random.key(trial + 1)))
        """,
        ("init(", "random.uniform("),
        ("KEY203", "error"),
    ),
    "a warm-up": (
        """
        def run(key, x):
            sample = jax.jit(lambda x: x + random.normal(key))
            sample(x).block_until_ready()
            return sample(x)
        """,
        ("sample(x).block_until_ready()", "x = sample(x)"),
        ("KEY201", "error"),
    ),
    "a value that is made once": (
        """
        class Shuffled:
            def __init__(self, key):
                self.key, self.order = key, None
            def item(self, index, library):
                if self.order is None:
                    self.order = library.Order(int(random.bits(self.key)))
                return self.order(index)
        """,
        ("if self.order is None", "for _ in [index]"),
        ("KEY109", "warning"),
    ),
    "the seed of a whole run": (
        """
        class Runner:
            def __init__(self, key):
                self.key = key
            def run(self, net):
                key, first = random.split(self.key)
                state = net.init(first)
                for _ in range(100):
                    key, subkey = random.split(key)
                    state = evaluate(state, subkey)
                return state
        """,
        ("net.init(first)", "random.normal(first)"),
        ("KEY109", "warning"),
    ),
}


def grades(text):
    return [(found.code, found.severity) for found in keylint.check_source(HEAD + textwrap.dedent(text))]


@pytest.mark.parametrize(("text", "slip", "grade"), CASES.values(), ids=CASES)
def test_it_passes_and_its_twin_fails(text, slip, grade):
    assert grades(text) == []
    assert grades(text.replace(*slip)) == [grade]


def test_a_seed_that_is_written_again_starts_another_experiment():
    text = """
    key = random.key(0)
    first = [random.normal(random.fold_in(key, i)) for i in range(9)]
    key = random.key(0)
    second = random.normal(random.split(key, 9)[5])
    """
    assert grades(text) == []
    assert [code for code, _ in grades("".join(text.rsplit("key = random.key(0)", 1)))] == ["KEY107"]


def test_a_subkey_that_is_never_read_shows_a_slip():
    text = "def run(key):\n    one, other = random.split(key)\n    print(evaluate(1, one))\n    print(evaluate(2, one))"
    assert grades(text) == [("KEY101", "warning")]
    assert grades(text.replace("one, other", "one, _")) == []


@pytest.mark.parametrize(
    ("marker", "severity"), [("# %%", "note"), ("# + id='a'", "note"), ("# In[2]:", "note"), ("# +1", "error")]
)
def test_a_script_has_cells_too(marker, severity):
    text = f"key = random.key(0)\nprint(random.normal(key))\n{marker}\nprint(random.uniform(key))"
    assert grades(text) == [("KEY101", severity)]


def test_a_captured_key_is_an_error_once_it_is_seen_to_repeat():
    text = "def make(key):\n    sample = jax.jit(lambda x: x + random.normal(key))\n    return sample"
    assert grades(text) == [("KEY201", "warning")]
    assert grades(text + "(sample(0))") == [("KEY201", "error")]


@pytest.mark.parametrize(
    ("other", "is_dependent"),
    [
        ("random.choice(key, 6)", True),
        ("random.permutation(key, 6)[0]", False),
        ("random.choice(key, 6, replace=False)", False),
        ("(6 * random.uniform(random.split(key)[1])).astype(int)", False),
        ("random.randint(key, (), 0, 1)", False),
    ],
)
def test_randint_is_an_error_only_beside_a_draw_that_it_depends_on(other, is_dependent):
    text, scope = f"def run(key):\n    return random.randint(key, (), 0, 6), {other}", {"random": jax.random}
    exec(text, scope)
    counts = np.zeros((6, 6))
    np.add.at(counts, jax.jit(jax.vmap(scope["run"]))(jax.random.split(jax.random.key(0), 20_000)), 1)
    independent = np.outer(counts.sum(1), counts.sum(0)) / counts.sum()
    assert (np.abs(counts - independent).sum() > 0.1 * counts.sum()) == is_dependent
    assert [severity for _, severity in grades(text)] == ["error" if is_dependent else "warning"]


def test_a_dropout_key_that_changes_is_not_said_to_be_shared_by_every_iteration():
    text = """
    def run(key, net, batches):
        for batch in batches:
            key, _ = random.split(key)
            print(net.apply(batch, rngs={"dropout": key}))
    """
    [found] = keylint.check_source(HEAD + textwrap.dedent(text))
    assert found.message.endswith("is shared by dropout and other randomness")
