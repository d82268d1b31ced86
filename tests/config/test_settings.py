"""`[tool.keylint]`, and flags over it."""

import re
from pathlib import Path

import pytest

from keylint.config.patterns import patterns
from keylint.config.selection import ALL_CODES, DEFAULT_CODES, FILE_CODES, Selection, prefixes
from keylint.config.settings import READERS


@pytest.fixture
def configure(write):
    return lambda text, name="pyproject.toml": write(name, f"[tool.keylint]\n{text}\n")


def test_the_longest_prefix_decides():
    assert Selection(("KEY101",), (), ("KEY1",)).over(DEFAULT_CODES) == {"KEY101"} | FILE_CODES
    assert Selection(("KEY101",), (), ("KEY101", "KEY0")).over(DEFAULT_CODES) == set()
    assert Selection(prefixes(["ALL"]), (), prefixes(["key-reused"])).over(DEFAULT_CODES) == ALL_CODES - {"KEY101"}
    assert Selection(None, ("KEY901",)).over(DEFAULT_CODES) - DEFAULT_CODES == {"KEY901"}


@pytest.mark.parametrize(
    ("pattern", "path", "covered"),
    [
        ("a.py", "src/a.py", True),
        ("src", "src/deep/a.py", True),
        ("./src/", "src/a.py", True),
        ("src/*.py", "src/deep/a.py", True),
        ("src/**/a.py", "src/a.py", True),
        ("**/{docs,tests}/*", "tests/a.py", True),
        ("/home/project/src", "src/a.py", True),
        ("src/*.py", "other/src/a.py", False),
        ("project", "src/a.py", False),
        ("home", "src/a.py", False),
    ],
)
def test_patterns(pattern, path, covered):
    root = Path("/home/project")
    assert patterns(root, [pattern]).cover(root / path) == covered


def test_each_file_takes_the_nearest_table(configure, write, found, reuse):
    configure('ignore = ["KEY101"]')
    configure("", "strict/pyproject.toml")
    write("plain/pyproject.toml", "[project]\nname = 'plain'\n")
    for name in ("a.py", "strict/deep/a.py", "plain/a.py"):
        write(name, reuse)
    assert found() == ["strict/deep/a.py:6 KEY101"]
    assert len(found("--isolated")) == len(found("--select=KEY101")) == len(found("--extend-select=KEY1")) == 3
    assert len(found("--config", "strict/pyproject.toml")) == 3
    assert found("--config", write("keylint.toml", 'select = ["KEY2"]')) == []


def test_per_file_ignores(configure, write, found, reuse):
    for name in ("a.py", "examples/b.py", "src/c.py"):
        write(name, reuse)
    configure('per-file-ignores = {"examples/*" = ["KEY1"], "a.py" = ["KEY102"]}')
    assert found() == ["a.py:6 KEY101", "src/c.py:6 KEY101"]
    configure('per-file-ignores = {"!src/**" = ["ALL"]}')
    assert found() == ["src/c.py:6 KEY101"]


def test_a_named_path_is_excluded_only_by_force(configure, write, found, reuse):
    configure('exclude = ["old"]')
    write("old/a.py", reuse)
    write("b.py", reuse)
    assert found() == ["b.py:6 KEY101"]
    assert found("--exclude", "b.py") == found("old/a.py") == found("old") == ["old/a.py:6 KEY101"]
    assert found("--force-exclude", "old/a.py", "old") == []
    assert found("--force-exclude", "--stdin-filename=old/a.py", stdin=reuse) == []


def test_settings_for_the_run(configure, write, cli, legacy):
    configure('fail-on = "note"\noutput-format = "concise"')
    write("a.py", legacy)
    run = cli()
    assert (run.status, run.out[:7]) == (1, "a.py:3:")
    assert cli("--fail-on=error").status == 0


def test_a_project_names_its_own_functions(configure, write, found):
    write("a.py", "import jax, mylib\n\ndef f(key):\n    return jax.random.normal(key), mylib.stamp(key)\n")
    assert found() == ["a.py:4 KEY101"]
    configure('key-ignorers = ["mylib.stamp"]')
    assert found() == []


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("selct = []", "`selct`; did you mean `select`"),
        ("include_tests = true", "did you mean `include-tests`"),
        ('select = ["KEY777"]', "KEY777"),
        ('select = "KEY101"', "`select`: expected a list"),
        ('per-file-ignores = {"a.py" = ["E501"]}', "E501"),
        ('fail-on = "fatal"', "fatal"),
        ('include-tests = "yes"', "true or false"),
        ('key-makers = ["a b"]', "dotted name"),
        ("confirm = true", "only the --confirm flag"),
        ("select = [", "not valid TOML"),
    ],
)
def test_a_wrong_setting_is_named(configure, cli, text, named):
    configure(text)
    run = cli()
    assert (run.status, run.out) == (2, "")
    assert "pyproject.toml" in run.err and named in run.err


def test_every_setting_is_documented(checkout):
    page = (checkout / "docs/configuration.md").read_text()
    assert set(READERS) <= set(re.findall(r"^\| `([a-z-]+)`", page, re.MULTILINE))
