"""`keylint-audit` runs a program as `python` does, and reports on it however it ends."""

import json
import os
import subprocess
import sys

import pytest

AUDIT = (sys.executable, "-m", "keylint_audit")
# The check at the start takes seconds, so most tests leave it out.
UNCHECKED = (
    sys.executable,
    "-c",
    "from keylint_audit import command as c; c.require_working_hooks = int; exit(c.main())",
)
NOTHING = "Watched 0 draws: no findings.\nNo draw of `jax.random` was seen, so this run shows nothing about keys.\n"
REPEATS = """\
import os
os.environ["JAX_DEFAULT_PRNG_IMPL"] = "rbg"
import jax
from noise import noise
key = jax.random.key(3)
é, b = noise(key), noise(key)
for _ in range(3):
    jax.random.bits(jax.random.key(4))
"""
NOISE = "import jax\n\n\ndef noise(key):\n    return jax.random.bits(key)\n"
SIGNALLED = """\
import jax, signal, sys
signal.signal(signal.SIGALRM, lambda *_: sys.exit(3))
loop = lambda key, steps: jax.lax.fori_loop(0, steps, lambda _, key: jax.random.split(key)[0], key)
step = jax.jit(loop, donate_argnums=0)
key = step(step(jax.random.key(0), 1), 1)
for steps in (500, 500, 500, 2**31 - 1):
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        while True: key = step(key, steps)
    except SystemExit as request:
        print(request.code, *[jax.random.key_data(key).shape] if steps == 500 else [])
"""
SURROUNDINGS = """\
import atexit, pickle, sys, threading, time
class Saved: pass
print(sys.argv, sys.path[0], __name__, __file__, __package__, sys.stdin.read(), len(pickle.dumps(Saved())))
print("jax" in sys.modules, "numpy" in sys.modules)
import random, numpy as np
random.seed(1), np.random.seed(1)
print(random.random(), random.gauss(), np.random.normal(), np.random.default_rng(1).random())
print(pickle.loads(pickle.dumps(np.random.RandomState(2))).rand(), pickle.loads(pickle.dumps(random.random))())
threading.Thread(target=lambda: (time.sleep(0.1), print("thread"))).start()
atexit.register(print, "at exit")
sys.exit(7)
"""


def start(*command, **options):
    return subprocess.run(command, input="typed", capture_output=True, text=True, timeout=240, **options)


def test_report_has_both_draws_the_calls_the_key_and_the_count(write):
    write("train.py", "\ufeff" + REPEATS.replace("\n", "\r\n") + "os.chdir('/')")
    write("noise.py", NOISE)
    done = start("keylint-audit", "--output-format=json", "--output-file=out/audit.json", "train.py")
    assert (done.returncode, done.stdout, done.stderr) == (1, "", "Watched 5 draws: 2 errors.\n")
    with open("out/audit.json") as report:
        twice, looped = json.load(report)
    assert twice["message"] == "`bits` draws from a key that `bits` also draws from (1 repeat, of key [0 3 0 3])"
    assert (twice["code"], twice["filename"], twice["location"]) == ("KEY601", "train.py", {"row": 6, "column": 20})
    assert [(site["filename"], *site["location"].values(), site["message"]) for site in twice["related"]] == [
        ("noise.py", 5, 12, "both draw here"),
        ("train.py", 6, 8, "leads to the first draw"),
    ]
    assert looped["message"] == "`bits` draws from the same key again (2 repeats, such as key [0 4 0 4])"
    assert [[(step["location"]["row"], step["message"]) for step in way] for way in twice["lineage"]] == [
        [(5, "key(3)"), (5, "bits(key) <- to blame")]
    ] * 2
    assert twice["fingerprint"] != looped["fingerprint"]


def test_report_follows_an_interrupt_and_honours_the_settings(write):
    write("pyproject.toml", '[tool.keylint]\noutput-format = "concise"\nper-file-ignores = {"old.py" = ["KEY601"]}')
    write("old.py", "import jax\nfor _ in range(2): jax.random.bits(jax.random.key(9))")
    write("train.py", REPEATS + "import old\nraise KeyboardInterrupt")
    write("noise.py", NOISE)
    done = start(*UNCHECKED, "--exit-zero", "train.py")
    traceback, report = done.stderr.split("\nKeyboardInterrupt\n")
    assert done.returncode == 130
    assert "keylint" not in traceback.replace(os.getcwd(), "")
    assert [line.partition(" `")[0] for line in report.splitlines()] == [
        "train.py:6:20: KEY601",
        "train.py:8:5: KEY601",
        "Watched 7 draws: 2 errors.",
        "Left out 1 repeat that comments or settings silence.",
    ]


