"""Haiku, Optax, Chex, Distrax and RLax."""

from keylint.knowledge.entry import Effect, Entry, Table

TABLE: Table = {
    "haiku.{next_rng_key,maybe_next_rng_key,next_rng_keys}": Entry(Effect.NEXT_KEY),
    "haiku.PRNGSequence": Entry(Effect.STREAM, keywords=("key_or_seed",)),
    "haiku.dropout": Entry(Effect.DRAW, keywords=("rng",), dropout=True),
    "haiku.nets.MLP()": Entry(Effect.DRAW, position=2, keywords=("rng",), dropout=True, splits_inside=True),
    "haiku.multinomial": Entry(Effect.DRAW, keywords=("rng",)),
    "haiku.with_rng": Entry(Effect.DRAW, splits_inside=True, takes_seed=True, starts_stream=True),
    # Its `key` is an attention key.
    "haiku.MultiHeadAttention()": Entry(Effect.NUMERIC),
    "haiku.{to_dot,experimental.to_dot,experimental.tabulate}()": Entry(Effect.IGNORE),
    "haiku.{transform,multi_transform}": Entry(Effect.HAIKU_TRANSFORM, position=1),
    "haiku.{transform,multi_transform}_with_state": Entry(Effect.HAIKU_TRANSFORM, position=2),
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
    "optax.{tree_utils.tree_,tree.}{random_like,split_key_like}": Entry(
        Effect.DRAW, keywords=("rng_key",), splits_inside=True
    ),
    "optax.{add_noise,contrib.differentially_private_aggregate}": Entry(
        Effect.DRAW, position=2, splits_inside=True, takes_seed=True
    ),
    "optax.{noisy_sgd,contrib.dpsgd}": Entry(Effect.DRAW, position=3, splits_inside=True, takes_seed=True),
    "optax.power_iteration": Entry(Effect.DRAW, position=None),
    "optax.perturbations.make_perturbed_fun()": Entry(Effect.DRAW, splits_inside=True),
    "optax.perturbations.{Normal,Gumbel}().sample": Entry(Effect.DRAW),
    "optax.{*,contrib.*}().{init,update}": Entry(Effect.IGNORE),
    "chex.{assert_max_traces,chexify}": Entry(Effect.TRANSPARENT),
    "optax.{tree.*,tree_utils.*,global_norm,apply_updates}": Entry(Effect.NUMERIC),
    "chex.assert_*": Entry(Effect.NUMERIC),
    "distrax.*().{sample,sample_and_log_prob}": Entry(Effect.DRAW, position=None, keywords=("seed",), takes_seed=True),
    "distrax.{estimate_kl_best_effort,mc_estimate_kl,mc_estimate_kl_with_reparameterized}": Entry(
        Effect.DRAW, position=2, keywords=("rng_key",), takes_seed=True
    ),
    "distrax.mc_estimate_mode": Entry(Effect.DRAW, position=1, keywords=("rng_key",), takes_seed=True),
    "rlax.{add_gaussian_noise,add_ornstein_uhlenbeck_noise,add_dirichlet_noise,categorical_sample}": Entry(Effect.DRAW),
}
