"""JAX itself."""

from keylint.knowledge.entry import FUNCTION, Effect, Entry, Table

SPLITS_INSIDE = (
    "ball,beta,binomial,chisquare,dirichlet,double_sided_maxwell,f,gamma,generalized_normal,loggamma,multinomial,"
    "poisson,randint,t,wald"
)
DRAWS_DIRECTLY = (
    "bernoulli,bits,categorical,cauchy,exponential,geometric,gumbel,laplace,logistic,lognormal,maxwell,"
    "multivariate_normal,normal,orthogonal,pareto,rademacher,rayleigh,triangular,truncated_normal,uniform,weibull_min"
)
REMOVED_TYPES = frozenset({"jax.random.KeyArray", "jax.random.PRNGKeyArray"})
LEGACY_CONSTRUCTOR = "jax.random.PRNGKey"
GENERATOR_OPTION, PARTITIONABLE_OPTION, X64_OPTION = OPTIONS = (
    "jax_default_prng_impl",
    "jax_threefry_partitionable",
    "jax_enable_x64",
)
KEY_TYPE = "jax.random.Key"
STREAM_SAMPLERS = {"random": "uniform", "integers": "randint"}
"""The methods of a `stateful_rng` that are named otherwise than the function that they draw with."""
METHODS = {"block_until_ready": "jax.block_until_ready", "reshape": "jax.numpy.reshape", "squeeze": "jax.numpy.squeeze"}
"""The methods of an array that are a function under another spelling."""
FRACTIONS = frozenset({"jax.numpy.linspace()", "numpy.linspace()", "jax.random.uniform()"})
PROCESS_COUNTS = frozenset({"jax.process_count()", "jax.host_count()"})
MESH_SHARDINGS = frozenset({"jax.NamedSharding()", "jax.sharding.NamedSharding()"})
DEFAULT_GENERATOR = "threefry2x32"
FIRST_KEY_GENERATORS = frozenset({"rbg", "unsafe_rbg"})
VMAP = f"{FUNCTION}, in_axes, out_axes, axis_name, axis_size"
PMAP = f"{FUNCTION}, axis_name, *, in_axes, out_axes, axis_size, static_broadcasted_argnums: static_argnums"


def initialisers(module: str) -> Table:
    """`jax.nn.initializers`, which flax exports again."""
    return {
        module + ".{zeros,ones}": Entry(Effect.IGNORE),
        module + ".{constant,*_init}()": Entry(Effect.IGNORE),  # flax adds `zeros_init` and `ones_init`
        module + ".*()": Entry(Effect.DRAW, initialises=True),
    }


