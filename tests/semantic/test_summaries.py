"""What a function may do, and that a fault is found however deep and wherever its parts lie."""

import itertools

import pytest

from keylint import bounds
from keylint.knowledge.custom import CustomFunctions
from keylint.semantic import effects
from keylint.semantic.summaries import Summaries
from keylint.source.file import read_source
from keylint.source.workspace import Workspace
from keylint.syntax.project import Project

# Each function's name says what it may do to its caller.
PROGRAM = """\
import jax
import numpy as np
from flax import linen as nn
KEY = jax.random.key(0)
def takes_first(a, b=None):
    c, _ = jax.random.split(a)
    return jax.random.normal(c, b.shape)
def takes_by_keyword(x, y):
    return takes_first(b=x, a=y)
def takes_in_a_cycle(x):
    return takes_round_the_cycle(x) + takes_first(x)
def takes_round_the_cycle(x):
    return takes_in_a_cycle(x)
def takes_a_global():
    return takes_first(KEY)
def takes_through_a_transform(xs):
    return jax.vmap(takes_first)(xs)
def takes_optional(x, *, rng=None):
    return x if rng is None else jax.random.normal(rng)
def nothing_is_passed(x):
    return takes_optional(x)
def takes_and_gives(seed):
    return {"a": jax.random.key(seed)}
def gives_a_function():
    return lambda k: jax.random.normal(k)
def takes_by_a_result(x):
    draw = gives_a_function()
    return draw(x)
class Layer(nn.Module):
    def nothing_leaves(self, x):
        mask = jax.random.bernoulli(self.make_rng("dropout"))
        return nn.Dense(3, kernel_init=nn.initializers.normal())(x) * mask
    def nothing_below(self, x):
        return nn.Dropout(0.1)(self.nothing_leaves(x))
    def gives_its_key(self):
        return self.make_rng("noise")
"""


def summarised(path):
    project = Project(Workspace(), shares_modules=False)
    module = project.module_of(read_source(path))
    return Summaries(project, CustomFunctions()), module, [unit for unit in module.leaves() if unit.name]


@pytest.mark.parametrize("order", [1, -1], ids=["forwards", "backwards"])
def test_a_summary_says_what_passes_between_a_function_and_its_caller(order, write):
    summaries, module, functions = summarised(write("model.py", PROGRAM))
    for unit in functions[::order]:
        found = [summaries.may(module, unit, effect) for effect in (effects.TAKES_KEY, effects.GIVES_KEY)]
        assert found == [word in unit.name.split("_") for word in ("takes", "gives")], unit.name


def test_nothing_is_parsed(write):
    summaries, module, functions = summarised(write("model.py", PROGRAM))
    skipped = [unit.name for unit in functions if not summaries.is_worth_running(module, unit, by_name=False)]
    assert {"nothing_is_passed", "nothing_below"} <= set(skipped)
    assert all(unit._statements is None for unit in module.leaves())


def chain(write, depth, last, parameters):
    """Modules that each hand their arguments to the next."""
    for this, following in itertools.pairwise(range(depth + 1)):
        text = f"from m{following} import f{following}\ndef f{this}({parameters}):\n"
        write(f"m{this}.py", f"{text}    return f{following}({parameters})\n")
    write(f"m{depth}.py", f"import jax, random\ndef f{depth}({parameters}):\n    return {last}\n")


def test_a_draw_is_found_many_modules_below_its_loop(found, write):
    chain(write, 9, "x + jax.random.normal(k)", "x, k")
    write("train.py", "from m0 import f0\ndef train(a, xs):\n    for x in xs:\n        print(f0(x, a))\n")
    assert found("train.py") == ["train.py:4 KEY103"]


def test_host_randomness_is_found_many_modules_below_its_trace(found, write):
    chain(write, 9, "x + random.random()", "x")
    write("train.py", "import jax\nfrom m0 import f0\n@jax.jit\ndef step(x):\n    return f0(x)\n")
    assert found("train.py") == ["train.py:5 KEY202"]


@pytest.mark.parametrize("depth", [0, 2])
def test_a_seed_is_followed_into_other_modules(depth, found, write):
    chain(write, depth, "seed + jax.process_index()", "seed")
    draw = "jax.random.normal(jax.random.key(f0(seed)))"
    write("train.py", f"import jax\nfrom m0 import f0\ndef noise(seed):\n    return {draw}\n")
    assert found() == ["train.py:4 KEY302"]


