"""Confirming under each way of starting a process, and without what only POSIX has."""

import multiprocessing
import os
import subprocess
import sys

import pytest

PROGRAM = "import jax\ndef größe(key):\n    jax.random.normal(key)\n    jax.random.normal(key)\n"
# Each process that the run starts imports this first, the runtime's worker too.
SITECUSTOMIZE = """
import multiprocessing, os, signal, sys
multiprocessing.set_start_method({method!r})
if {bare}:
    import subprocess
    sys.modules.update(dict.fromkeys(["resource", "fcntl", "pwd", "grp", "termios"]))
    for name in ("SIGALRM", "SIGHUP", "alarm", "setitimer", "pthread_sigmask"):
        vars(signal).pop(name, None)
    for name in ("fork", "killpg", "setsid", "getuid", "chown"):
        vars(os).pop(name, None)
open(os.path.join(os.path.dirname(__file__), f"ran-{{os.getpid()}}"), "w").write(" ".join(sys.orig_argv))
"""


@pytest.mark.parametrize(
    ("method", "bare"), [*((method, False) for method in multiprocessing.get_all_start_methods()), ("spawn", True)]
)
def test_a_finding_is_confirmed(method, bare, project, tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    (site / "sitecustomize.py").write_text(SITECUSTOMIZE.format(method=method, bare=bare))
    (project / "größe.py").write_text(PROGRAM, encoding="utf-8")
    paths = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))
    done = subprocess.run(
        [sys.executable, "-m", "keylint", "--confirm", "--repro", "scripts", "--no-cache"],
        env={**os.environ, "PYTHONPATH": paths},
        capture_output=True,
    )
    assert b"confirmed: line 3 and line 4 both drew from key" in done.stdout, done.stderr
    assert len(list((project / "scripts").iterdir())) == 1
    assert any("keylint_runtime.worker" in path.read_text() for path in site.glob("ran-*"))
