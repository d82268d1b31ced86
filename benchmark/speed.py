"""Time keylint on the corpus, and on one file as an editor would run it."""

import sys
import tempfile
from pathlib import Path

from timing import best_costs

STEP = """\
    key, noise_key = jax.random.split(key)
    noise = jax.random.normal(noise_key, x.shape)
    if options[{n}]:
        x = x + noise
    x = jax.nn.relu(x)
"""
# One fault in each function makes the run pay for positions and reporting too.
FAULT = """\
    return x + jax.random.normal(key) * jax.random.uniform(key)
"""


def module(functions, steps):
    """Source with `functions` functions, each of 5 * `steps` + 5 lines."""
    body = "".join(STEP.format(n=n) for n in range(steps)) + FAULT
    return "import jax\n" + "".join(f"\n\n@jax.jit\ndef layer_{n}(key, x, options):\n{body}" for n in range(functions))


def check(executable, path):
    return [executable, "--isolated", "--output-format", "concise", path]


def beside_peers(executable, corpus, repeats):
    pyflakes = [sys.executable, "-c", "from pyflakes.api import main; main()", "."]
    ours, theirs = best_costs([check(executable, "."), pyflakes], corpus, repeats)
    print(f"corpus, wall: {ours.wall:.2f} s, {ours.wall / theirs.wall:.2f} x pyflakes ({theirs.wall:.2f} s)")
    print(f"corpus, CPU: {ours.cpu:.2f} s, {ours.cpu / theirs.cpu:.2f} x pyflakes ({theirs.cpu:.2f} s)")
    print(f"corpus, peak memory of any process: {ours.megabytes:.0f} MB")
    with tempfile.TemporaryDirectory() as cache:
        [cached] = best_costs([[*check(executable, "."), "--cache-dir", cache]], corpus, repeats + 1)
    print(f"corpus, cached, wall: {cached.wall:.2f} s, {cached.wall / theirs.wall:.2f} x pyflakes")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model.py").write_text(module(functions=20, steps=4))
        commands = [check(executable, "model.py"), [sys.executable, "-c", "import libcst"]]
        ours, theirs = best_costs(commands, folder, repeats)
    print(f"one 500-line file: {ours.wall:.2f} s, {ours.wall / theirs.wall:.2f} x import libcst ({theirs.wall:.2f} s)")