@pytest.mark.parametrize("script", ["examples/run.py", "examples/small/run.py"])
@pytest.mark.parametrize("package", ["sampler", "src/sampler"])
def test_a_script_finds_a_package_beside_its_folder_without_a_project_marker(script, package, found, write, project):
    (project / "pyproject.toml").unlink(missing_ok=True)
    write(f"{package}/__init__.py", "import jax\ndef noise(k):\n    return jax.random.normal(k)\n")
    write(script, "from sampler import noise\ndef main(a):\n    return noise(a), noise(a)\n")
    assert found("--isolated") == [f"{script}:3 KEY101"]


def test_a_script_finds_a_namespace_package_beside_its_folder(found, write, project):
    (project / "pyproject.toml").unlink(missing_ok=True)
    write("sampler/draws.py", "import jax\ndef noise(k):\n    return jax.random.normal(k)\n")
    write("examples/run.py", "from sampler.draws import noise\ndef main(a):\n    return noise(a), noise(a)\n")
    assert found("--isolated") == ["examples/run.py:3 KEY101"]


HELPERS = """\
import functools, jax, distrax
def noise(a, x=0):
    return x + jax.random.normal(a)
def identity(value):
    return value
def through_a_helper(a):
    return noise(identity(a))
def unpacked(*arguments, **keywords):
    return noise(*arguments, **keywords)
def normal():
    return distrax.Normal(0, 1)
class Sampler:
    def __init__(this, a=None):
        this.a, this.draw = a, noise
    def again(this):
        return noise(this.a)
    def __call__(self, x, a):
        return noise(a, x)
def built():
    return Sampler()
def built_further_off():
    return built()
def kept(a):
    def get():
        return a
    return noise(get())
def as_default(a):
    def draw(b=a):
        return noise(b)
    return draw()
class Box:
    def __init__(self, a):
        self.a = a
    def content(self):
        return self.a
RANDOM = jax.random
TABLE = {"noise": functools.partial(noise, x=1)}
"""


@pytest.mark.parametrize(
    "call",
    [
        "through_a_helper(v)",
        "unpacked(v)",
        "normal().sample(seed=v)",
        "Sampler(v).again()",
        "Sampler().draw(v)",
        "Sampler()(0, v)",
        "built_further_off().draw(v)",
        "TABLE['noise'](v)",
        "list(map(noise, [v]))",
        "kept(v)",
        "as_default(v)",
        "noise(Box(v).content())",
        "[noise(each) for each in {'a': v}.values()]",
        "print(w := v), noise(w)",
        "RANDOM.normal(v)",
        "noise (v)",
    ],
)
def test_a_parameter_is_shown_to_be_a_key_however_it_gets_to_its_draw(call, found, write):
    write("helpers.py", HELPERS)
    write("between.py", f"from helpers import *\ndef step(v):\n    return {call}\n")
    write("train.py", "from between import step\ndef train(p):\n    return step(p), step(p)\n")
    assert found("train.py") == ["train.py:3 KEY101"]


def test_a_parameter_is_followed_past_much_work_in_other_modules(found, write):
    work = "".join(f"    x = abs(x + {n})\n" for n in range(2 * bounds.KEYLESS_CALLS.limit))
    chain(write, 4, "x + jax.random.normal(k)", "x, k")
    write("model.py", f"from m0 import f0\ndef step(x, k):\n{work}    return f0(x, k)\n")
    write("train.py", "from model import step\ndef train(a, x):\n    return step(x, a), step(x, a)\n")
    assert found("train.py") == ["train.py:3 KEY101"]


LAYERS = """\
import jax
class Noise:
    def __call__(self, a):
        return jax.random.normal(a)
    def draw(self, a):
        return jax.random.normal(a)
class Block:
    noise: Noise
class Model:
    block: Block
Base = Noise
def build():
    return Noise()
"""


@pytest.mark.parametrize(
    ("base", "call"),
    [
        ("layers.Noise", "self(p)"),
        ("layers.Base", "self.draw(p)"),
        ("layers.Model", "self.block.noise.draw(p)"),
        ("object", "self.built.draw(p)"),
    ],
)
def test_a_method_is_run_if_only_the_classes_of_another_file_show_its_key(base, call, found, write):
    write("layers.py", LAYERS)
    start = f"import layers\nclass Agent({base}):\n    def __init__(self):\n        self.built = layers.build()\n"
    write("agent.py", f"{start}    def act(self, p):\n        return {call}, {call}\n")
    assert found("agent.py") == ["agent.py:6 KEY101"]
