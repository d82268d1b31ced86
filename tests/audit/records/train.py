import sys

import jax

start, stop = map(int, sys.argv[1:])
init_key, key = jax.random.split(jax.random.key(0))
weight = jax.random.normal(init_key)
for _ in range(start, stop):
    key, subkey = jax.random.split(key)
    weight += jax.random.normal(subkey)
