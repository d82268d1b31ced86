"""A finding is graded by what comes of the repeat, and the worst fact about a fault sets the grade."""

import json
import textwrap

import pytest

import keylint

HEAD = """\
import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import random

def noisy(x, key):
    return x + random.normal(key, x.shape)

"""


def grades(text):
    return [(found.code, found.severity) for found in keylint.check_source(HEAD + textwrap.dedent(text))]


@pytest.mark.parametrize(
    ("body", "code", "severity"),
    [
        ("return noisy(x, key) + noisy(y, key)", "KEY101", "error"),
        ("return noisy(x, key), noisy(y, key)", "KEY101", "error"),
        ("print(random.normal(key), random.uniform(key))", "KEY101", "error"),
        ("return jnp.square(random.normal(key)).mean(), random.uniform(key)", "KEY101", "error"),
        ("return jax.lax.scan(lambda c, _: (c, random.normal(key)), 0, x)[1]", "KEY104", "error"),
        ("return [y.sample(seed=key) for _ in x], random.fold_in(key, 0)", "KEY103", "error"),
        ("return [random.normal(random.key(0)) for _ in x]", "KEY203", "error"),
        ("key = random.key(0); return noisy(x, key)", "KEY203", "error"),
        ("return [t * random.normal(random.key(0)) for t in x]", "KEY203", "warning"),
        ("for t in x: y = y + t * random.normal(random.key(0))\n    return y", "KEY203", "error"),
        ("return random.normal(random.key(x)), random.normal(random.key(x))", "KEY107", "warning"),
        ("return random.normal(random.key(x)) + random.normal(random.key(x))", "KEY107", "error"),
        ("return random.key(x) + 1", "KEY402", "error"),
        ("return random.normal(key + 1)", "KEY402", "warning"),
        ("return random.key(x + 1)", "KEY301", "warning"),
        ("return random.key(x + 1000)", "KEY301", "note"),
        ("print(noisy(x, key)); print(noisy(y, key))", "KEY101", "warning"),
        ("x.send(noisy(x, key)); y.send(noisy(y, key))", "KEY101", "warning"),
        ("return [y.step(key) for _ in x], random.fold_in(key, 0)", "KEY103", "warning"),
        ("return jax.jit(lambda x: noisy(x, random.key(0)))", "KEY203", "warning"),
    ],
)
def test_a_grade_follows_the_consequence(body, code, severity):
    assert grades(f"def run(key, x, y):\n    {body}\n") == [(code, severity)]


def test_twin_critics_are_an_error():
    text = """
    def value(key, x):
        critic = nn.Dense(1)
        first, second = critic.init(key, x), critic.init(key, x)
        return jnp.minimum(critic.apply(first, x), critic.apply(second, x))

    value(random.key(0), jnp.ones(3))
    """
    assert grades(text) == [("KEY101", "error")]


def test_a_constant_key_is_an_error_in_a_step_that_trains():
    text = """
    @jax.jit
    def step(w):
        return w - jax.grad(lambda w: noisy(w, random.key(0)).sum())(w)
    """
    assert grades(text) == [("KEY203", "error")]


def test_an_unused_split_does_not_hide_that_a_loop_repeats():
    text = """
    def run(key, xs):
        random.split(key)
        return [noisy(x, key) for x in xs]
    """
    assert [severity for _, severity in grades(text)] == ["error"]


@pytest.mark.parametrize(
    ("returned", "loop"),
    [
        ("state._replace(w=w)", "for x in xs: state = step(state, x)"),
        ("{**state, 'w': w}, None", "return jax.lax.scan(step, state, xs)"),
    ],
)
def test_the_return_that_forgets_to_count_is_marked(returned, loop):
    count, weight = ("state.step", "state.w") if "replace" in returned else ("state['step']", "state['w']")
    text = f"""
    def fit(key, state, xs):
        def step(state, x):
            w = noisy({weight}, random.fold_in(key, {count}))
            return {returned}
        {loop}
    """
    source = HEAD + textwrap.dedent(text)
    [found] = keylint.check_source(source)
    marked = [source.splitlines()[place.location.row - 1].strip() for place in found.related]
    assert f"return {returned}" in marked
    assert f"add one to `{count}`" in found.help


@pytest.mark.parametrize(("last", "severity"), [("print(b)", "note"), ("print(a + b)", "error")])
def test_cells_whose_results_never_meet_give_a_note(tmp_path, last, severity):
    sources = [HEAD + "key = random.key(0)", "a = random.normal(key)\nprint(a)", f"b = random.uniform(key)\n{last}"]
    cells = [{"cell_type": "code", "source": source, "metadata": {}, "outputs": []} for source in sources]
    path = tmp_path / "demonstration.ipynb"
    path.write_text(json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 5}))
    assert [(found.code, found.severity) for found in keylint.check_paths([path])] == [("KEY101", severity)]


def test_equal_folds_of_a_helper_keep_their_code_and_mark_the_second_call():
    """A stored baseline or `# noqa` names the code."""
    text = """
    def named(key, name):
        return random.fold_in(key, name)

    def run(key):
        a = named(key, 1)
        b = named(key, 1)
        return random.normal(a), random.normal(b)
    """
    source = HEAD + textwrap.dedent(text)
    [found] = keylint.check_source(source)
    assert found.code == "KEY101"
    assert "b = named(key, 1)" in [source.splitlines()[place.location.row - 1].strip() for place in found.related]


@pytest.mark.parametrize(("root", "count"), [(".", 0), ("tests", 1)])
def test_only_a_projects_own_folder_of_tests_holds_test_code(tmp_path, root, count):
    (path := tmp_path / "tests" / "cases" / "filler.py").parent.mkdir(parents=True)
    (tmp_path / root / "pyproject.toml").touch()
    path.write_text(HEAD + "def batch(key):\n    return random.normal(key), random.uniform(key)\n")
    assert len(keylint.check_paths([path])) == count
