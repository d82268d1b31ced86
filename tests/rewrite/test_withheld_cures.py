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


NOISY = """import jax

def noisy(key, x):
    y = x + jax.random.normal(key, x.shape)
    return y, key
"""


@pytest.mark.parametrize(
    ("caller", "is_cured"),
    [
        ("", False),
        ("def loss(key, x, net):\n    y, used = noisy(key, x)\n    return net(y) - jax.random.normal(used)", False),
        ("def run(key, x):\n    y, key = noisy(key, x)\n    return y, jax.random.normal(key)", True),
        ("def run(key, x):\n    y, new_key = noisy(key, x)\n    return y, jax.random.normal(new_key)", True),
    ],
)
def test_a_key_that_may_be_returned_for_a_replay_stays(caller, is_cured, write, cli):
    write("a.py", f"{NOISY}\n{caller}\n")
    assert {fixed for _, fixed in cures(cli)} == {is_cured}


@pytest.mark.parametrize(("later", "is_cured"), [("normal(self.key, x.shape)", False), ("split(self.key)", True)])
def test_a_key_that_may_be_stored_for_a_replay_stays(later, is_cured, write, cli):
    forward = "    def forward(self, key, x):\n        self.key = key\n        return x + jax.random.normal(key)\n"
    write("a.py", f"import jax\n\nclass A:\n{forward}    def back(self, x):\n        return jax.random.{later}\n")
    assert cures(cli)[0] == ("KEY108", is_cured)


@pytest.mark.parametrize(("key", "count"), [("None", 0), ("jax.random.key(0)", -1)])
def test_a_cured_loop_still_runs_no_times(key, count, write, cli):
    path = write("a.py", "import jax\n\ndef draws(key, n):\n    return [jax.random.normal(key) for _ in range(n)]\n")
    assert cli("--fix", "--unsafe-fixes").status == 0
    exec(f"{path.read_text()}assert draws({key}, {count}) == []", {})


@pytest.mark.parametrize(("declared", "is_cured"), [("key", False), ("key: jax.Array", True)])
def test_no_split_is_put_above_a_loop_that_alone_needs_the_key(declared, is_cured, write, cli):
    body = "    xs = [jax.random.normal(key) for _ in range(n)]\n    return xs, jax.random.uniform(key) if n else 0\n"
    write("a.py", f"import jax\n\ndef draws({declared}, n):\n{body}")
    assert any(fixed for _, fixed in cures(cli)) == is_cured


@pytest.mark.parametrize(
    ("draw", "is_cured"), [("x[jax.random.randint(key, (), 0, 8)]", False), ("x + jax.random.normal(key)", True)]
)
def test_lanes_that_only_pick_keep_their_places(draw, is_cured, write, cli):
    write("a.py", f"import jax\n\ndef run(key, xs: jax.Array):\n    return jax.vmap(lambda x: {draw})(xs)\n")
    assert cures(cli) == [("KEY105", is_cured)]


@pytest.mark.parametrize(("end", "is_cured"), [("8", False), ("5", True)])
def test_two_indices_are_aligned_only_in_one_range(end, is_cured, write, cli):
    picks = f"x[jax.random.randint(key, (), 0, 8)], y[jax.random.randint(key, (), 0, {end})]"
    write("a.py", f"import jax\n\ndef run(key, x, y):\n    return {picks}\n")
    assert cures(cli) == [("KEY101", is_cured)]


@pytest.mark.parametrize(("inner", "is_cured"), [("for _ in range(9):", False), ("if True:", True)])
def test_whole_runs_keep_their_common_start(inner, is_cured, write, cli):
    steps = f"        {inner}\n            rng, step = jax.random.split(rng)\n            env.step(step)\n"
    start = "    for _ in range(3):\n        rng, _ = jax.random.split(key)\n"
    write("a.py", f"import jax\n\ndef run(key, env):\n{start}{steps}")
    assert cures(cli) == [("KEY102", is_cured)]


def test_a_key_that_a_loop_seeds_again_is_not_split(write, cli):
    body = "    for _ in range(3):\n        key = jax.random.key(seed)\n        x += jax.random.normal(key)\n"
    write("a.py", f"import jax\n\ndef run(seed, x):\n{body}    return x\n")
    assert cures(cli) == [("KEY103", False)]


@pytest.mark.parametrize(("stored", "is_cured"), [("given", False), ("jax.random.key(given)", True)])
def test_a_stored_key_is_split_above_a_loop_only_if_it_was_made_in_sight(stored, is_cured, write, cli):
    method = "    def draws(self, n):\n        return [jax.random.normal(self.key) for _ in range(n)]\n"
    write("a.py", f"import jax\n\nclass A:\n    def __init__(self, given):\n        self.key = {stored}\n{method}")
    assert cures(cli) == [("KEY103", is_cured)]


@pytest.mark.parametrize(("read", "is_cured"), [("key", False), ("other", True)])
def test_a_resumed_chain_keeps_advancing_for_a_closure(read, is_cured, write, cli):
    closure = f"    def evaluate(): return jax.random.normal(jax.random.fold_in({read}, 99))\n"
    loop = "    for step in range(restore_checkpoint()['step'], n):\n        key, sub = jax.random.split(key)\n"
    step = f"        print(jax.random.normal(sub), {'None' if is_cured else 'evaluate()'})\n"
    write("a.py", f"import jax\n\ndef train(n, other):\n    key = jax.random.key(0)\n{closure}{loop}{step}")
    assert cures(cli) == [("KEY305", is_cured)]
