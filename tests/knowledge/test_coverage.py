"""Each public function of the installed libraries that takes a key, streams or a function has a row or a reason."""

import importlib
import inspect
import re
import warnings

import pytest

from keylint.knowledge.lookup import CATCH_ALL, TABLE, library_entry, spelled_out

# The modules of each library's API reference, but for those that are for extending the library itself.
MODULES = {
    "jax": """{,.custom_batching,.custom_derivatives,.debug,.export,.image,.lax,.nn,.nn.initializers,.numpy,.random}
        .{ref,sharding,tree,tree_util} .scipy.{optimize,sparse.linalg,stats}
        .experimental{,.checkify,.multihost_utils,.pallas,.random,.sparse}""",
    "flax": ".{jax_utils,linen,nnx,nnx.bridge,serialization,struct,training.common_utils,training.train_state}",
    "equinox": "{,.debug,.nn}",
    "haiku": "{,.data_structures,.experimental,.initializers,.nets}",
    "optax": "{,.contrib,.microbatching,.perturbations,.tree,.tree_utils}",
    "numpyro": "{,.contrib.control_flow,.distributions,.handlers,.infer,.infer.util,.util}",
}
KEY = re.compile(r"(\w+_)?(p?rngs?|key|seed)|key_or_seed")
FUNCTION = re.compile(r"f|fn|fun|func|function|pyfunc|kernel|body|(body|cond|true|false)_fu?n")

REASONS = {
    "Its `key` is not a random one, or its `f` is no function": """
        jax.nn.dot_product_attention jax.numpy.gradient jax.scipy.optimize.OptimizeResults flax.nnx.PathContains
        equinox.default_{de,}serialise_filter_spec optax.tree.{get,get_all_with_path}
    """,
    "It only holds a key or looks at one, or seeds Python's generators": """
        jax.experimental.random.StatefulPRNG optax.AddNoiseState numpyro.util.{is_prng_key,set_rng_seed}
        optax.contrib.{DifferentiallyPrivateAggregateState,HutchinsonState}
    """,
    "It takes and returns a generator's raw state": "jax.lax.rng_bit_generator",
    "It only inspects or registers its function, or runs it under a setting": """
        jax.{closure_convert,sharding.Mesh} jax.experimental.pallas.{estimate_cost,lower_as_mlir}
        flax.jax_utils.partial_eval_by_shape equinox.{debug.get_num_traces,filter_closure_convert}
        flax.nnx.{make_jaxpr,set_graph_mode,set_graph_updates,use_eager_sharding}
        haiku.experimental.{abstract_to_dot,eval_summary}
    """,
    "Its function must be linear, or the same in each call, so a fixed key in it is meant": """
        jax.{linear_transpose,custom_derivatives.linear_call,lax.custom_root,scipy.optimize.minimize}
    """,
    "Its function works on elements or leaves, and is handed no key": """
        jax.lax.scatter_apply jax.numpy.{apply_over_axes,fromfunction,frompyfunc,ufunc}
        jax.{tree.reduce,tree_util.tree_reduce} flax.nnx.{map,map_state,recursive_map}
        haiku.data_structures.{map,partition_n} optax.{stateless,stateless_with_tree_map,tree.map_params}
    """,
    "Its `rngs` only filters the streams of a linen module, which no value stands for": """
        flax.linen.{cond,custom_vjp,fold_rngs,grad,jvp,map_variables,switch,value_and_grad,vjp,while_loop}
    """,
    "As with any unseen callee, the streams or the key that it gets are taken to be used": """
        flax.linen.{Bidirectional,RNN,apply,init,init_with_output} flax.nnx.{Bidirectional,RNN}
        flax.nnx.bridge.{ToLinen,ToNNX,lazy_init,to_linen}
    """,
    "It changes its function's arguments or results as no effect does, so it counts as unseen": """
        jax.custom_gradient jax.experimental.pallas.{run_scoped,run_state} flax.jax_utils.scan_in_dim
        flax.linen.BatchApply flax.nnx.{capture,transform_metadata,bridge.compact,bridge.with_partitioning}
        haiku.{BatchApply,expand_apply,to_module,with_empty_state,without_apply_rng,without_state}
        optax.{microbatch,microbatching.micro_grad,microbatching.micro_vmap} numpyro.util.{fori_collect,maybe_jit}
    """,
}
EXPLAINED = {name for globs in REASONS.values() for glob in globs.split() for name in spelled_out(glob)}
NAMED = {name for glob in TABLE for name in spelled_out(glob)}


def members(name):
    """A module's public callables, without those that it only imports from another package."""
    module = importlib.import_module(name)
    for member in getattr(module, "__all__", None) or dir(module):
        value = getattr(module, member, None)
        home = getattr(value, "__module__", None) or ""
        if callable(value) and not member.startswith("_") and home.partition(".")[0] == name.partition(".")[0]:
            yield f"{name}.{member}", value


def takes_a_key_or_a_function(function):
    try:
        names = inspect.signature(function).parameters
    except (TypeError, ValueError):
        return False
    return any(KEY.fullmatch(name) or FUNCTION.fullmatch(name) for name in names)


def has_row(name):
    """A wildcard that says "uses no key" is no judgement of this function."""
    entry = library_entry(name)
    return entry is not None and (entry.effect not in CATCH_ALL or name in NAMED)


@pytest.mark.parametrize("package", MODULES)
def test_every_function_that_takes_a_key_or_a_function_has_a_row_or_a_reason(package):
    spellings = {}
    with warnings.catch_warnings(action="ignore"):
        for module in (module for glob in MODULES[package].split() for module in spelled_out(package + glob)):
            for name, value in members(module):
                spellings.setdefault(id(value), (value, []))[1].append(name)
    assert len(spellings) > 50
    missing = []
    for value, names in spellings.values():
        is_called = inspect.isclass(value) and any("__call__" in vars(cls) for cls in value.__mro__)
        if takes_a_key_or_a_function(value) or (is_called and takes_a_key_or_a_function(value.__call__)):
            if not any(has_row(name) or has_row(f"{name}()") or name in EXPLAINED for name in names):
                missing.append(min(names, key=len))
    assert not missing, " ".join(missing)


def test_no_reason_is_given_for_a_function_with_a_row():
    assert sorted(filter(has_row, EXPLAINED)) == []
