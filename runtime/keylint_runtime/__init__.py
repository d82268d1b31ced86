"""The reference PRNG and the snippet executor."""
