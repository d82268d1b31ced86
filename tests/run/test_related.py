"""`--include-related` reports what a named helper does to the files that were not named."""

import pytest

HELPER = "import jax\ndef add(key):\n    return jax.random.normal(key)\n"
CALLER = "import jax\nfrom noise import add\ndef f(key):\n    add(key)\n    return jax.random.bits(key)\n"


@pytest.fixture(autouse=True)
def files(write, reuse, legacy):
    write("pyproject.toml", '[tool.keylint]\nexclude = ["old"]\n')
    write("noise.py", HELPER)
    write("run/train.py", CALLER + reuse + legacy)
    write("old/train.py", CALLER)
    write("apart.py", reuse)


def test_only_faults_with_a_place_in_a_named_file_are_added(found, cli):
    assert found("noise.py") == []
    assert found("--include-related", "noise.py") == ["run/train.py:5 KEY101"]
    assert cli("--include-related", "noise.py").status == 1
    assert found("--include-related", "apart.py") == ["apart.py:6 KEY101"]


def test_a_fault_is_reported_once(found):
    assert found("--include-related", "noise.py", "run") == found("noise.py", "run")


@pytest.mark.parametrize("flag", ["--fix", "--add-noqa", "--diff"])
def test_files_that_were_not_named_are_not_changed(flag, cli, project):
    before = (project / "run/train.py").read_text()
    assert cli("--include-related", flag, "noise.py").status == 1
    assert (project / "run/train.py").read_text() == before


@pytest.mark.parametrize(
    ("body", "line"),
    [("draw(key)", "middle(key)"), ("key", "jax.random.normal(middle(key))")],
    ids=["hands the key on", "hands it back"],
)
def test_a_fault_that_a_named_helper_causes_is_added_without_a_place_in_it(found, write, reuse, body, line):
    write("new/deep.py", "import jax\ndef draw(key):\n    return jax.random.normal(key)\n")
    write("new/middle.py", f"from deep import draw\ndef middle(key):\n    return {body}\n")
    write("new/top.py", f"{reuse}from middle import middle\ndef f(key):\n    return {line}, jax.random.bits(key)\n")
    assert found("--include-related", "new/middle.py") == ["new/top.py:10 KEY101"]