TABLE: Table = {
    "jax.random.key": Entry(Effect.SEED),
    LEGACY_CONSTRUCTOR: Entry(Effect.LEGACY_SEED),
    "jax.random.split": Entry(Effect.SPLIT),
    "jax.random.fold_in": Entry(Effect.FOLD),
    "jax.random.clone": Entry(Effect.CLONE),
    "jax.random.key_data": Entry(Effect.UNWRAP),
    "jax.random.wrap_key_data": Entry(Effect.WRAP),
    "jax.random.{key_impl,key_dtype}": Entry(Effect.GENERATOR_OF),
    "jax.random.{choice,permutation,shuffle}": Entry(Effect.DRAW, splits_inside=True, keeps_order=True),
    f"jax.random.{{{SPLITS_INSIDE}}}": Entry(Effect.DRAW, splits_inside=True),
    f"jax.random.{{{DRAWS_DIRECTLY}}}": Entry(Effect.DRAW),
    "jax.experimental.random.stateful_rng": Entry(Effect.STREAM, "seed: key", threads_state=True),
    "jax.{new_ref,ref.new_ref}": Entry(Effect.REFERENCE),
    "jax.{freeze,ref.freeze}": Entry(Effect.DEREFERENCE, "ref: value"),
    "jax.ref.get": Entry(Effect.DEREFERENCE, "ref: value, idx: selector"),
    "jax.ref.{set,swap}": Entry(Effect.DEREFERENCE, "ref: value, idx: selector, value: data"),
    "jax.ref.addupdate": Entry(Effect.DEREFERENCE, "ref: value, idx: selector, x: num"),
    "jax.experimental.sparse.random_bcoo": Entry(Effect.DRAW, splits_inside=True),
    **initialisers("jax.nn.initializers"),
    "jax.example_libraries.stax.{glorot,glorot_normal,normal,randn}()": Entry(Effect.DRAW, initialises=True),
    "jax.example_libraries.stax.{zeros,ones}": Entry(Effect.IGNORE),
    "jax.{config,config.config,_src.config}.update": Entry(Effect.CONFIGURE),
    "jax.default_prng_impl": Entry(Effect.CONFIGURED, option=GENERATOR_OPTION),
    "jax.threefry_partitionable": Entry(Effect.CONFIGURED, option=PARTITIONABLE_OPTION),
    "jax.{,experimental.}enable_x64": Entry(Effect.CONFIGURED, option=X64_OPTION),
    "jax.experimental.disable_x64": Entry(Effect.CONFIGURED, option=X64_OPTION, default=False),
    "jax.experimental.multihost_utils.{broadcast_one_to_all,process_allgather}": Entry(Effect.AGREE),
    "jax.make_array_from_process_local_data": Entry(Effect.ASSEMBLE, "_, local_data: value"),
    "jax.experimental.multihost_utils.host_local_array_to_global_array": Entry(Effect.ASSEMBLE, "local_inputs: value"),
    "jax.{process_index,host_id,lib.xla_bridge.process_index}": Entry(Effect.PROCESS_INDEX),
    "jax.{jit,experimental.pjit.pjit}": Entry(Effect.JIT),
    "jax.vmap": Entry(Effect.VMAP, VMAP),
    "jax.pmap": Entry(Effect.VMAP, PMAP, on_devices=True),
    "jax.{shard_map,smap}": Entry(Effect.SHARD_MAP),
    "jax.experimental.shard_map.shard_map": Entry(
        Effect.SHARD_MAP, f"{FUNCTION}, _, in_specs: in_axes, out_specs: out_axes"
    ),
    "jax.experimental.pallas.{pallas_call,kernel}": Entry(Effect.TRACE, "kernel|body: function", on_devices=True),
    "jax.experimental.pallas.core_map()": Entry(Effect.SOLVE, "_: function"),
    "jax.experimental.pallas.loop()": Entry(Effect.LAX_MAP, "_: function"),
    # Every block is meant to get the same key, with the block's place mixed in.
    "jax.experimental.pallas.tpu.{sample_block,prng_seed}": Entry(Effect.IGNORE),
    # A `signature` can name a raw key's axis of words, so these are not plain lanes.
    "jax.numpy.vectorize": Entry(Effect.TRACE, "pyfunc: function"),
    "jax.{named_call,{,custom_derivatives.}custom_{jvp,vjp},experimental.sparse.sparsify}": Entry(Effect.TRANSPARENT),
    "jax.{sharding.{auto,explicit}_axes,custom_batching.{custom,sequential}_vmap}": Entry(Effect.TRANSPARENT),
    "jax.{checkpoint,remat,ad_checkpoint.checkpoint}": Entry(Effect.CHECKPOINT),
    "jax.jvp": Entry(Effect.JVP),
    "jax.fwd_and_bwd": Entry(Effect.FORWARD_AND_BACKWARD),
    "jax.{experimental.ode.odeint,lax.associative_scan}": Entry(Effect.SOLVE),
    "jax.scipy.stats.gaussian_kde().resample": Entry(Effect.DRAW, splits_inside=True),
    "jax.{grad,value_and_grad,jacfwd,jacrev,jacobian,hessian,experimental.checkify.checkify}": Entry(Effect.GRAD),
    "jax.experimental.sparse.{grad,value_and_grad,jacfwd,jacrev,jacobian}": Entry(Effect.GRAD),
    "jax.{vjp,linearize}": Entry(Effect.CALL),
    "jax.eval_shape": Entry(Effect.DRY_RUN),
    "jax.{make_jaxpr,export.export}()": Entry(Effect.NUMERIC),
    "jax.lax.scan": Entry(Effect.SCAN),
    "jax.lax.fori_loop": Entry(Effect.FORI_LOOP),
    "jax.lax.while_loop": Entry(Effect.WHILE_LOOP),
    "jax.lax.map": Entry(Effect.LAX_MAP),
    "jax.lax.cond": Entry(Effect.COND),
    "jax.lax.switch": Entry(Effect.SWITCH),
    "jax.{tree.map,tree_map,tree_multimap,tree_util.tree_map,tree_util.tree_multimap}": Entry(Effect.TREE_MAP),
    "jax.{tree.map_with_path,tree_util.tree_map_with_path}": Entry(Effect.TREE_MAP, with_path=True),
    "jax.{tree.,tree_util.tree_}broadcast": Entry(Effect.TREE_OF),
    "jax.tree_util.Partial": Entry(Effect.PARTIAL),
    "jax.local_devices": Entry(Effect.LOCAL_DEVICES),
    "jax.{,sharding.}NamedSharding": Entry(Effect.SHARDING),
    "jax.sharding.PartitionSpec": Entry(Effect.SPEC),
    "jax.{P,experimental.PartitionSpec,interpreters.pxla.PartitionSpec}": Entry(Effect.SPEC),
    "jax.{lax.stop_gradient,numpy.copy,lax.pvary,lax.pcast,lax.optimization_barrier}": Entry(Effect.SAME),
    "jax.{device_put,numpy.asarray,reshard,sharding.reshard,lax.with_sharding_constraint}": Entry(Effect.CONSTRAIN),
    "jax.block_until_ready": Entry(Effect.AWAIT),
    "jax.numpy.logical_{not,and,or}": Entry(Effect.LOGICAL),
    "jax.numpy.{array,stack}": Entry(Effect.STACK),
    "jax.numpy.{broadcast_to,repeat,tile}": Entry(Effect.REPEAT),
    "jax.{device_put_replicated,lax.broadcast}": Entry(Effect.REPEAT),
    "jax.numpy.{reshape,squeeze,expand_dims,swapaxes,transpose,concatenate,vstack}": Entry(Effect.MOVE),
    "jax.{numpy.where,numpy.select,lax.select,lax.select_n}": Entry(Effect.SELECT),
    "jax.numpy.{zeros_like,ones_like,empty_like,full_like,shape,ndim,size}": Entry(Effect.SHAPE_OF),
    "jax.numpy.arange": Entry(Effect.INDICES),
    "jax.debug.print": Entry(Effect.LOG),
    "jax.{pure_callback,debug.callback,experimental.io_callback,dtypes.issubdtype}": Entry(Effect.IGNORE),
    "jax.{tree.,tree_,tree_util.tree_}{leaves,flatten}": Entry(Effect.LEAVES),
    "jax.{tree.,tree_,tree_util.tree_}unflatten": Entry(Effect.UNFLATTEN),
    "jax.{tree.,tree_,tree_util.tree_}structure": Entry(Effect.IGNORE),
    "jax.{extend.random,_src.prng,prng}.*": Entry(Effect.NUMERIC),
    "jax.*": Entry(Effect.NUMERIC),
    "jax.{numpy,lax,nn,scipy,tree,tree_util,flatten_util,experimental,core,debug,sharding,stages,image}.**": Entry(
        Effect.NUMERIC
    ),
}
