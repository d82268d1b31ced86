"""NumPyro, BlackJAX and TensorFlow Probability's JAX substrate."""

from keylint.knowledge.entry import Effect, Entry, Table

_SPLITS = Entry(Effect.DRAW, "rng_key: key", splits_inside=True)
_DRAWS = Entry(Effect.DRAW, "rng_key: key")
_HANDLERS = "block,condition,do,infer_config,lift,mask,reparam,replay,scale,scope,substitute,trace,uncondition"

TABLE: Table = {
    "numpyro.distributions.*().{sample,rsample,sample_with_intermediates}": Entry(Effect.DRAW),
    "numpyro.{sample,primitives.sample}": Entry(Effect.DRAW, "_, _, _, rng_key: key"),
    "numpyro.distributions.util.{binomial,categorical,multinomial,von_mises_centered}": Entry(Effect.DRAW),
    "numpyro.{prng_key,primitives.prng_key}": Entry(Effect.MAKE),
    "numpyro.{infer,infer.util}.Predictive()": _SPLITS,
    "numpyro.{infer,infer.mcmc}.MCMC().{run,warmup}": _SPLITS,
    "numpyro.{infer,infer.svi}.SVI().run": _SPLITS,
    "numpyro.{infer,infer.elbo}.*ELBO().{loss,loss_with_mutable_state}": _SPLITS,
    "numpyro.infer.{initialize_model,util.initialize_model,util.find_valid_initial_params}": _SPLITS,
    "numpyro.infer.autoguide.*().sample_posterior": _DRAWS,
    "numpyro.handlers.seed": Entry(
        Effect.SEED_HANDLER, "fn: function, rng_seed: key", splits_inside=True, yields_to_source=True
    ),
    "numpyro.handlers.seed()": Entry(Effect.DRAW, "rng_key: key", splits_inside=True, takes_seed=True),
    "numpyro.handlers.{" + _HANDLERS + "}": Entry(Effect.SAME, yields_to_source=True),
    "numpyro.infer.psis_diagnostic": _SPLITS,
    "numpyro.util.soft_vmap": Entry(Effect.LAX_MAP, "fn: function, xs"),
    "numpyro.util.fori_loop": Entry(Effect.FORI_LOOP),
    "numpyro.util.while_loop": Entry(Effect.WHILE_LOOP),
    "numpyro.contrib.control_flow.scan": Entry(Effect.SCAN, threads_state=True),
    "numpyro.contrib.control_flow.cond": Entry(Effect.COND),
    # It has the old form of `lax.cond`, with an operand before each branch, which is told by the arguments.
    "numpyro.util.cond": Entry(Effect.COND, "pred: selector, _: true_fun, _: false_fun"),
    # SVGD's step takes no key, and Pathfinder's does nothing.
    "blackjax.{svgd,pathfinder,multipathfinder}().step": Entry(Effect.IGNORE),
    "blackjax.{ghmc,mclmc,dhmc,dynamic_hmc,laplace_dhmc,adjusted_mclmc_dynamic}().init": Entry(
        Effect.DRAW, "_, rng_key: key", splits_inside=True
    ),
    "blackjax.{pathfinder,multipathfinder}().init": _SPLITS,
    # The others accept a key only to share one interface with the samplers that need one.
    "blackjax.*().init": Entry(Effect.IGNORE),
    "blackjax.*_adaptation().run": _SPLITS,
    "blackjax.*().{step,sample}": _DRAWS,
    "blackjax.{,mcmc.,sgmcmc.}{hmc,nuts,mala,ghmc,mclmc,barker,sgld,sghmc}.build_kernel()": _DRAWS,
    "blackjax.{,vi.}pathfinder.{approximate,sample}": _DRAWS,
    "blackjax.mclmc_find_L_and_step_size": Entry(Effect.DRAW, "_, _, _, rng_key: key", splits_inside=True),
    "blackjax.smc.resampling.{systematic,stratified,multinomial,residual}": _DRAWS,
    "blackjax.util.run_inference_algorithm": _SPLITS,
    "tensorflow_probability.substrates.jax.distributions.*().{sample,experimental_sample_and_log_prob}": Entry(
        Effect.DRAW, "_, seed: key"
    ),
    "tensorflow_probability.substrates.jax.random.split_seed": Entry(Effect.SALTED_SPLIT),
    "tensorflow_probability.substrates.jax.mcmc.sample_chain": Entry(Effect.DRAW, "*, seed: key", splits_inside=True),
}
