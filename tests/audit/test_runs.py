"""Repeats across runs: resumes, sweeps and hosts."""

import json
import socket
import subprocess
import sys
from pathlib import Path

PROGRAMS = Path(__file__).parent / "programs"
UNCHECKED = (
    sys.executable,
    "-c",
    "from keylint_audit import command as c; c.require_working_hooks = int; exit(c.main())",
)
JSON = ("--output-format=json", "--output-file=found.json")
ONCE, REPLAY, SWEEP = "or evaluation may", "from its first step on, as after a resume", "as in a sweep"
EXPECTED = {
    "replay": [("note", "bits(weights)", ONCE), ("error", "bits(subkey)", f"{REPLAY} (3 keys)")],
    "restored": [("note", "bits(weights)", ONCE), "Left out 2 keys"],
    "restored_twice": [("note", "bits(weights)", ONCE), "Left out 4 keys"],
    "folded": [("note", "bits(layer)", f"{ONCE} (3 keys)"), "Left out 2 keys"],
    "evaluated": ["Left out 4 keys"],
    "shuffled": ["Left out 5 keys"],
    "half_mended": [("error", "step - start * stale", REPLAY), "Left out 2 keys"],
    "layers_and_replay": [("note", "bits(layer)", ONCE), ("error", "bits(fold_in(stream", REPLAY)],
    "evaluated_often": [("note", "key(1), batch", ONCE)],
    "evaluated_last": [("note", "key(1), batch", ONCE)],
    "evaluated_midway": [("note", "key(1), batch", ONCE)],
    "only_weights_drawn": [("note", "bits(layer)", ONCE)],
    "made_data": [("note", "key(1), row", ONCE)],
    "replayed_and_evaluated": [("note", "key(1), batch", ONCE), ("error", "key(0), step", REPLAY)],
    "summed_seeds": [("warning", "bits(key(seed + step))", f"{SWEEP}: step 1 here has the key of step 2 there")],
    "summed_folds": [("warning", "bits(fold_in(key(0), seed", SWEEP)],
    "compiled": [("error", "stale =", f"{REPLAY} (6 keys)")],
}
NNX = """\
import os, sys
import jax, optax, orbax.checkpoint as ocp
from flax import nnx
class Model(nnx.Module):
    def __init__(self, rngs):
        self.layers = nnx.List([nnx.Linear(4, 4, rngs=rngs) for _ in range(2)])
        self.dropout = nnx.Dropout(0.5, rngs=rngs)
    def __call__(self, x):
        return self.layers[1](self.dropout(self.layers[0](x)))
@nnx.jit
def step(model, optimizer):
    optimizer.update(model, nnx.grad(lambda model: model(jax.numpy.ones((2, 4))).var())(model))
model = Model(nnx.Rngs(0))
optimizer = nnx.Optimizer(model, optax.sgd(0.1), wrt=nnx.Param)
parts = {"parameters": nnx.Param, "everything": ...}
with ocp.StandardCheckpointer() as checkpoints:
    for name in sys.argv[1:]:
        nnx.update(model, checkpoints.restore(os.path.abspath(name), nnx.state(model, parts[name])))
    for number in range(5):
        step(model, optimizer)
        for name in parts if number == 2 and not sys.argv[1:] else ():
            checkpoints.save(os.path.abspath(name), nnx.state(model, parts[name]))
"""
HOSTS = """\
import functools, sys, jax
from jax._src.lib import _jax  # Gloo would listen on the address of the machine's name.
_jax.make_gloo_tcp_collectives = functools.partial(_jax.make_gloo_tcp_collectives, hostname="127.0.0.1")
jax.distributed.initialize(
    sys.argv[1], 2, int(sys.argv[2]), coordinator_bind_address=sys.argv[1], cluster_detection_method="deactivate"
)
whole = jax.NamedSharding(jax.sharding.Mesh(jax.devices(), "hosts"), jax.P("hosts"))
weights, noise, own, shared = jax.random.split(jax.random.key(0), 4)
jax.random.bits(weights)
draw = jax.jit(lambda words, step: jax.random.bits(jax.random.fold_in(words, step), (2,)), out_shardings=whole)
for step in range(3):
    draw(jax.device_get(jax.random.key_data(noise)), step)
    jax.random.bits(jax.random.fold_in(jax.random.fold_in(own, jax.process_index()), step))
    jax.random.bits(jax.random.fold_in(shared, step))
    with jax.set_mesh(jax.make_mesh((2,), ("hosts",), (jax.sharding.AxisType.Explicit,))):
        jax.random.bits(jax.random.fold_in(jax.random.key(1), step), (2,), out_sharding=jax.P("hosts"))
    jax.random.permutation(jax.random.fold_in(jax.random.key(2), step), 2)
"""


def found():
    return json.loads(Path("found.json").read_text())


def test_each_kind_of_repeat_is_told_from_a_correct_resume(shell, subtests):
    results = shell(sys.executable, "-B", PROGRAMS / "runs.py").json
    for name, expected in EXPECTED.items():
        with subtests.test(name):
            assert len(results[name]) == len(expected), results[name]
            for result, parts in zip(results[name], expected, strict=True):
                pairs = [(result, parts)] if isinstance(parts, str) else zip(result, parts, strict=True)
                assert all(part in text for text, part in pairs), result


def test_an_nnx_job_must_save_its_streams(write, shell):
    write("train.py", NNX)
    assert shell(*UNCHECKED, "--record=first.keys", "train.py").status == 0
    assert shell(*UNCHECKED, "--against=first.keys", *JSON, "train.py", "parameters").status == 1
    weights, dropout = found()
    assert (weights["severity"], dropout["severity"], dropout["location"]["row"]) == ("note", "error", 9)
    assert dropout["message"] == f"`bernoulli` replays first.keys {REPLAY} (5 keys)"
    assert [(step["location"]["row"], step["message"]) for step in dropout["lineage"][1]] == [
        (13, "key, within nnx.Rngs <- to blame"),
        (7, "fold_in, within nnx.Dropout"),
        (9, "fold_in, within self.dropout"),
        (9, "bernoulli, within self.dropout, in this run"),
    ]
    resumed = shell(*UNCHECKED, "--against=first.keys", *JSON, "train.py", "everything")
    assert (resumed.status, [finding["severity"] for finding in found()]) == (0, ["note"])
    assert "Left out 2 keys of steps that were run again" in resumed.err


def test_each_host_writes_its_record_and_may_share_global_keys(write, shell, monkeypatch):
    write("train.py", HOSTS)
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")
    monkeypatch.setenv("no_grpc_proxy", "127.0.0.1")
    write(
        "launch.py", "import subprocess, sys\nsubprocess.run([sys.executable, 'train.py', *sys.argv[1:]], check=True)"
    )
    starts = [("train.py", address, "0"), ("launch.py", address, "1")]
    hosts = [subprocess.Popen([*UNCHECKED, "--record=job.keys", *start]) for start in starts]
    try:
        assert [host.wait(240) for host in hosts] == [0, 0]
    finally:
        for host in hosts:
            host.kill()
    assert sorted(path.name for path in Path().glob("*.keys")) == ["job.host0.keys", "job.host1.keys"]
    assert shell("keylint-audit", "--against=job.keys", *JSON).status == 1
    assert [(finding["location"]["row"], finding["severity"]) for finding in found()] == [(14, "warning"), (17, "note")]
    assert "at the same steps as job.host" in found()[0]["message"]
    assert (9, "also repeats") in [(site["location"]["row"], site["message"]) for site in found()[1]["related"]]