@pytest.mark.skipif(os.name != "posix", reason="It needs a timer that sends a signal")
def test_what_a_signal_handler_raises_reaches_the_program_with_its_state_whole(write):
    write("train.py", SIGNALLED)
    done = start(*UNCHECKED, "train.py")
    assert (done.returncode, done.stdout, done.stderr) == (0, "3 (2,)\n" * 3 + "3\n", NOTHING)


@pytest.mark.parametrize("program", [["pkg/__main__.py"], ["-m", "pkg"], ["pkg"]], ids=" ".join)
def test_the_program_sees_what_it_sees_under_python(program, write):
    write("pkg/__main__.py", SURROUNDINGS)
    arguments = [*program, "--exit-zero", "-m", "--", "x"]
    plain, watched = start(sys.executable, *arguments), start(*UNCHECKED, *arguments)
    assert (watched.returncode, watched.stdout) == (7, plain.stdout)
    assert watched.stderr == NOTHING


@pytest.mark.parametrize("text", ["def f():\n    raise ValueError(1)\nf()", "exit('message')", "def broken(:"])
def test_a_failure_reads_as_under_python(text, write):
    write("train.py", text)
    plain, watched = start(sys.executable, "train.py"), start(*UNCHECKED, "train.py")
    assert (watched.returncode, watched.stderr) == (1, plain.stderr + NOTHING)


@pytest.mark.parametrize("output_format", ["github", "sarif"])
def test_other_formats_and_exit_zero(output_format, write):
    write("train.py", "import jax, random\njax.make_jaxpr(lambda: random.random())()")
    done = start(*UNCHECKED, "--exit-zero", "--output-format", output_format, "train.py")
    assert done.returncode == 0
    assert {"github": "::error ", "sarif": '"ruleId": "KEY202"'}[output_format] in done.stderr


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["missing.py"], "missing.py: No such file"),
        (["--config=train.py", "train.py"], "not valid TOML"),
        (["--output-file=.", "train.py"], "Is a directory"),
        (["--output-file=train.py", "train.py"], "names the script itself"),
        (["python", "train.py"], "takes the place of `python`: leave it out"),
        (["pytest"], "if it is a Python script, name /"),
        (["--record=train.py", "train.py"], "would overwrite a file that is not a record"),
        (["--record=.", "train.py"], "must be a plain file"),
        (["--record=a", "--against=a", "train.py"], "must name different files"),
        (["--against=missing.keys", "train.py"], "missing.keys: No such file"),
        (["--against=train.py", "train.py"], "not a record"),
        (["--max-draws=0", "train.py"], "at least 1"),
        ([], "name the script"),
    ],
)
def test_a_mistake_stops_it_before_the_program_runs(arguments, message, write):
    write("train.py", "print('ran')")
    done = start(*AUDIT, *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_it_refuses_where_the_hooks_see_nothing(write, project):
    write("train.py", "print('ran')")
    # As a later JAX might, this one calls the function that is hooked by another way.
    write(
        "site/sitecustomize.py",
        "import jax, types\nfrom jax._src.random import core\n"
        "jax.random.bits = types.FunctionType(core.bits.__code__, dict(vars(core)), None, core.bits.__defaults__)\n"
        "jax.random.bits.__kwdefaults__ = core.bits.__kwdefaults__",
    )
    done = start(*AUDIT, "train.py", env=os.environ | {"PYTHONPATH": str(project / "site")})
    assert (done.returncode, done.stdout) == (2, "")
    assert "cannot watch jax" in done.stderr and "did not see a known repeat" in done.stderr


def test_pickled_functions_work_with_and_without_the_audit(write):
    pytest.importorskip("cloudpickle")
    write(
        "send.py",
        "import cloudpickle, copy, jax, pathlib, pickle, random\n"
        "step = jax.jit(lambda key: jax.random.bits(key))\n"
        "step(jax.random.key(0)), step(jax.random.key(1))\n"
        "sent = cloudpickle.dumps((step, jax.nn.relu, random.random, pickle.loads(pickle.dumps(jax.vmap))))\n"
        "pathlib.Path('sent').write_bytes(sent)\n"
        "for seed, twin in enumerate([copy.deepcopy(step)] * 3 + [pickle.loads(sent)[0]] * 3, 2):\n"
        "    print(twin(jax.random.key(seed)))\n",
    )
    write(
        "receive.py",
        "import jax, pathlib, pickle, sys\n"
        "sys.modules['keylint_audit'] = None\n"
        "step, relu, uniform, vmap = pickle.loads(pathlib.Path('sent').read_bytes())\n"
        "vmap(relu)(jax.numpy.array([uniform()]))\n"
        "for seed in range(2, 8):\n"
        "    print(step(jax.random.key(seed)))\n",
    )
    sent, received = start(*UNCHECKED, "send.py"), start(sys.executable, "receive.py")
    assert (sent.returncode, sent.stderr) == (0, "Watched 8 draws: no findings.\n")
    assert (received.returncode, received.stdout) == (0, sent.stdout)
