"""The library tables, checked against the installed libraries."""

import ast
import inspect
import pkgutil
import re
import textwrap

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import random

from keylint.knowledge.entry import Effect
from keylint.knowledge.lookup import TABLE, library_entry, spelled_out

LIBRARIES = ("jax", "flax", "equinox", "haiku", "optax", "numpyro")

# Spellings of older releases, whose code is still linted, and `sparse`, which does not import without SciPy.
NOT_ALWAYS_THERE = re.compile(
    r"jax\.(random\.shuffle|host_id|tree_[a-z]+|(tree_util\.)?tree_multimap|device_put_replicated|lax\.pvary"
    r"|(ad_checkpoint|interpreters|lib)\..*|experimental\.(PartitionSpec|(pjit|shard_map|sparse)\..*)"
    r"|config\.config\.update|experimental\.(en|dis)able_x64)|flax\.nn\..*"
)

# Arguments after the key, for the samplers that need some.
SAMPLER_ARGUMENTS = {
    **dict.fromkeys(["chisquare", "gamma", "generalized_normal", "loggamma", "pareto", "poisson"], (2.0,)),
    **dict.fromkeys(["rayleigh", "t", "wald"], (2.0,)),
    **dict.fromkeys(["beta", "double_sided_maxwell", "f", "truncated_normal", "weibull_min"], (1.0, 2.0)),
    **dict.fromkeys(["ball", "choice", "orthogonal", "permutation"], (3,)),
    **dict.fromkeys(["categorical", "dirichlet"], (np.ones(2),)),
    "binomial": (5, 0.5),
    "geometric": (0.5,),
    "multinomial": (5, np.full(2, 0.5)),
    "multivariate_normal": (np.zeros(2), np.eye(2)),
    "randint": ((), 0, 5),
    "triangular": (0.0, 0.5, 1.0),
}


ROWS = [(name, entry) for glob, entry in TABLE.items() for name in spelled_out(glob) if "*" not in name]
INSTALLED = {
    name: entry for name, entry in ROWS if name.partition(".")[0] in LIBRARIES and not NOT_ALWAYS_THERE.fullmatch(name)
}
RANDOM = [name for name, value in vars(random).items() if inspect.isfunction(value) and not name.startswith("_")]


def resolve(name):
    """The object before a name's first call."""
    if name.startswith("flax.nnx"):
        pytest.importorskip("flax.nnx", exc_type=Exception, reason="flax.nnx lags behind the newest jax")
    owner, _, member = name.partition("(")[0].rpartition(".")
    # A function may hide the submodule of its own name.
    return getattr(pkgutil.resolve_name(owner), member)


def parameters(name):
    """The parameters of what a row names, without `self`."""
    owner, (_, called, method) = resolve(name), name.partition("()")
    if not called:
        return list(inspect.signature(owner).parameters.values())
    if inspect.isclass(owner):
        return list(inspect.signature(getattr(owner, method.lstrip(".") or "__call__")).parameters.values())[1:]
    return list(
        inspect.signature(owner(abs) if "fun" in inspect.signature(owner).parameters else owner()).parameters.values()
    )


def splits(function):
    # Some samplers are one primitive in a jaxpr, so their split shows only once they are lowered.
    return "threefry_split" in jax.jit(function).lower(random.key(0)).as_text(debug_info=True)


def names_a_keyword(entry):
    return any(keywords for _, *keywords in entry.signature.parameters.values())


def with_effect(*effects):
    return [name for name, entry in INSTALLED.items() if entry.effect in effects]


def test_no_row_is_hidden_by_an_earlier_one():
    assert [name for name, entry in ROWS if library_entry(name) != entry] == []


@pytest.mark.parametrize("name", INSTALLED)
def test_a_row_names_something_callable(name):
    assert callable(resolve(name))


