"""What `keylint-audit` costs beside a plain run. Each workload is this file, run once plainly and once watched."""

import json
import resource
import subprocess
import sys
import time

WORKLOADS = {
    "training": "A training step, with 3 dropout layers",
    "tiny": "A tiny training step",
    "lanes": "A step of `scan` with 4,096 lanes, 400 steps",
    "long": "The same, 5,000 steps, past the cap on memory",
    "bare": "A step of `scan` with one split and one draw",
    "eager": "A split and a draw outside `jit`",
}


def beside_plain_runs(audit, repeats):
    print(f"{'':<48}{'plain ms':>10}{'watched':>10}{'ratio':>7}{'CPU ratio':>11}{'more MB':>9}")
    for name, title in WORKLOADS.items():
        rounds = [[_measure(runner, name) for runner in (sys.executable, audit)] for _ in range(repeats)]
        plain, watched = ({k: min(run[k] for run in runs) for k in runs[0]} for runs in zip(*rounds, strict=True))
        print(
            f"{title:<48}{plain['wall'] * 1000:>10.3f}{watched['wall'] * 1000:>10.3f}"
            f"{watched['wall'] / plain['wall']:>7.2f}{watched['cpu'] / plain['cpu']:>11.2f}"
            f"{watched['megabytes'] - plain['megabytes']:>9.0f}"
        )


def _measure(runner, name):
    return json.loads(subprocess.run([runner, __file__, name], capture_output=True, check=True).stdout)


def _training(jax, width, batch, steps):
    jnp = jax.numpy

    def loss(layers, x, key):
        for layer, layer_key in zip(layers, jax.random.split(key, len(layers)), strict=True):
            x = jax.nn.relu(x @ layer) * jax.random.bernoulli(layer_key, 0.9, x.shape)
        return jnp.mean(x**2)

    @jax.jit
    def step(layers, key):
        key, step_key = jax.random.split(key)
        gradients = jax.grad(loss)(layers, jnp.ones((batch, width)), step_key)
        return [layer - 1e-6 * gradient for layer, gradient in zip(layers, gradients, strict=True)], key

    def advance(state):
        for _ in range(steps):
            state = step(*state)
        return state

    return advance, ([jnp.eye(width)] * 3, jax.random.key(0)), steps


def _walk(jax, key, x):
    key, subkey = jax.random.split(key)
    return key, x + jax.random.normal(subkey)


def _scan(jax, lanes, steps):
    def walk(state):
        return jax.lax.scan(lambda state, _: (_walk(jax, *state), None), state, length=steps)[0]

    if lanes == 1:
        return jax.jit(walk), (jax.random.key(0), jax.numpy.zeros(())), steps
    return jax.jit(jax.vmap(walk)), (jax.random.split(jax.random.key(0), lanes), jax.numpy.zeros(lanes)), steps


def _eager(jax, steps):
    def advance(state):
        for _ in range(steps):
            state = _walk(jax, *state)
        return state

    return advance, (jax.random.key(0), jax.numpy.zeros(())), steps


def _run(name):
    import jax

    advance, state, steps = {
        "training": lambda: _training(jax, 512, 384, 20),
        "tiny": lambda: _training(jax, 16, 8, 200),
        "lanes": lambda: _scan(jax, 4096, 80),
        "long": lambda: _scan(jax, 4096, 1000),
        "bare": lambda: _scan(jax, 1, 2000),
        "eager": lambda: _eager(jax, 200),
    }[name]()
    state, turns = jax.block_until_ready(advance(state)), 5
    if watched := sys.modules.get("keylint_audit.record.run"):
        watched.current = watched.Record()  # Without the warm-up's draws.
    wall, cpu = time.perf_counter(), time.process_time()
    for _ in range(turns):
        state = jax.block_until_ready(advance(state))
    if watched:
        watched.current.ended()  # The audit leaves its sorting to the end, and that is part of the cost.
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(json.dumps({"wall": wall / turns / steps, "cpu": cpu / turns / steps, "megabytes": megabytes}))


if __name__ == "__main__":
    _run(sys.argv[1])
