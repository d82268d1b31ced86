"""Equinox. A layer's constructor draws its weights; of the layers themselves few use the `key` they accept."""

from keylint.knowledge.entry import Effect, Entry, Table

_WITH_WEIGHTS = (
    "{Linear,MLP,GRUCell,LSTMCell,Conv,Conv1d,Conv2d,Conv3d,ConvTranspose,"
    "ConvTranspose1d,ConvTranspose2d,ConvTranspose3d,SpectralNorm}"
)

TABLE: Table = {
    "equinox.nn.Dropout()": Entry(Effect.DRAW, "*, key", dropout=True),
    "equinox.nn.MultiheadAttention()": Entry(Effect.DRAW, "*, key", dropout=True, splits_inside=True),
    "equinox.nn.Embedding": Entry(Effect.DRAW, "*, key", initialises=True),
    "equinox.nn.MultiheadAttention": Entry(
        Effect.DRAW, "_, " * 11 + "dropout_p: rate, *, key", initialises=True, splits_inside=True
    ),
    "equinox.nn." + _WITH_WEIGHTS: Entry(Effect.DRAW, "*, key", initialises=True, splits_inside=True),
    "equinox.nn.make_with_state": Entry(Effect.WITH_STATE),
    "equinox.nn." + _WITH_WEIGHTS + "()": Entry(Effect.IGNORE),
    "equinox.nn.{LayerNorm,GroupNorm,RMSNorm,BatchNorm,WeightNorm}()": Entry(Effect.IGNORE),
    "equinox.nn.{Embedding,RotaryPositionalEmbedding,Identity,Lambda,Pool,AdaptivePool}()": Entry(Effect.IGNORE),
    "equinox.nn.{MaxPool,AvgPool,AdaptiveMaxPool,AdaptiveAvgPool}{1d,2d,3d}()": Entry(Effect.IGNORE),
    "equinox.filter_jit": Entry(Effect.JIT),
    "equinox.filter_vmap": Entry(Effect.VMAP, axes_by_name=True),
    "equinox.filter_pmap": Entry(Effect.VMAP, axes_by_name=True, on_devices=True),
    "equinox.{filter_grad,filter_value_and_grad}": Entry(Effect.GRAD, "fun: function, *, has_aux"),
    "equinox.{filter_jacfwd,filter_jacrev,filter_hessian}": Entry(Effect.GRAD, "fun: function, has_aux"),
    "equinox.{filter_checkpoint,filter_custom_jvp,filter_custom_vjp,debug.assert_max_traces}": Entry(
        Effect.TRANSPARENT
    ),
    "equinox.nn.Sequential": Entry(Effect.SEQUENTIAL, "layers"),
    "equinox.filter_jvp": Entry(Effect.JVP),
    "equinox.filter_vjp": Entry(Effect.CALL),
    "equinox.filter_make_jaxpr()": Entry(Effect.NUMERIC),
    "equinox.filter_shard": Entry(Effect.CONSTRAIN),
    "equinox.filter_eval_shape": Entry(Effect.DRY_RUN),
    "equinox.Partial": Entry(Effect.PARTIAL),
    "equinox.field": Entry(Effect.FIELD),
    "equinox.internal.scan": Entry(Effect.SCAN),
    "equinox.internal.while_loop": Entry(Effect.WHILE_LOOP),
    "equinox.{filter,partition,combine}": Entry(Effect.NUMERIC),
    "equinox.{tree_at,is_array,is_array_like,is_inexact_array,filter_pure_callback}": Entry(Effect.IGNORE),
    "equinox.{tree_serialise_leaves,tree_deserialise_leaves,tree_equal,tree_pprint,tree_pformat}": Entry(
        Effect.NUMERIC
    ),
}
