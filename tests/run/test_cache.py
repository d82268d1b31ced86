"""The cache changes no result, and spares the checks whose files are unchanged."""

import os
import random
import shutil
import subprocess
from pathlib import Path

import pytest

import keylint
from keylint.config.settings import OUTPUT_FORMATS
from keylint.run import cache, check, tasks

DRAWS = "import jax\ndef add(key):\n    return jax.random.normal(key)\n"
IDLE = "import jax\ndef add(key):\n    return jax.random.clone(key)\n"
CALLER = "import jax\nfrom {} import add\ndef f(key):\n    add(key)\n    return jax.random.bits(key)\n"
MODULES = ("a", "b", "pkg", "pkg.c", "pkg.d")
PATHS = ("a.py", "b.py", "b/__init__.py", "src/a.py", "pkg.py", "pkg/__init__.py", "pkg/c.py", "pkg/d.py", "run/e.py")
TEXTS = (
    DRAWS,
    IDLE,
    "import jax\ndef add(key:\n",
    "import jax\nKEY = jax.random.PRNGKey(0)\n",
    *(CALLER.format(module) for module in MODULES),
    *(f"from {module} import *\n" for module in MODULES),
    *(f"from {module} import KEY, add\nprint(KEY[0])\n" for module in MODULES),
)


@pytest.fixture(autouse=True)
def in_its_usual_place(project, monkeypatch):
    monkeypatch.delenv("KEYLINT_CACHE_DIR")


@pytest.fixture
def checked(monkeypatch):
    """The names of the files that were really checked since the last call."""
    names = []

    def watched(source, *arguments, **options):
        names.append(source.filename)
        return check.check(source, *arguments, **options)

    monkeypatch.setattr(tasks, "check", watched)
    return lambda: sorted(names.pop() for _ in range(len(names)))


@pytest.fixture
def pair(write):
    write("pyproject.toml")
    write("noise.py", DRAWS)
    write("train.py", CALLER.format("noise"))


@pytest.mark.parametrize("seed", range(3))
def test_no_edit_makes_it_differ_from_a_run_without_it(seed, cli, write, project):
    chance = random.Random(seed)
    write("pyproject.toml")
    for path in PATHS:
        write(path, chance.choice(TEXTS))
    reports = set()
    for _ in range(40):
        path, other = (project / name for name in chance.sample([*PATHS, "pyproject.toml", "pkg/pyproject.toml"], 2))
        action = chance.choice(["write", "write", "move", "delete"])
        if action == "write" or not path.exists():
            write(path, "" if path.suffix == ".toml" else chance.choice(TEXTS))
        elif action == "move" and path.suffix == other.suffix:
            path.replace(other)
        else:
            path.unlink()
        arguments = ("--output-format=json", *chance.choice([(), (), ("pkg",), ("--select=KEY1",)]))
        run = cli(*arguments)
        assert run == cli("--no-cache", *arguments)
        reports.add(run.out)
    assert len(reports) > 5


