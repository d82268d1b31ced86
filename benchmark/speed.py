"""Time keylint on the corpus, and on one file as an editor would run it."""

import random
import re
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from timing import best_costs, cost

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
RETURN = re.compile(rb"^( +)return ", re.MULTILINE)
EDITS = {
    "after adding a function": lambda code: code + b"\n\ndef newly_added(value):\n    return value + 1\n",
    "after changing one": lambda code: RETURN.sub(rb"\1print('done')\n\g<0>", code, count=1),
}


def splits(package):
    return sum(path.read_bytes().count(b"random.split") for path in package.rglob("*.py"))


def module(functions, steps):
    """Source with `functions` functions, each of 5 * `steps` + 5 lines."""
    body = "".join(STEP.format(n=n) for n in range(steps)) + FAULT
    return "import jax\n" + "".join(f"\n\n@jax.jit\ndef layer_{n}(key, x, options):\n{body}" for n in range(functions))


def check(executable, path):
    return [executable, "--isolated", path]


def after_an_edit(executable, package, edits=7):
    """For each kind of edit, the median wall time of the next run as a share of a cold one. It works on a copy."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(shutil.copytree(package, Path(folder, package.name)))
        (copy / "pyproject.toml").touch()
        command = [*check(executable, "."), "--cache-dir", str(Path(folder, "cache"))]
        cold, shares = cost(command, copy).wall, {}
        files = sorted(path for path in copy.rglob("*.py") if RETURN.search(path.read_bytes()))
        for name, edit in EDITS.items():
            times = []
            for path in random.Random(0).sample(files, min(edits, len(files))):
                path.write_bytes(edit(path.read_bytes()))
                times.append(cost(command, copy).wall)
            shares[name] = statistics.median(times) / cold
    return shares


def beside_peers(executable, corpus, repeats):
    pyflakes = [sys.executable, "-c", "from pyflakes.api import main; main()", "."]
    ours, theirs = best_costs([check(executable, "."), pyflakes], corpus, repeats)
    print(f"corpus, wall: {ours.wall:.2f} s, {ours.wall / theirs.wall:.2f} x pyflakes ({theirs.wall:.2f} s)")
    print(f"corpus, CPU: {ours.cpu:.2f} s, {ours.cpu / theirs.cpu:.2f} x pyflakes ({theirs.cpu:.2f} s)")
    print(f"corpus, peak memory of any process: {ours.megabytes:.0f} MB")
    with tempfile.TemporaryDirectory() as cache:
        [cached] = best_costs([[*check(executable, "."), "--cache-dir", cache]], corpus, repeats + 1)
    print(f"corpus, cached, wall: {cached.wall:.2f} s, {cached.wall / theirs.wall:.2f} x pyflakes")
    packages = (path for path in Path(corpus).iterdir() if path.is_dir())
    for package in sorted(packages, key=splits)[-3:]:
        shares = ", ".join(f"{share:.2f} {name}" for name, share in after_an_edit(executable, package).items())
        print(f"{package.name}, as a share of a cold run: {shares}")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model.py").write_text(module(functions=20, steps=4))
        commands = [check(executable, "model.py"), [sys.executable, "-c", "import libcst"]]
        ours, theirs = best_costs(commands, folder, repeats)
    print(f"one 500-line file: {ours.wall:.2f} s, {ours.wall / theirs.wall:.2f} x import libcst ({theirs.wall:.2f} s)")
