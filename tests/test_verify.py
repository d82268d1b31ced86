"""`--fix --verify`, on real JAX."""

import os
import signal
import subprocess
import time

import pytest

from keylint.verify.runs import Command
from keylint_audit.watch import Watch

DEPENDENCY = """\
def width(key):
    return key.size

def word(key):
    return int(key[1])
"""
MAIN = """\
import jax, old
from jax.random import PRNGKey

def lose(key):
    return eval("key")

def never():
    return lose(PRNGKey(9)), jax.random.bits(PRNGKey(8))

print("é", jax.random.bits(lose(PRNGKey(0))))
key = PRNGKey(1)
print(jax.random.bits(key, (old.width(key),)))
print(old.word(PRNGKey(2)))
print(jax.vmap(jax.random.bits)(lose(jax.vmap(jax.random.PRNGKey)(jax.numpy.arange(3, 5)))))
lose(jax.random
    .PRNGKey(5))
"""
LOST = 'import jax\njax.random.bits((lambda key: eval("key"))(jax.random.PRNGKey(0)))\n'


def test_what_a_run_shows_harmless_migrates(shell, write, tmp_path, monkeypatch):
    (tmp_path / "old.py").write_text(DEPENDENCY)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    write(".git/HEAD")
    path = write("my main.py", "\ufeff" + MAIN.replace("\n", "\r\n"))
    run = shell("keylint", "--select=KEY401", "--fix", "--verify", "python 'my main.py'", "--output-format=json")
    wanted = MAIN.replace("PRNGKey(0", "jax.random.key(0").replace("PRNGKey(8", "jax.random.key(8")
    assert path.read_bytes().decode() == "\ufeff" + wanted.replace(".PRNGKey", ".key").replace("\n", "\r\n")
    assert "7 `PRNGKey` calls, 3 verified and migrated, 1 not seen to run and migrated by" in run.err
    assert "3 left raw (2 by what a run showed)" in run.err
    _, width, word = (finding["message"] for finding in run.json)
    assert "made 1 draw of shape" in width and "my main.py:12, not 0" in width
    assert "exited with status 1 (IndexError" in word


def test_printed_numbers_count_and_keys_that_meet_unseen_go_together(cli, write):
    text = """\
import jax, time
lose = lambda key: eval("key")
assert lose(jax.random.PRNGKey(1)).ndim == lose(jax.random.PRNGKey(2)).ndim
print(lose(jax.random.PRNGKey(3)).size, jax.random.bits(jax.random.key(0)))
print(time.process_time(), "s")
"""
    path = write("main.py", text)
    [kept] = cli("--select=KEY401", "--fix", "--verify", "python main.py", "--output-format=json").json
    assert path.read_text() == text.replace("PRNGKey", "key", 2)
    assert kept["message"].endswith("the command printed other numbers")


def test_draws_that_never_repeat_are_judged_by_the_ending(shell, write):
    path = write("main.py", LOST.replace("(0)", "(time.time_ns() % 2**31)").replace("jax\n", "jax, time\n"))
    run = shell("keylint", "--fix", "--verify", "python main.py")
    assert "Two plain runs drew differently at main.py:2" in run.err and "PRNGKey" not in path.read_text()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("python -c 'raise SystemExit(3)'", "exited with status 3; nothing was changed"),
        ("no-such-program -x", "cannot start `no-such-program`"),
        ("python 'main.py", "no closing quotation"),
        ("cd src && pytest", "no shell reads the command"),
        ("pytest -k 'a or b'; true", "to use `;`"),
        ("CI=1 pytest", "to use `CI=`"),
        ("python -c \"1 > 0; exit('a|b')\"", "exited with status 1"),
        ("", "needs a command"),
    ],
)
def test_a_command_that_does_not_work_changes_nothing(command, cause, cli, write, legacy):
    path = write("main.py", legacy)
    run = cli("--fix", "--verify", command)
    assert run.status == 2 and cause in run.err and path.read_text() == legacy


@pytest.mark.parametrize(("ending", "cause"), [(0, "made 0 draws, not 1"), (4, "exited with status 4")])
def test_a_command_that_finds_its_own_results_verifies_nothing(ending, cause, cli, write):
    text = f"import os\nos.path.exists('out') and exit({ending})\nos.mkdir('out')\n{LOST}"
    path = write("main.py", text)
    run = cli("--fix", "--verify", "python main.py")
    assert (run.status, path.read_text()) == (2, text)
    assert f"when run again as it was, the command {cause}" in run.err


def test_a_call_that_the_baseline_hides_is_not_migrated_with_its_import(cli, write):
    hidden = 'from jax.random import PRNGKey\n(lambda key: eval("key"))(PRNGKey(0))\n'
    path = write("main.py", hidden)
    cli("--write-baseline", "--baseline=known.json")
    write("main.py", hidden + '(lambda key: eval("key"))(PRNGKey(1))\n')
    cli("--baseline=known.json", "--fix", "--unsafe-fixes", "--verify", "python -c pass")
    assert "(PRNGKey(0))" in path.read_text() and "import PRNGKey" in path.read_text()
    assert "(PRNGKey(1))" not in path.read_text()


def test_without_a_draw_nothing_is_verified(cli, write, legacy):
    safe, lost = write("a.py", legacy), write("b.py", LOST)
    run = cli("--fix", "--verify", "python -c pass")
    assert "nothing is verified" in run.err and "0 verified" in run.err
    assert "PRNGKey" not in safe.read_text() and lost.read_text() == LOST


def test_a_signal_ends_the_command_and_changes_nothing(write, legacy, project):
    path = write("a.py", legacy)
    write("wait.py", "import os, time\nprint(os.getpid(), file=open('pid', 'w'), flush=True)\ntime.sleep(200)\n")
    with subprocess.Popen(["keylint", "--fix", "--verify", "python wait.py"], stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not ((project / "pid").exists() and (project / "pid").read_text()):
            time.sleep(0.02)
        process.send_signal(signal.SIGTERM)
    assert process.returncode == 143 and path.read_text() == legacy
    with pytest.raises(ProcessLookupError):
        os.kill(int((project / "pid").read_text()), 0)


def test_a_run_that_is_too_slow_is_ended(project):
    with Watch() as watch:
        run = Command("python -c 'import time; time.sleep(200)'", watch, []).run([], limit=0.1)
    assert run.failure().startswith("was ended after")


def test_watching_gives_pytest_nothing_to_warn_of(write):
    write("test_a.py", "def test_a():\n    pass\n")
    with Watch() as watch:
        assert Command("pytest -W error", watch, []).run([]).status == 0
