"""Time keylint on the corpus, on one file as an editor would run it, and on inputs that grow tenfold."""

import sys
import tempfile
from pathlib import Path

from linting import lint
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
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model.py").write_text(module(functions=20, steps=4))
        commands = [check(executable, "model.py"), [sys.executable, "-c", "import libcst"]]
        ours, theirs = best_costs(commands, folder, repeats)
    print(f"one 500-line file: {ours.wall:.2f} s, {ours.wall / theirs.wall:.2f} x import libcst ({theirs.wall:.2f} s)")


def scaling(executable, repeats):
    shapes = {
        "files (20, then 200)": lambda size: [module(functions=20, steps=4)] * 20 * size,
        "one file (2,000 lines, then 20,000)": lambda size: [module(functions=80 * size, steps=4)],
        "one function (500 lines, then 5,000)": lambda size: [module(functions=1, steps=100 * size)],
    }
    for title, sources in shapes.items():
        with tempfile.TemporaryDirectory() as folder:
            for size in (1, 10):
                write_project(Path(folder, str(size)), sources(size))
            # A run that gave up early would look like good scaling.
            found = [finding["code"] for finding in lint(executable, folder, "10")]
            if found != ["KEY101"] * "".join(sources(10)).count(FAULT):
                sys.exit(f"{title}: expected one KEY101 a function, got {len(found)} of {sorted(set(found))}")
            small, large = best_costs([check(executable, "1"), check(executable, "10")], folder, repeats)
        print(f"{title}: {small.wall:.2f} s, then {large.wall:.2f} s, {large.wall / small.wall:.1f} x")


def write_project(folder, sources):
    folder.mkdir()
    for number, source in enumerate(sources):
        (folder / f"model_{number}.py").write_text(source)
