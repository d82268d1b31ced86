"""What an import binds, and which module of the project it leads to."""

import pytest

from keylint.source.file import read_source
from keylint.syntax.module import Module
from keylint.syntax.project import Project

FILES = {
    "pyproject.toml": "",
    "src/model/__init__.py": "from .noise import draw as sample\nfrom .layers import *\n",
    "src/model/noise.py": "def draw(key): ...\n",
    "src/model/layers.py": "def dense(key): ...\n",
    "src/model/deep/__init__.py": "",
    "src/model/deep/user.py": "",
    "scripts/train.py": "",
    "scripts/beside.py": "def step(key): ...\n",
    "scripts/random.py": "def normal(key): ...\n",
    "scripts/ping.py": "from pong import ball\n",
    "scripts/pong.py": "from ping import ball\n",
    "spaces/inner/tool.py": "def use(key): ...\n",
}


@pytest.mark.parametrize(
    ("statement", "bound"),
    [
        ("import jax.random", {"jax": "jax"}),
        ("import jax.random as jr, os", {"jr": "jax.random", "os": "os"}),
        ("from jax import (random as r,  # lax,\n    numpy,\n)", {"r": "jax.random", "numpy": "jax.numpy"}),
        ("from jax.random \\\n    import split", {"split": "jax.random.split"}),
        ("from . import noise", {"noise": ".noise"}),
        ("from ..model.noise import draw", {"draw": "..model.noise.draw"}),
        ("from jax.random import *", {"*": "jax.random.*"}),
        ("import jax; import numpy as np", {"jax": "jax", "np": "numpy"}),
        ("try:\n    from jax import random\nexcept ImportError:\n    pass", {"random": "jax.random"}),
    ],
)
@pytest.mark.parametrize("piecewise", [False, True], ids=["whole", "piecewise"])
def test_an_import_binds_names_to_dotted_targets(statement, bound, piecewise, write):
    module = Module(read_source(write("module.py", statement)), piecewise=piecewise)
    assert {name: alias.target for name in module.binders for alias in module.bindings(name)} == bound


@pytest.mark.parametrize(
    ("importer", "dotted", "expected"),
    [
        ("scripts/train.py", "beside.step", ("scripts/beside.py", "step")),
        ("scripts/train.py", "model.noise", ("src/model/noise.py", "")),
        ("scripts/train.py", "model.sample", ("src/model/noise.py", "draw")),
        ("scripts/train.py", "model.dense", ("src/model/layers.py", "dense")),
        ("scripts/train.py", "spaces.inner.tool.use", ("spaces/inner/tool.py", "use")),
        ("src/model/deep/user.py", "..noise.draw", ("src/model/noise.py", "draw")),
        ("src/model/deep/user.py", "model.noise.draw", ("src/model/noise.py", "draw")),
        ("scripts/train.py", "model.missing", None),
        ("scripts/train.py", "dependency.draw", None),
        ("scripts/train.py", "random.normal", None),
        ("scripts/train.py", "ping.ball", None),
    ],
)
def test_a_dotted_name_leads_to_its_definition(importer, dotted, expected, project, write):
    for name, text in FILES.items():
        write(name, text)
    seen = Project(Module(read_source(project / importer), piecewise=True), shortcuts=True)
    target = seen.resolve(seen.module, dotted)
    assert (target and (target[0].source.path.relative_to(project).as_posix(), target[1])) == expected


def test_an_edited_module_is_read_again(found, write):
    write("train.py", "import jax\nfrom noise import add\ndef f(key):\n    add(key)\n    jax.random.normal(key)\n")
    write("noise.py", "import jax\ndef add(key):\n    return jax.random.uniform(key)\n")
    assert found("train.py") == ["train.py:5 KEY101"]
    write("noise.py", "def add(key):\n    return 0\n")
    assert found("train.py") == []
