"""One row teaches a transform to the linter, the migration and the runtime."""

import json
import os
import subprocess
import sys

# The command and the runtime's worker both import this first.
SITECUSTOMIZE = """
from keylint.knowledge import jax
from keylint.knowledge.entry import Effect, Entry
jax.TABLE["lanes.batched"] = Entry(Effect.VMAP, "body: function, _, axes: in_axes")
"""
PROGRAM = """\
import jax
import lanes

def noise(key, x):
    return x + jax.random.normal(key)

def shared(xs):
    return lanes.batched(noise, "cpu", (None, 0))(jax.random.PRNGKey(0), xs)

def split(xs):
    return lanes.batched(noise, None, axes=(0, 0))(jax.random.split(jax.random.PRNGKey(1), 4), xs)

def by_words(xs):
    return lanes.batched(lambda words: 0, 0, 1)(jax.random.split(jax.random.PRNGKey(2), 4))
"""


def test_a_transform_whose_axes_are_its_third_argument(project, tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    (site / "sitecustomize.py").write_text(SITECUSTOMIZE)
    (project / "main.py").write_text(PROGRAM)
    paths = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))

    def keylint(*options):
        command = [sys.executable, "-m", "keylint", "--no-cache", "--output-format", "json", *options]
        return json.loads(subprocess.run(command, env={**os.environ, "PYTHONPATH": paths}, capture_output=True).stdout)

    (finding,) = keylint("--confirm", "--select", "KEY1")
    assert (finding["code"], finding["location"]["row"]) == ("KEY105", 8)
    assert finding["confirmation"]["verdict"] == "confirmed"
    keylint("--fix", "--select", "KEY401")
    assert [f"PRNGKey({seed})" in (project / "main.py").read_text() for seed in range(3)] == [False, False, True]
