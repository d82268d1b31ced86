"""Run each case, under the audit if the first argument is "watched", and print what happened as JSON.

The hooks cannot be taken out of JAX again, which is why this is a process of its own.
"""

import json
import sys
import traceback

from keylint.config.lookup import Configuration
from keylint_audit import hooks
from keylint_audit.record import run
from keylint_audit.reporting.outcome import outcome
from keylint_audit.reporting.places import Files

if sys.argv[1] == "watched":
    hooks.install()

import jax
import numpy as np

jax.config.update("jax_num_cpu_devices", 4)

import cases  # noqa: E402

results = {}
for name in sys.argv[2:]:
    run.current = record = run.Record()
    try:
        values = [np.asarray(leaf).tobytes().hex() for leaf in jax.tree.leaves(getattr(cases, name)(jax.random.key(7)))]
    except Exception:
        results[name] = {"error": traceback.format_exc()}
        continue
    found = outcome([record.ended()], Files(Configuration(isolated=True)))
    results[name] = {
        "values": values,
        "findings": [[finding.location.row, finding.code, finding.severity] for finding in found.findings],
        "coverage": " ".join([str(found.coverage.draws), *found.coverage.unwatched]),
    }
print(json.dumps(results))
