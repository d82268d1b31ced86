"""Find, prove and fix JAX PRNG key misuse."""
