"""Time keylint on generated inputs that grow tenfold."""

import sys
import tempfile
from pathlib import Path

from linting import lint
from speed import FAULT, check, module
from timing import best_costs

AGENT = """

class Agent{suffix}:
    def __init__(self, seed):
        self.key = jax.random.PRNGKey(seed)

    def act(self, x):
        self.key, noise_key = jax.random.split(self.key)
        return x + jax.random.normal(noise_key, x.shape)


def explore{suffix}(key, x):
"""


def agents(suffixes):
    """Classes that keep a raw key under one attribute name, so migration must ask who else reads it."""
    return "import jax\n" + "".join(AGENT.format(suffix=suffix) + FAULT for suffix in suffixes)


def star_imports(count):
    """A package whose modules star-import it and their neighbour, and call a function from far away."""

    def member(number):
        imports = f"from .model_{(number + 1) % count} import *\n"
        step = f"def step_{number}(key):\n    return jax.random.normal(key)\n"
        following = f"step_{(number + count // 2) % count}"
        body = f"    key, noise_key = jax.random.split(key)\n    x = x + {following}(noise_key) * len(x)\n{FAULT}"
        return f"import jax\nfrom . import *\n{imports}\n\n{step}\n\ndef layer_{number}(key, x):\n{body}"

    everything = "".join(f"from .model_{number} import *\n" for number in range(count))
    return {"__init__.py": everything} | files(map(member, range(count)))


def script(findings):
    """Top-level code, all of which runs before its last finding can be judged."""
    draws = "a = jax.random.normal(key) * jax.random.uniform(key)\n"
    return "import jax\n" + "".join(f"key = jax.random.key({seed})\n{draws}" for seed in range(findings))


def files(sources):
    return {f"model_{number}.py": source for number, source in enumerate(sources)}


# A title, the flags, and the project for a size of 1 or 10.
SHAPES = [
    ("files (20, then 200)", [], lambda size: files([module(functions=20, steps=4)] * 20 * size)),
    ("one file (2,000 lines, then 20,000)", [], lambda size: files([module(functions=80 * size, steps=4)])),
    ("one function (500 lines, then 5,000)", [], lambda size: files([module(functions=1, steps=100 * size)])),
    ("files with a class that keeps a raw key (20, then 200)", [], lambda size: files([agents([""])] * 20 * size)),
    ("one file of such classes (30, then 300)", [], lambda size: files([agents(range(30 * size))])),
    ("modules that star-import each other (20, then 200)", [], lambda size: star_imports(20 * size)),
    ("--confirm on one script (100 findings, then 1,000)", ["--confirm"], lambda size: files([script(100 * size)])),
]


def scaling(executable, repeats, wanted):
    for title, flags, project in SHAPES:
        if wanted not in title:
            continue
        with tempfile.TemporaryDirectory() as folder:
            for size in (1, 10):
                write_project(Path(folder, f"times_{size}"), project(size))
            check_findings(title, lint(executable, folder, *flags, "times_10"), project(10))
            commands = [[*check(executable, f"times_{size}"), *flags] for size in (1, 10)]
            small, large = best_costs(commands, folder, repeats)
        times = f"{small.wall:.2f} s, then {large.wall:.2f} s, {large.wall / small.wall:.1f} x"
        print(f"{title}: {times} (CPU {large.cpu / small.cpu:.1f} x), {large.megabytes:.0f} MB")


def check_findings(title, findings, project):
    """A run that gave up early would look like good scaling."""
    faults = "".join(project.values()).count("jax.random.uniform(key)")
    found = [finding for finding in findings if finding["code"] != "KEY401"]
    if [finding["code"] for finding in found] != ["KEY101"] * faults:
        sys.exit(f"{title}: expected {faults} of KEY101, got {len(found)} of {sorted({f['code'] for f in found})}")
    if verdicts := {f["confirmation"]["verdict"] for f in found if f["confirmation"]} - {"confirmed"}:
        sys.exit(f"{title}: expected every finding to be confirmed, got {sorted(verdicts)}")


def write_project(folder, project):
    folder.mkdir()
    for name, source in project.items():
        (folder / name).write_text(source)
