"""`pytest --keylint` on a small project."""

import os
import re
import subprocess
import sys

import pytest

LIBRARY = """\
'''
>>> _ = bad(jax.random.key(0))
'''
import jax, numpy as np
def good(key): return jax.random.bits(key)
def bad(key): return good(key), good(key)
def stuck(key): return jax.lax.scan(lambda key, _: (key, good(key)), key, length=2)
def frozen(x): return x + np.random.rand()
fast = jax.jit(good)
"""
TESTS = """\
import subprocess, sys, unittest
import jax, numpy as np, pytest
from library import *
from tests.checks import is_steady
KEY = jax.random.key(0)
def test_once(): good(KEY)
def test_child(): subprocess.run([sys.executable, "-c", ""])
def test_once_more(): good(KEY)
def test_two_calls(): assert good(KEY) == good(KEY)
def test_calls_in_a_loop(): [fast(KEY) for _ in range(2)], [good(KEY) for _ in range(2)]
def test_calls_under_jit(): jax.jit(lambda key: [good(key) for _ in range(2)])(KEY)
def test_calls_under_vmap(): jax.vmap(lambda x: x + good(KEY))(np.arange(2))
def test_from_a_helper(): assert is_steady(good, KEY)
def test_own_draws(): jax.random.bits(KEY), jax.random.bits(KEY)
def test_within_a_call(monkeypatch): monkeypatch.chdir("tests"), bad(KEY)
def test_within_a_compiled_call(): jax.jit(stuck)(KEY)
def test_host(): jax.make_jaxpr(frozen)(1.0)
@pytest.mark.no_keylint
def test_exempt(): bad(KEY)
class Case(unittest.TestCase):
    def test_method(self): bad(KEY)
"""
WITHIN_A_CALL = {"within_a_call", "within_a_compiled_call", "host", "method", "library"}
ACROSS_CALLS = {"two_calls", "calls_in_a_loop", "calls_under_jit", "calls_under_vmap", "from_a_helper", "own_draws"}


def run_pytest(*arguments):
    command = [sys.executable, "-m", "pytest", "--strict-markers", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=240)


@pytest.mark.parametrize(
    "options, failing", [(["-n1"], WITHIN_A_CALL), (["--keylint-scope=test"], WITHIN_A_CALL | ACROSS_CALLS)]
)
def test_it_fails_the_tests_that_repeat(options, failing, write):
    write("library.py", LIBRARY)
    write("test_library.py", TESTS)
    write("tests/checks.py", "def is_steady(function, key): return function(key) == function(key)")
    done = run_pytest("--keylint", "--doctest-modules", *options)
    assert set(re.findall(r"^FAILED .*::(?:test_)?(\w+)", done.stdout, re.MULTILINE)) == failing, done.stdout
    assert done.returncode == 1
    assert "--> library.py:6:33" in done.stdout and "../library.py" not in done.stdout
    assert f"Watched 24 draws: 12 tests drew, and {len(failing)} had findings." in done.stdout
    assert "Not watched: draws in the processes that tests started." in done.stdout


def test_it_loads_nothing_until_it_is_switched_on(write):
    write(
        "test_modules.py",
        "import sys, pytest\n@pytest.mark.no_keylint\ndef test_modules():\n"
        "    loaded = {name for name in sys.modules if name.startswith(('keylint', 'jax.'))}\n"
        "    assert loaded == {'keylint_audit', 'keylint_audit.plugin'}",
    )
    done = run_pytest()
    assert done.returncode == 0, done.stdout


def test_it_loads_in_a_pytest_that_lacks_the_newer_names(write):
    """As pytest 6.2 does."""
    write("test_plain.py", "def test_plain(): pass")
    start = "import pytest; del pytest.Parser, pytest.Config, pytest.StashKey; exit(pytest.main())"
    command = [sys.executable, "-c", start, "-p", "keylint_audit.plugin"]
    options = {"env": os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}, "capture_output": True, "text": True}
    assert subprocess.run(command, **options).returncode == 0
    assert "--keylint needs pytest 7 or later" in subprocess.run([*command, "--keylint"], **options).stderr