@pytest.mark.parametrize("name", [name for name, entry in INSTALLED.items() if names_a_keyword(entry)])
def test_each_argument_is_where_the_row_says(name):
    """A row may list an option that its function lacks, since it often has the usual signature of its effect."""
    entry, found = INSTALLED[name], parameters(name)
    for role, (position, *keywords) in entry.signature.parameters.items():
        named = [each for each in found if each.name in keywords]
        if named:
            assert position == (None if named[0].kind is named[0].KEYWORD_ONLY else found.index(named[0])), role
        elif keywords and position is not None and position < len(found):
            assert found[position].kind in (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.VAR_POSITIONAL), role
        else:
            assert role != "key"


@pytest.mark.parametrize("name", RANDOM)
def test_every_function_of_jax_random_has_an_entry(name):
    entry = library_entry(f"jax.random.{name}")
    assert entry is not None
    derives = name in ("split", "fold_in", "clone")
    assert (entry.effect is Effect.DRAW) == (parameters(f"jax.random.{name}")[0].name == "key" and not derives)


@pytest.mark.parametrize("name", [name for name in RANDOM if f"jax.random.{name}" in with_effect(Effect.DRAW)])
def test_a_sampler_splits_inside_if_its_row_says_so(name):
    sampler, arguments = getattr(random, name), SAMPLER_ARGUMENTS.get(name, ())
    assert library_entry(f"jax.random.{name}").splits_inside == splits(lambda key: sampler(key, *arguments))


@pytest.mark.parametrize("module", ["jax.nn.initializers", "flax.linen.initializers", "flax.nnx.initializers"])
def test_an_initialiser_draws_if_its_row_says_so(module):
    arguments = {"constant": (1.0,), "variance_scaling": (1.0, "fan_in", "normal")}
    functions = inspect.getmembers(resolve(module), inspect.isfunction)
    assert len(functions) >= 19
    for name, function in functions:
        direct = name in ("zeros", "ones")
        initialiser = function if direct else function(*arguments.get(name, ()))
        traced = jax.make_jaxpr(initialiser, static_argnums=1)(random.key(0), (3, 3, 3))
        effect = library_entry(f"{module}.{name}" + ("" if direct else "()")).effect
        assert effect is (Effect.DRAW if "random_bits" in str(traced) else Effect.IGNORE), name


def equinox_layers(method):
    classes = inspect.getmembers(eqx.nn, inspect.isclass)
    methods = {name: getattr(cls, method) for name, cls in classes if any(method in vars(c) for c in cls.__mro__)}
    return [name for name, function in methods.items() if "key" in inspect.signature(function).parameters]


def reads_key(function):
    tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
    names = (node for node in ast.walk(tree) if isinstance(node, ast.Name))
    return any(name.id == "key" and isinstance(name.ctx, ast.Load) for name in names)


@pytest.mark.parametrize("name", equinox_layers("__call__"))
def test_an_equinox_layer_uses_its_key_if_its_row_says_so(name):
    entry = library_entry(f"equinox.nn.{name}()")
    if name == "Sequential":  # what it does with a key depends on its layers
        assert entry is None
    else:
        assert entry.effect is (Effect.DRAW if reads_key(getattr(eqx.nn, name).__call__) else Effect.IGNORE)


@pytest.mark.parametrize("name", equinox_layers("__init__"))
def test_every_equinox_constructor_that_takes_a_key_initialises(name):
    entry = library_entry(f"equinox.nn.{name}")
    assert (entry.effect, entry.initialises) == (Effect.DRAW, True)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [("Linear", (2, 2)), ("Embedding", (2, 2)), ("Conv1d", (2, 2, 1)), ("GRUCell", (2, 2)), ("MLP", (2, 2, 2, 1))],
)
def test_an_equinox_constructor_splits_inside_if_its_row_says_so(name, arguments):
    def weights(key):
        return eqx.filter(getattr(eqx.nn, name)(*arguments, key=key), eqx.is_array)

    assert library_entry(f"equinox.nn.{name}").splits_inside == splits(weights)


@pytest.mark.parametrize("name", [name for name in INSTALLED if name.endswith(".initialize_carry")])
def test_a_linen_cell_starts_from_zeros_whatever_the_key(name):
    cell = resolve(name)(2, (1,)) if "Conv" in name else resolve(name)(2)
    assert not any(jnp.any(part) for part in jax.tree.leaves(cell.initialize_carry(random.key(0), (1, 2, 2))))
