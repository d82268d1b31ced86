"""Child processes are watched however they start and end, and so is any command under a `Watch`."""

import json
import multiprocessing
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from keylint_audit.record import process
from keylint_audit.watch import Draw, Watch

UNCHECKED = (
    sys.executable,
    "-c",
    "from keylint_audit import command as c; c.require_working_hooks = int; exit(c.main())",
)
METHODS = multiprocessing.get_all_start_methods()
WORKERS = """\
import multiprocessing, os, subprocess, sys
def work(seed):
    import jax
    jax.random.bits(jax.random.key(0))
    jax.random.bits(jax.random.key(seed)), seed == 9 and jax.random.bits(jax.random.key(seed))
if __name__ == "__main__":
    for seed, method in enumerate(sys.argv[1:], 1):
        with multiprocessing.get_context(method).Pool(1) as pool:
            pool.apply(work, [seed])
    subprocess.run([sys.executable, "-c", "import train; train.work(9)"], env={**os.environ, "PYTHONPATH": "."})
    subprocess.run([sys.executable, "-I", "-c", ""])
"""
ENDLESS = """\
import jax
@jax.jit
def train(key):
    step = lambda state: (state[0] + 1, jax.random.normal(jax.random.fold_in(key, state[0])))
    return jax.lax.while_loop(lambda state: state[1] < 100, step, (0, 0.0))
train(jax.random.key(0))
"""
KILLED = """\
import itertools, jax, os, signal, threading
print(signal.getsignal(signal.SIGTERM) is signal.SIG_DFL, flush=True)
draw = jax.jit(lambda step: jax.random.bits(jax.random.fold_in(jax.random.key(0), step)))
for step in itertools.count():
    draw(step)
    if step == 1: threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGTERM)).start()
"""
TERMINATED = """\
import multiprocessing, os, time
def stuck(ready):
    ready.send(True), sum(range(10**12))
context = multiprocessing.get_context("fork")
for wait in [True] + [False] * 10:
    ours, theirs = context.Pipe()
    child = context.Process(target=stuck, args=[theirs])
    child.start(), wait and ours.recv() and time.sleep(0.1), child.terminate(), child.join(20)
    print(child.exitcode), child.kill()
"""
WITHOUT_POSIX = """\
import os, signal, sys
for name in ("fork", "register_at_fork", "getuid", "chown", "killpg"): delattr(os, name)
for name in ("pthread_kill", "setitimer", "alarm", "SIGALRM", "SIGHUP", "SIGKILL"): delattr(signal, name)
sys.modules.update(dict.fromkeys(("resource", "fcntl", "pwd", "grp")))
"""
posix_only = pytest.mark.skipif(os.name != "posix", reason="Windows sends no SIGTERM")


def test_workers_of_every_kind_are_watched(write, shell):
    write("train.py", WORKERS)
    done = shell(*UNCHECKED, "--output-format=json", "--output-file=found.json", "train.py", *METHODS)
    between, within = json.loads(Path("found.json").read_text())
    assert (between["code"], between["severity"], between["location"]["row"]) == ("KEY602", "warning", 4)
    assert between["message"].endswith(f"({len(METHODS)} keys)")
    assert (within["code"], within["location"]["row"]) == ("KEY601", 5)
    assert within["lineage"][1][0]["message"] == "key(seed) <- to blame"
    assert done.err.splitlines() == [
        f"Watched {2 * len(METHODS) + 3} draws: 1 error, 1 warning.",
        "Not watched: draws in a child process that Python runs with -E, -I or -S.",
    ]


def test_max_draws_ends_a_compiled_loop_in_a_child_without_what_only_posix_has(write, project):
    write("site/sitecustomize.py", WITHOUT_POSIX if os.name == "posix" else "")
    write("train.py", ENDLESS)
    write("start.py", "import subprocess, sys\nwhile True: subprocess.run([sys.executable, 'train.py'])")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(project / "site"), *sys.path])}
    command = [*UNCHECKED, "--max-draws=100", "--record=run.keys", "start.py"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stderr
    assert done.stderr.endswith("Ended the program at --max-draws 100.\n")
    assert 100 <= sum(each.facts.draws for each in process.load(Path("run.keys"))) < 100_000


@posix_only
def test_sigterm_leaves_a_whole_record_and_a_report(write, shell):
    write("train.py", KILLED)
    done = shell(*UNCHECKED, "--record=out/run.keys", "train.py")
    assert (done.status, done.out) == (-signal.SIGTERM, "True\n")
    [recorded] = process.load(Path("out/run.keys"))
    assert done.err == f"Watched {len(recorded.rows['key']):,} draws: no findings.\n"
    assert os.listdir("out") == ["run.keys"]


@posix_only
def test_terminate_ends_a_child_that_has_just_begun_or_is_in_native_code(write, shell):
    write("train.py", TERMINATED)
    done = shell(*UNCHECKED, "train.py")
    assert (done.status, done.out, done.err.count("Watched")) == (0, f"{-signal.SIGTERM}\n" * 11, 1)


def test_a_job_that_starts_after_the_run_is_not_watched(shell):
    with Watch(max_draws=1) as watch:
        environment = watch.environment(os.environ)
    assert shell(sys.executable, "-c", "import os; print(os._exit)", env=environment).out.startswith("<built-in")


def test_a_watch_sees_the_same_draws_from_raw_and_typed_keys(write, project):
    program = """\
import jax, sys
key = getattr(jax.random, sys.argv[1])(0)
jax.jit(lambda key: jax.random.bits(key, [2]))(key)
jax.random.bits(jax.random.fold_in(key, 1), (key.size,))
jax.random.bits(jax.random.fold_in(key, 2 + key.ndim))
"""
    path, seen = str(write("main.py", program).resolve()), []
    with Watch() as watch:
        for maker in ("PRNGKey", "key"):
            subprocess.run([sys.executable, "main.py", maker], env=watch.environment(os.environ), check=True)
            seen.append(watch.seen())
    raw, typed = seen
    assert [draw for draw in raw.draws if raw.draws[draw] == typed.draws.get(draw)] == [Draw(path, 3, "bits", "(2,)")]
    assert [draw.shape for run in seen for draw in run.draws if draw.row == 4] == ["(2,)", "(1,)"]
    assert raw.unwatched == typed.unwatched == []
