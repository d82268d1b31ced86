"""Flax: linen and nnx. Linen's `init` and `apply(rngs=...)` are conventions, which need no entry."""

from keylint.knowledge.entry import FUNCTION, Effect, Entry, Table
from keylint.knowledge.jax import initialisers

DEFAULT_STREAM, PARAMETER_STREAM, DROPOUT_STREAM = "default", "params", "dropout"
STREAM_TYPES = frozenset({"flax.nnx.Rngs()", "flax.nnx.RngStream()"})
STATE, STATE_AXES, CARRY = "flax.nnx.State()", "flax.nnx.StateAxes()", "flax.nnx.Carry"
PLAIN_VARIABLES = frozenset({"Param", "LoRAParam", "BatchStat", "Cache", "Intermediate", "Perturbation", "OptState"})
"""The kinds of variable that no stream has."""
REFERENCE_SWITCH = "var_defaults"
"""With this function a program can keep the content of every variable in a JAX reference."""
CONSTANT_INITIALISERS = (".zeros", ".ones", ".zeros_init()", ".ones_init()", ".constant()")

_INITIALISERS = "{glorot,he,kaiming,lecun,xavier}_{normal,uniform},delta_orthogonal,variance_scaling"
_WEIGHTED = "Linear,LinearGeneral,Conv,ConvTranspose,Embed,Einsum,LoRA,LoRALinear,{GRU,LSTM,OptimizedLSTM,Simple}Cell"


def _attention(position: int | None) -> Entry:
    return Entry(Effect.DRAW, ("*, " if position is None else "_, " * position) + "dropout_rng: key", dropout=True)


TABLE: Table = {
    **initialisers("flax.{linen,nnx,nn,linen.linear,nnx.nn}.initializers"),
    "flax.linen.linear.default_kernel_init": Entry(Effect.DRAW, initialises=True),
    "flax.linen.{zeros,ones}": Entry(Effect.IGNORE),
    "flax.linen.{with_partitioning,with_logical_partitioning}": Entry(Effect.TRANSPARENT),
    "flax.nnx.{with_partitioning,with_metadata}": Entry(Effect.TRANSPARENT, "initializer: function"),
    "flax.linen.Dropout()": Entry(Effect.STREAM_DRAW, "_, _, rng: key", dropout=True),
    "flax.{linen,linen.attention,nnx,nnx.nn.attention}.dot_product_attention": _attention(6),
    "flax.{linen,linen.attention,nnx.nn.attention}.dot_product_attention_weights": _attention(5),
    "flax.linen.{MultiHeadAttention,MultiHeadDotProductAttention}()": _attention(None),
    "flax.{nnx,nnx.nn.attention}.dot_product_attention_with_*": _attention(None),
    "flax.linen.SelfAttention()": _attention(3),
    # A carry starts as zeros unless the cell is given another initialiser.
    "flax.linen.{LSTMCell,OptimizedLSTMCell,ConvLSTMCell,GRUCell,MGUCell,SimpleCell}().initialize_carry": Entry(
        Effect.IGNORE
    ),
    "flax.linen.tabulate": Entry(Effect.IGNORE),
    "flax.linen.{remat,checkpoint}": Entry(Effect.TRANSPARENT),
    "flax.linen.jit": Entry(Effect.CHECKPOINT),
    "flax.linen.{scan,vmap,remat_scan}": Entry(Effect.LIFT),
    "flax.linen.{compact,compact_name_scope,nowrap}": Entry(Effect.SAME),
    "flax.struct.field": Entry(Effect.FIELD),
    "flax.nnx.Rngs": Entry(Effect.STREAM, ""),
    "flax.nnx.RngStream": Entry(Effect.STREAM),
    "flax.nnx.Rngs().{" + _INITIALISERS + "}()": Entry(Effect.SEEDED_DRAW, "_: key"),
    "flax.nnx.{Variable,RngKey,RngCount}": Entry(Effect.REFERENCE, "value"),
    "flax.nnx.reseed": Entry(Effect.RESEED),
    "flax.nnx.{" + _WEIGHTED + "}": Entry(Effect.LAYER, initialises=True),
    "flax.nnx.{LayerNorm,RMSNorm,GroupNorm,InstanceNorm,BatchNorm}": Entry(Effect.LAYER),
    "flax.nnx.Dropout": Entry(Effect.LAYER, "rate", dropout=True),
    "flax.nnx.MultiHeadAttention": Entry(Effect.LAYER, "*, dropout_rate: rate", dropout=True, initialises=True),
    "flax.nnx.Sequential": Entry(Effect.SEQUENTIAL),
    "flax.nnx.{split,state,graphdef}": Entry(Effect.SPLIT_STATE),
    "flax.nnx.merge": Entry(Effect.MERGE_STATE),
    "flax.nnx.update": Entry(Effect.UPDATE_STATE),
    "flax.nnx.call": Entry(Effect.WITH_STATE),
    "flax.nnx.clone": Entry(Effect.COPY),
    "flax.nnx.{view,with_attributes}": Entry(Effect.VIEW),
    "flax.nnx.StateAxes": Entry(Effect.STATE_AXES),
    "flax.nnx.prefix": Entry(Effect.STATE_AXES, "_, _: value"),
    "flax.nnx.{Optimizer,ModelAndOptimizer,display}": Entry(Effect.IGNORE),
    "flax.nnx.jit_partial": Entry(Effect.JIT_PARTIAL),
    "flax.nnx.vjp": Entry(Effect.CALL),
    "flax.nnx.jvp": Entry(Effect.JVP),
    "flax.nnx.jit": Entry(Effect.JIT, threads_state=True),
    "flax.nnx.vmap": Entry(Effect.VMAP, threads_state=True),
    "flax.nnx.pmap": Entry(
        Effect.VMAP,
        f"{FUNCTION}, *, in_axes, out_axes, axis_name, axis_size, static_broadcasted_argnums: static_argnums",
        threads_state=True,
        on_devices=True,
    ),
    "flax.nnx.shard_map": Entry(Effect.SHARD_MAP, threads_state=True),
    "flax.nnx.scan": Entry(Effect.AXES_SCAN, threads_state=True),
    "flax.nnx.fori_loop": Entry(Effect.FORI_LOOP, threads_state=True),
    "flax.nnx.while_loop": Entry(Effect.WHILE_LOOP, threads_state=True),
    "flax.nnx.cond": Entry(Effect.COND),
    "flax.nnx.switch": Entry(Effect.SWITCH),
    "flax.nnx.{grad,value_and_grad,checkify}": Entry(Effect.GRAD, f"{FUNCTION}, *, has_aux"),
    "flax.nnx.{remat,custom_vjp,split_rngs}": Entry(Effect.TRANSPARENT),
    "flax.nnx.cached_partial": Entry(Effect.PARTIAL),
    "flax.nnx.{data,List,Dict}": Entry(Effect.SAME),
    "flax.nnx.eval_shape": Entry(Effect.DRY_RUN),
    "flax.jax_utils.replicate": Entry(Effect.REPEAT),
    "flax.training.common_utils.shard_prng_key": Entry(Effect.SPLIT, "prng_key: key"),
    "flax.core.{freeze,unfreeze,FrozenDict,frozen_dict.freeze,frozen_dict.unfreeze}": Entry(Effect.SAME),
    "flax.serialization.{to_bytes,msgpack_serialize}": Entry(Effect.HOST_ARRAY),
    "flax.{serialization,training.checkpoints}.*": Entry(Effect.NUMERIC),
    "flax.{jax_utils.unreplicate,training.common_utils.shard}": Entry(Effect.NUMERIC),
}
