"""Flags, exit status and bad input."""

import re

import pytest

from keylint.cli.options import parser
from keylint_rules import RULES, page


def test_findings_go_to_standard_output_and_the_summary_to_standard_error(cli, write, reuse):
    write("b.py", reuse)
    write("a.py", reuse)
    run = cli("b.py", "--output-format=concise", "a.py")
    assert [line[:17] for line in run.out.splitlines()] == ["a.py:6:28: KEY101", "b.py:6:28: KEY101"]
    assert run.err.startswith("Checked 2 files: 2 errors.\n")


@pytest.mark.parametrize(
    ("flags", "needs"),
    [
        ("--output-format=json", "1 needs --fix --unsafe-fixes"),
        ("--output-format=full", "1 may have a cure (see --diff --unsafe-fixes)"),
        ("--output-format=concise --unsafe-fixes", "1 needs --fix --unsafe-fixes"),
        ("--output-format=concise --diff", "1 needs --fix --unsafe-fixes"),
        ("--output-format=concise", "1 may have a cure (see --diff --unsafe-fixes)"),
        ("--statistics", "1 needs --fix --unsafe-fixes"),
    ],
)
def test_the_summary_promises_only_cures_that_were_checked(flags, needs, cli, write, reuse):
    write("a.py", reuse)
    assert f"Of these, {needs}." in cli(*flags.split()).err


@pytest.mark.parametrize(
    ("flags", "is_followed"),
    [
        ("--output-format=concise", False),
        ("--output-format=concise --select=KEY4", False),
        ("--output-format=concise --select=KEY401", True),
        ("--output-format=concise --extend-select=legacy-prngkey", True),
        ("--output-format=concise --fix", True),
        ("--output-format=json", True),
        ("--output-format=sarif", True),
    ],
)
def test_raw_keys_are_followed_only_where_that_shows(flags, is_followed, cli, write):
    write("a.py", "import jax, numpy\nnumpy.save('key', jax.random.PRNGKey(0))\n")
    run = cli(*flags.split())
    assert ("stays raw" in run.out) == is_followed
    assert ("1 may have a safe fix (see --diff)" in run.err) != is_followed


def test_damage_that_only_a_cure_meets_changes_no_finding(cli, found, write, reuse):
    write("a.py", reuse + "from jax import numpy as jnp,\n" + "# Too long to be parsed whole.\n" * 100)
    assert cli("--output-format=concise", "--no-cache").out.startswith("a.py:6:28: KEY101")
    assert found("--no-cache") == ["a.py:6 KEY101"]


def test_exit_status(cli, reuse, legacy):
    assert cli("-", stdin=reuse).status == cli("-", "--fail-on=note", stdin=legacy).status == 1
    assert cli("-", stdin=legacy).status == cli("-", "--exit-zero", stdin=reuse).status == cli().status == 0


def test_standard_input_stands_for_the_named_file(found, write, reuse):
    write("src/a.py", "saved = 'text'\n")
    assert found("-", stdin=reuse) == ["-:6 KEY101"]
    assert found("--stdin-filename=./src/a.py", "-", stdin=reuse) == ["src/a.py:6 KEY101"]


def test_noqa(found, reuse):
    assert found("-", stdin=reuse.replace("uniform(key, (2,))", "uniform(key, (2,))  # noqa: KEY101")) == []
    assert found("-", stdin=reuse + "# keylint: noqa\n") == []
    assert found("-", stdin=reuse + "x = = jax.random.key(0)  # noqa\n") == ["-:8 KEY001"]


def test_the_summary_says_that_tests_were_left_out_unless_included(cli, found, reuse):
    text = reuse.replace("def sample", "def test_sample").replace("return", "assert")
    run = cli("-", stdin=text)
    assert (run.status, run.out) == (0, "") and "Test functions were not checked for reuse" in run.err
    assert found("-", "--include-tests", stdin=text) == ["-:6 KEY101"]


def test_bad_files_are_findings_and_the_others_are_still_checked(found, write, project, reuse):
    write("broken.py", reuse + "def f(key:\n")
    write("bytes.py", reuse.encode() + b"# \xff\n")
    write("deep.py", reuse + "key = " + " or ".join(["key"] * 20_000) + "\n")
    write("good.py", reuse)
    write("unrelated.py", "print 'hello'\n")
    (project / "loop.py").symlink_to("loop.py")
    assert found(".", "loop.py", "missing.py", "--select=KEY101") == [
        "broken.py:8 KEY001",
        "bytes.py:1 KEY001",
        "deep.py:8 KEY002",
        "good.py:6 KEY101",
        "loop.py:1 KEY001",
        "missing.py:1 KEY001",
    ]


def test_without_shortcuts_every_file_is_parsed(found, monkeypatch):
    monkeypatch.setenv("KEYLINT_NO_SHORTCUTS", "1")
    assert found("-", stdin="print 'hello'\n") == ["-:1 KEY001"]


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("--sel KEY101", "--sel"),
        ("--select KEY101,KEY999", "KEY999"),
        ("--ignore key101", "did you mean `KEY101`"),
        ("--select=", "--select"),
        ("--jobs 0", "--jobs"),
        ("--output-format xml", "xml"),
        ("--config none.toml", "none.toml"),
        ("--explain KEY999", "KEY999"),
        ("--fix --add-noqa", "--add-noqa"),
        ("--repro out", "--confirm"),
        ("--statistics --output-format sarif", "--statistics"),
        ("- a.py", "standard input"),
    ],
)
def test_a_wrong_flag_is_named(cli, arguments, named):
    run = cli("--exit-zero", *arguments.split())
    assert (run.status, run.out) == (2, "") and named in run.err


def test_explain_and_version(cli):
    assert cli("--explain", "KEY102").out == cli("--explain", "split-without-reassign").out == page("KEY102")
    assert [line[:6] for line in cli("--explain").out.splitlines()] == sorted(rule.code for rule in RULES)
    assert re.fullmatch(r"keylint \d+\.\d+\S*\n", cli("--version").out)


def test_every_flag_is_documented(checkout):
    flags = set(re.findall(r"(?<![\w-])--(?!no-|help)[a-z-]*[a-z]\b(?!-)", parser().format_help()))
    assert flags <= set(re.findall(r"--[a-z-]+", (checkout / "docs/configuration.md").read_text()))