def test_only_what_an_edit_bears_on_is_checked_again(pair, cli, write, checked, reuse):
    write("apart.py", reuse)
    assert cli() == cli()
    assert checked() == ["apart.py", "noise.py", "train.py"]
    before = os.stat("noise.py")
    os.utime(write("noise.py", IDLE.replace("clone", "clone ")), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "train.py" not in cli().out
    assert checked() == ["noise.py", "train.py"]


def test_a_new_importer_takes_a_safe_fix_away(cli, write):
    write("pyproject.toml")
    write("keys.py", "import jax\nKEY = jax.random.PRNGKey(0)\n")
    assert cli("--output-format=json").json[0]["fix"]["applicability"] == "safe"
    write("new/reader.py", "from keys import KEY\nprint(KEY[0])\n")
    assert cli("--output-format=json", "keys.py").json[0]["fix"] is None


@pytest.mark.parametrize("flag", [*(f"--output-format={name}" for name in OUTPUT_FORMATS), "--diff", "--confirm"])
def test_cached_results_are_whole(flag, pair, cli, write, legacy, reuse, notebook):
    write("légacy.py", legacy + reuse.replace("sample", "test_sample"))
    write("cells.ipynb", notebook("x = = 1", "%time x = 1", reuse))
    assert cli(flag) == cli(flag) == cli(flag, "--no-cache")


def test_only_a_result_with_nothing_to_fix_serves_every_format(cli, write, checked, reuse, legacy):
    write("clean.py", DRAWS)
    write("reuse.py", reuse)
    write("legacy.py", legacy)
    brief = cli("--output-format=concise")
    assert checked() == ["clean.py", "legacy.py", "reuse.py"]
    whole = cli("--output-format=json")
    assert checked() == ["legacy.py", "reuse.py"]
    assert cli("--output-format=concise") == brief and checked() == []
    assert whole == cli("--output-format=json", "--no-cache")
    assert [finding["fix"]["applicability"] for finding in whole.json] == ["safe", "unsafe"]


def test_settings_and_the_current_folder_are_part_of_a_result(pair, found, write, project, monkeypatch):
    assert found() == ["train.py:5 KEY101"]
    monkeypatch.chdir(write("sub/empty.py").parent)
    assert found("..") == ["../train.py:5 KEY101"]
    write("pyproject.toml", '[tool.keylint]\nkey-ignorers = ["noise.add"]\n')
    assert found("..") == []
    assert [path.parent for path in project.rglob(cache.FOLDER_NAME)] == [project]


def test_other_code_of_the_same_version_reuses_nothing(pair, found, checked, tmp_path, monkeypatch):
    found()
    copy = Path(shutil.copytree(keylint.__path__[0], tmp_path / "keylint"))
    (copy / "engine.py").write_text("")
    monkeypatch.setattr(keylint, "__path__", [str(copy)])
    monkeypatch.setattr(cache, "_build", cache._build.__wrapped__)
    found()
    assert checked().count("train.py") == 2


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-9], lambda data: data.replace(b"KEY101", b"KEY102")]
)
def test_a_damaged_cache_is_replaced(damage, pair, cli, project, checked):
    first = cli()
    [stored] = (project / cache.FOLDER_NAME).glob("*.json")
    stored.write_bytes(damage(stored.read_bytes()))
    assert cli() == cli() == first
    assert checked().count("train.py") == 2


def test_a_cache_that_cannot_be_written_changes_nothing(pair, cli, write):
    write(cache.FOLDER_NAME, "a file in the folder's place")
    assert cli() == cli("--no-cache")


def test_a_passing_fault_is_not_kept(pair, found, monkeypatch):
    def fail(*_, **__):
        raise MemoryError

    with monkeypatch.context() as patch:
        patch.setattr(check, "analyse", fail)
        assert found("train.py") == ["train.py:1 KEY002"]
    assert found("train.py") == ["train.py:5 KEY101"]


def test_where_it_lies(pair, cli, shell, project, monkeypatch):
    shell("git", "init")
    before = set(project.iterdir())
    cli("--no-cache")
    cli("-", stdin=DRAWS)
    keylint.check_paths(["."])
    monkeypatch.setenv("KEYLINT_CACHE_DIR", "by_variable")
    cli()
    cli("--cache-dir=by_flag")
    assert {path.name for path in set(project.iterdir()) - before} == {"by_variable", "by_flag"}
    assert "by_" not in shell("git", "status", "--short").out


def test_a_folder_of_the_users_own_is_not_hidden_from_git(pair, cli, project):
    cli("--cache-dir=.")
    assert not (project / ".gitignore").exists()


def test_runs_at_once_share_it(pair, cli, write, reuse, checked):
    for number in range(12):
        write(f"m{number}.py", reuse)
    runs = [subprocess.Popen(["keylint", "--jobs=2"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) for _ in range(2)]
    assert [run.communicate()[0] for run in runs] == [cli().raw] * 2
    assert checked() == []
