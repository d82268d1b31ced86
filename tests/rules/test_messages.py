"""A message calls the key what the code at its place calls it."""

AGENT = """\
import jax


def epoch(root):
    seed = jax.random.split(root, 4).reshape((4, -1))[0]
    return seed, jax.random.normal(seed)
"""
TRAIN = """\
import jax
from agent import epoch


def train(key):
    return jax.lax.scan(lambda carry, _: epoch(carry), key, length=3)
"""


def test_a_key_that_a_callee_reshapes_keeps_the_callers_name(cli, write):
    write("agent.py", AGENT)
    write("train.py", TRAIN)
    [finding] = cli("--output-format=json", "train.py").json
    assert finding["message"].startswith("`carry` is drawn from by `epoch`")
