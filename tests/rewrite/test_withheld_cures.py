"""Findings that stay without a cure, each beside the nearest one that gets its cure."""

import pytest

DRAWS = "import jax\n\nkey = jax.random.key(0)\na = jax.random.uniform(key)\n", "b = jax.random.uniform(key)\n"
PASSES = """import jax

def loss(model, params, x, y, key: jax.Array):
    a = {}
    b = model.apply(params, {}, rngs={{"dropout": key}})
    return {}
"""
PLAIN = 'model.apply(params, x, rngs={"dropout": key})'


def cures(cli):
    return [(finding["code"], bool(finding["fix"])) for finding in cli("--output-format=json").json]


@pytest.mark.parametrize(("claim", "is_cured"), [("a == b", False), ("abs(a - b) < 1e-6", False), ("a + b < 2", True)])
def test_no_cure_makes_an_assertion_fail(claim, is_cured, write, cli):
    write("a.py", f"{''.join(DRAWS)}assert {claim}\n")
    assert cures(cli) == [("KEY101", is_cured)]


def test_a_caller_s_assertion_that_exposes_the_bug_leaves_the_cure(write, cli):
    body = "    a = jax.random.uniform(key)\n    b = jax.random.uniform(key)\n    return a, b\n"
    write("a.py", f"import jax\n\ndef pair(key):\n{body}\na, b = pair(jax.random.key(0))\nassert a == b\n")
    assert cures(cli) == [("KEY101", True)]


@pytest.mark.parametrize(
    ("first", "given", "result", "is_cured"),
    [
        (f"jax.jvp(lambda x: {PLAIN}, (x,), (y,))[1]", "y", "a * b", False),
        (PLAIN, "y", "(a - b) ** 2", False),
        (PLAIN, "x", "(a - b) ** 2", True),
        (PLAIN, "y", "a + b", True),
    ],
)
def test_a_derivative_or_a_loss_on_two_inputs_keeps_its_one_mask(first, given, result, is_cured, write, cli):
    write("a.py", PASSES.format(first, given, result))
    assert cures(cli) == [("KEY106", is_cured)]


@pytest.mark.parametrize("is_one_cell", [False, True])
def test_a_cure_edits_only_the_cell_of_its_finding(is_one_cell, write, cli, notebook):
    cells = ["".join(DRAWS)] if is_one_cell else DRAWS
    write("a.ipynb", notebook(*cells, "print(a + b)"))
    assert cures(cli) == [("KEY101", is_one_cell)]
