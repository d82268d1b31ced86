"""Pairs of runs, each recorded as a process is, and compared. It prints the findings of each pair as JSON."""

import json
from dataclasses import replace
from pathlib import Path

from keylint.config.lookup import Configuration
from keylint_audit import hooks
from keylint_audit.record import process, run
from keylint_audit.reporting.outcome import outcome
from keylint_audit.reporting.places import Files

hooks.install()

import jax  # noqa: E402
import numpy as np  # noqa: E402
from jax.random import bits, fold_in, key, split  # noqa: E402


def chain(steps, saved=None):
    weights, stream = split(key(0))
    bits(weights)
    stream = stream if saved is None else saved
    for _ in range(steps):
        stream, subkey = split(stream)
        bits(subkey)


def stream_after(steps):
    stream = split(key(0))[1]
    for _ in range(steps):
        stream = split(stream)[0]
    return np.asarray(jax.random.key_data(stream))


def layers(start, stop):
    weights, stream = split(key(0))
    for layer in split(weights, 3):
        bits(layer)
    for step in range(start, stop):
        bits(fold_in(stream, step))


def evaluated(start, stop, stale=False):
    for step in range(start, stop):
        bits(fold_in(key(0), step))
        for batch in range(2 if stale or step in (3, 5) else 0):
            bits(fold_in(fold_in(key(1), step - start * stale), batch))


def shuffled(start, stop):
    for step in range(start, stop):
        if step in (start, 3):
            bits(fold_in(key(1), step // 3))
        bits(fold_in(key(0), step))


def evaluated_alike(start, stop, period):
    for step in range(start, stop):
        bits(fold_in(key(0), step))
        for batch in range(2 if step % period == period - 1 else 0):
            bits(fold_in(key(1), batch))


def make_layer(layer):
    return bits(layer)


def init_network():
    return [make_layer(layer) for layer in split(key(0), 3)]


def made_data(start, stop):
    for row in range(101):
        bits(fold_in(key(1), row))
    for step in range(start, stop):
        bits(fold_in(key(0), step))


def evaluate():
    for batch in range(4):
        bits(fold_in(key(1), batch))


def train_and_evaluate():
    for step in range(3):
        bits(fold_in(key(0), step))
    evaluate()


def summed_seeds(seed):
    for step in range(4):
        bits(key(seed + step))


def summed_folds(seed):
    bits(key(100 + seed))
    for step in range(4):
        bits(fold_in(key(0), seed + step))


@jax.jit
def scanned(start):
    def step(stream, number):
        stream, subkey = split(stream)
        stale = jax.vmap(bits)(split(subkey))
        return stream, (stale, bits(fold_in(key(1), number)))

    return jax.lax.scan(step, key(0), start + np.arange(3))


SAVED = stream_after(2)
PAIRS = {
    "replay": [(chain, 4), (chain, 3)],
    "restored": [(chain, 4), (chain, 4, SAVED)],
    "restored_twice": [(chain, 3), (chain, 3, SAVED), (chain, 5, SAVED)],
    "folded": [(layers, 0, 4), (layers, 2, 6)],
    "evaluated": [(evaluated, 0, 4), (evaluated, 2, 6)],
    "shuffled": [(shuffled, 0, 5), (shuffled, 2, 6)],
    "half_mended": [(evaluated, 0, 4, True), (evaluated, 2, 6, True)],
    "layers_and_replay": [(layers, 0, 4), (layers, 0, 4)],
    "evaluated_often": [(evaluated_alike, 0, 4, 2), (evaluated_alike, 4, 10, 2)],
    "evaluated_last": [(evaluated_alike, 0, 4, 4), (evaluated_alike, 4, 8, 4)],
    "evaluated_midway": [(evaluated_alike, 0, 5, 4), (evaluated_alike, 5, 10, 4)],
    "only_weights_drawn": [(init_network,), (init_network,)],
    "made_data": [(made_data, 0, 2), (made_data, 2, 4)],
    "replayed_and_evaluated": [(train_and_evaluate,), (train_and_evaluate,)],
    "summed_seeds": [(summed_seeds, 0), (summed_seeds, 1)],
    "summed_folds": [(summed_folds, 0), (summed_folds, 1)],
    "compiled": [(scanned, 0), (scanned, 3)],
}
results = {}
for name, runs in PAIRS.items():
    paths = [Path(f"{name}{number}.keys") for number in range(len(runs))]
    for number, (function, *arguments) in enumerate(runs):
        run.current = record = run.Record()
        function(*arguments)
        run.current, ended = None, record.ended()
        process.save(paths[number], [replace(ended, facts=replace(ended.facts, started=number, ended=number))])
    found = outcome(process.stored(paths), Files(Configuration(isolated=True)))
    lines = Path(__file__).read_text().splitlines()
    results[name] = [
        [finding.severity, lines[finding.location.row - 1].strip(), finding.message] for finding in found.findings
    ] + found.coverage.remarks
print(json.dumps(results))
