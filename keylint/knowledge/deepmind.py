"""Haiku, Optax, Chex, Distrax and RLax."""

from keylint.knowledge.entry import Effect, Entry, Table

TABLE: Table = {
    "haiku.{next_rng_key,maybe_next_rng_key,next_rng_keys}": Entry(Effect.NEXT_KEY),
    "haiku.PRNGSequence": Entry(Effect.STREAM, keywords=("key_or_seed",)),
    "haiku.dropout": Entry(Effect.DRAW, keywords=("rng",), dropout=True),
    "haiku.transform": Entry(Effect.HAIKU_TRANSFORM, position=1),
    "haiku.transform_with_state": Entry(Effect.HAIKU_TRANSFORM, position=2),
    "haiku.scan": Entry(Effect.SCAN, threads_state=True),
    "haiku.fori_loop": Entry(Effect.FORI_LOOP, threads_state=True),
    "haiku.while_loop": Entry(Effect.WHILE_LOOP, threads_state=True),
    "haiku.map": Entry(Effect.LAX_MAP, threads_state=True),
    "haiku.vmap": Entry(Effect.VMAP, threads_state=True),
    "haiku.cond": Entry(Effect.COND),
    "haiku.switch": Entry(Effect.SWITCH),
    "haiku.{grad,value_and_grad}": Entry(Effect.GRAD),
    "haiku.remat": Entry(Effect.TRANSPARENT),
    "haiku.eval_shape": Entry(Effect.DRY_RUN),
    "optax.{tree_utils.tree_random_like,tree.random_like}": Entry(
        Effect.DRAW, keywords=("rng_key",), splits_inside=True
    ),
    "optax.{tree_utils.tree_split_key_like,tree.split_key_like}": Entry(
        Effect.DRAW, keywords=("rng_key",), splits_inside=True
    ),
    "optax.{add_noise,noisy_sgd,contrib.dpsgd}": Entry(Effect.DRAW, position=None, splits_inside=True),
    "optax.*().{init,update}": Entry(Effect.IGNORE),
    "chex.assert_*": Entry(Effect.NUMERIC),
    "distrax.*().{sample,sample_and_log_prob}": Entry(Effect.DRAW, position=None, keywords=("seed",)),
    "rlax.{add_gaussian_noise,add_ornstein_uhlenbeck_noise,add_dirichlet_noise,categorical_sample}": Entry(Effect.DRAW),
}
