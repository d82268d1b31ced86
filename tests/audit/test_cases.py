"""The audit finds the marked repeats in `programs/cases.py`, counts each draw once, and changes no bit of a result."""

import ast
import json
import re
import subprocess
import sys
from pathlib import Path

PROGRAMS = Path(__file__).parent / "programs"
TEXT = (PROGRAMS / "cases.py").read_text()
CASES = {n.name: n for n in ast.parse(TEXT).body if isinstance(n, ast.FunctionDef) and not n.name.startswith("_")}
MARKERS = [
    [row, *marker]
    for row, line in enumerate(TEXT.splitlines(), 1)
    for marker in re.findall(r"  # expect: (KEY\d+) (\w+)", line)
]
# Between them these use every transform. Compiling all the cases a second time would take half a minute.
COMPARED = [
    "eager",
    "raw_and_typed",
    "scan_that_advances",
    "gradient_of_a_stuck_scan",
    "gradient_of_a_checkpointed_scan",
    "lanes_with_their_own_keys",
    "branches_under_vmap",
    "while_loop_under_vmap",
    "devices_with_their_own_keys",
    "shards_with_their_own_keys",
    "sharded_keys",
    "search_for_a_nan",
    "host_randomness_in_traces",
]


def run(mode, names):
    command = [sys.executable, "-B", PROGRAMS / "run_cases.py", mode, *names]
    done = subprocess.run(command, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_cases(subtests):
    """One test, so that pytest-xdist does not start the two runs in each of its workers."""
    watched, plain = run("watched", CASES), run("plain", COMPARED)
    for name, case in CASES.items():
        with subtests.test(name):
            assert "error" not in watched[name], watched[name]["error"]
            assert watched[name]["findings"] == [m for m in MARKERS if case.lineno <= m[0] <= case.end_lineno]
            assert watched[name]["coverage"] == ast.get_docstring(case)
            assert name not in COMPARED or watched[name]["values"] == plain[name]["values"]
