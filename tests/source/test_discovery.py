"""Which files a folder holds."""

import itertools
import os
import random
from pathlib import Path

import pytest

from keylint.source.discovery import find_files
from keylint.source.file import display_name


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A user who has told git nothing yet."""
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


@pytest.fixture
def listed_by_git(shell):
    shell("git", "init", "-q")
    return lambda: sorted(shell("git", "ls-files", "-zo", "--exclude-standard", "*.py").out.split("\0")[:-1])


def names(*paths):
    return [display_name(path) for path in find_files(map(Path, paths), lambda path: False)]


def test_environments_and_other_kinds_of_file_are_skipped(write):
    for name in ("a.py", "b.IPYNB", "c.txt", ".hidden/d.py", ".venv/e.py", "any/pyvenv.cfg", "any/f.py"):
        write(name)
    assert names(".") == [".hidden/d.py", "a.py", "b.IPYNB"]
    assert names("c.txt", "any", "missing.py") == ["any/f.py", "c.txt", "missing.py"]


def test_a_package_is_not_taken_for_build_output(write):
    own = ["a/dist/__init__.py", "a/dist/normal.py", "b/__init__.py", "b/_build/graph.py"]
    for name in (*own, "dist/b/__init__.py", "docs/_build/conf.py"):
        write(name)
    assert names(".") == own


def test_the_same_files_as_git_lists(write, shell):
    shell("git", "init", "-q")
    write(".gitignore", "\ufeffbuild/\r\n/top.py\n*_gen.py\n!\nsrc/**/deep.py\n")
    write(".git/info/exclude", "mine.py\n")
    write("src/.gitignore", "!kept_gen.py\n/local.py\n")
    write("only/.gitignore", "*\n!*/\n!a.py\n")
    write("data/.gitignore", "one/*\n!one/a.py\nall/**\n!all/a.py\n")
    for folder in (".", "src", "src/sub", "build", "src/build", "only", "only/sub", "data/one", "data/all"):
        for name in ("a.py", "top.py", "x_gen.py", "kept_gen.py", "local.py", "mine.py", "deep.py"):
            write(f"{folder}/{name}")
    for folder in (".", "src/sub"):
        assert names(folder) == sorted(
            shell("git", "ls-files", "-o", "--exclude-standard", f"{folder}/*.py").out.split()
        )


@pytest.mark.parametrize("lines", ["a/**/", "a/b\n!a", "a/b/\n!a/", "*.py\n!a", "a/  \n!a/b\\", "**\n!**/\n!b.py"])
def test_a_pattern_matches_an_entry_and_not_what_is_under_it(write, listed_by_git, lines):
    for name in ("b.py", "a/keep.py", "a/b/b.py", "a/a/c.py"):
        write(name)
    write(".gitignore", lines)
    assert names(".") == listed_by_git()


def test_random_patterns_ignore_what_git_ignores(write, listed_by_git):
    dice = random.Random(0)
    for depth in range(3):
        for *folders, name in itertools.product(*[["a", "b"]] * depth, ["a.py", "b.py", "#c .py"]):
            write(Path(*folders, name))
    parts = ["a", "b", "a.py", "*", "**", "*.py", "?", "[ab]", "[!a]*", "[^b].py", "[[:lower:]]", "\\#c\\ .py"]

    def line():
        pattern = "/".join(dice.choices(parts, k=dice.randint(1, 3)))
        return dice.choice(["", "", "!"]) + dice.choice(["", "", "/"]) + pattern + dice.choice(["", "", "/", " "])

    for _ in range(100):
        texts = {name: "\n".join(line() for _ in range(3)) for name in (".gitignore", "a/.gitignore")}
        for name, text in texts.items():
            write(name, text)
        assert names(".") == listed_by_git(), texts


def test_the_user_s_own_list_is_read(write, shell, listed_by_git, home):
    for name in ("a.py", "b.py", "c.py"):
        write(name)
    write(home / ".config/git/ignore", "a.py\n")
    assert names(".") == listed_by_git() == ["b.py", "c.py"]
    write(home / "mine", "b.py\nc.py\n")
    write(".gitignore", "!c.py\n")
    shell("git", "config", "--global", "core.excludesFile", "~/mine")
    assert names(".") == listed_by_git() == ["a.py", "c.py"]


def test_a_linked_worktree_shares_its_repository_s_list(write, shell, listed_by_git):
    shell("git", "-c", "user.name=a", "-c", "user.email=a@example.org", "commit", "--allow-empty", "-m", "a")
    shell("git", "worktree", "add", "linked")
    write(".git/info/exclude", "a.py\n")
    write("linked/a.py")
    write("linked/b.py")
    assert names("linked") == ["linked/b.py"]


def test_an_ignored_path_is_checked_when_it_is_named(write):
    write(".gitignore", "build/\na.py\n")
    write("build/b.py")
    write("a.py")
    write("build/sub/a.py")
    assert names(".") == []
    assert names("build/sub") == ["build/sub/a.py"]
    assert names("a.py", "build") == ["a.py", "build/b.py", "build/sub/a.py"]


def test_links_and_pipes_neither_repeat_nor_block(write, project):
    write("sub/real.py")
    (project / "link.py").symlink_to("sub/real.py")
    (project / "sub/up").symlink_to("..")
    (project / "loop.py").symlink_to("loop.py")
    os.mkfifo("pipe.py")
    assert names(".", "sub", "sub/real.py") == ["sub/real.py"]
