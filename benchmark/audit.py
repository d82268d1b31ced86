"""What `keylint-audit` costs beside a plain run. Each workload is this file, run once plainly and once recorded."""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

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
        with tempfile.TemporaryDirectory() as folder:
            runners = [sys.executable], [audit, "--record", str(Path(folder, "run.keys"))]
            rounds = [[_measure(runner, name) for runner in runners] for _ in range(repeats)]
        plain, watched = ({k: min(run[k] for run in runs) for k in runs[0]} for runs in zip(*rounds, strict=True))
        print(
            f"{title:<48}{plain['wall'] * 1000:>10.3f}{watched['wall'] * 1000:>10.3f}"
            f"{watched['wall'] / plain['wall']:>7.2f}{watched['cpu'] / plain['cpu']:>11.2f}"
            f"{watched['megabytes'] - plain['megabytes']:>9.0f}"
        )
    with tempfile.TemporaryDirectory() as folder:
        paths = [str(Path(folder, name)) for name in ("first.keys", "second.keys")]
        for path in paths:
            _measure([audit, "--record", path], "full")
        best = min((_measure([sys.executable], "compare", *paths) for _ in range(repeats)), key=lambda run: run["all"])
    print(
        f"Two full records of {best['keys']:,} equal keys: {best['read']:.2f} s to read, {best['all']:.2f} s to read"
        f" and compare, {best['all'] / best['read']:.1f} times as long, in {best['megabytes']:.0f} MB"
    )


def _measure(runner, *arguments):
    return json.loads(subprocess.run([*runner, __file__, *arguments], capture_output=True, check=True).stdout)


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
        "full": lambda: _scan(jax, 4096, 85),
        "bare": lambda: _scan(jax, 1, 2000),
        "eager": lambda: _eager(jax, 200),
    }[name]()
    state, turns = jax.block_until_ready(advance(state)), 5
    from keylint_audit.record import process, run

    watched = run.current is not None
    if watched and name != "full":
        run.current = run.Record()  # Without the warm-up's draws.
    wall, cpu = time.perf_counter(), time.process_time()
    for _ in range(turns):
        state = jax.block_until_ready(advance(state))
    if watched:  # The audit leaves its sorting and writing to the end, and those are part of the cost.
        with tempfile.TemporaryDirectory() as folder:
            process.save(Path(folder, "run.keys"), [run.current.ended()])
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(json.dumps({"wall": wall / turns / steps, "cpu": cpu / turns / steps, "megabytes": megabytes}))


def _compare(*names):
    from keylint.config.lookup import Configuration
    from keylint_audit.record.process import stored
    from keylint_audit.reporting.across_wording import Comparison
    from keylint_audit.reporting.places import Files

    start = time.perf_counter()
    processes = stored(list(map(Path, names)))
    read = time.perf_counter() - start
    Comparison(Files(Configuration(isolated=True))).add(processes)
    times = {"read": read, "all": time.perf_counter() - start}
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(json.dumps({**times, "keys": len(processes[0].rows["key"]), "megabytes": megabytes}))


if __name__ == "__main__":
    _compare(*sys.argv[2:]) if sys.argv[1] == "compare" else _run(sys.argv[1])
