"""NumPyro, BlackJAX and TensorFlow Probability's JAX substrate."""

from keylint.knowledge.entry import Effect, Entry, Table

_SPLITS = Entry(Effect.DRAW, keywords=("rng_key",), splits_inside=True)

TABLE: Table = {
    "numpyro.distributions.*().{sample,rsample,sample_with_intermediates}": Entry(Effect.DRAW),
    "numpyro.{sample,primitives.sample}": Entry(Effect.DRAW, position=None, keywords=("rng_key",)),
    "numpyro.{prng_key,primitives.prng_key}": Entry(Effect.MAKE),
    "numpyro.handlers.seed": Entry(Effect.DRAW, position=1, keywords=("rng_seed",), splits_inside=True),
    "numpyro.{infer,infer.util}.Predictive()": _SPLITS,
    "numpyro.{infer,infer.mcmc}.MCMC().{run,warmup}": _SPLITS,
    "numpyro.{infer,infer.svi}.SVI().run": _SPLITS,
    "numpyro.infer.util.initialize_model": _SPLITS,
    "numpyro.infer.autoguide.*().sample_posterior": Entry(Effect.DRAW, keywords=("rng_key",)),
    "numpyro.util.fori_loop": Entry(Effect.FORI_LOOP),
    "numpyro.util.while_loop": Entry(Effect.WHILE_LOOP),
    "numpyro.contrib.control_flow.scan": Entry(Effect.SCAN, threads_state=True),
    "blackjax.*().{step,run,sample}": Entry(Effect.DRAW, keywords=("rng_key",)),
    "blackjax.util.run_inference_algorithm": _SPLITS,
    "tensorflow_probability.substrates.jax.distributions.*().sample": Entry(
        Effect.DRAW, position=1, keywords=("seed",)
    ),
    "tensorflow_probability.substrates.jax.mcmc.sample_chain": Entry(
        Effect.DRAW, position=None, keywords=("seed",), splits_inside=True
    ),
}
