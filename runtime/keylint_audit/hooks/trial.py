"""A program with known repeats. It exits with 0 only if the hooks show exactly those, and else prints why not."""

import sys
from importlib import metadata
from importlib.util import find_spec

from keylint_audit import hooks
from keylint_audit.record import run
from keylint_audit.record.stacks import calls

TESTED = "0.10.2 and 0.12.1"
# Frames of the audit's own files are left out of stacks, so the program is compiled under another name.
_PROGRAM = """\
import jax, numpy as np
draw = lambda key: jax.random.bits(key)
def step(key, _):
    return key, draw(key)
def compiled(key, lanes):
    np.random.rand()
    looped, chosen, shared = jax.random.split(key, 5)[2:]
    steps = jax.lax.scan(step, looped, length=3)[1]
    one_lane = jax.vmap(lambda lane: jax.lax.cond(lane, draw, lambda _: np.uint32(0), chosen))(lanes)
    return steps, one_lane, draw(shared), draw(jax.random.clone(shared)), jax.random.randint(key, (), 0, 2)
key = np.zeros(2, np.uint32)
draw(key)
jax.jit(compiled)(key, np.array([False, True]))
quick = jax.jit(draw)
for seed in (1, 2, 3): quick(key + seed)
quick(key + 3)
"""
# The rows of the calls that lead to each earlier and later draw, and how often; then all draws, and those on the host.
_EXPECTED = ([([13, 8, 4, 2], [13, 8, 4, 2], 2), ([12, 2], [13, 10], 1), ([15, 2], [16, 2], 1)], 12, 1)


def _observe() -> object:
    hooks.install()
    run.current = record = run.Record()
    exec(compile(_PROGRAM, "trial", "exec"), {})
    repeats = [
        (*([frame.row for frame in calls(origin.stack)] for origin in (repeat.earlier, repeat.later)), repeat.times)
        for repeat in record.ended().repeats
    ]
    return repeats, record.ledger and record.ledger.draws, len(record.host_draws)


def main() -> int:
    if find_spec("jax") is None:
        print(f"jax is not installed for {sys.executable}; install keylint in the program's own environment")
        return 1
    try:
        if _observe() == _EXPECTED:
            return 0
        fault = "it did not see a known repeat as it should"
    except Exception as error:
        fault = f"{type(error).__name__}: {' '.join(str(error).split())}"
    print(f"cannot watch jax {metadata.version('jax')} ({fault}). The audit is tested on jax {TESTED}")
    return 1


if __name__ == "__main__":
    sys.exit(main())
