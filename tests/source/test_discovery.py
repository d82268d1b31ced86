"""Which files a folder holds."""

import os
from pathlib import Path

from keylint.source.discovery import find_files
from keylint.source.file import display_name


def names(*paths):
    return [display_name(path) for path in find_files(map(Path, paths), lambda path: False)]


def test_environments_and_other_kinds_of_file_are_skipped(write):
    for name in ("a.py", "b.IPYNB", "c.txt", ".hidden/d.py", ".venv/e.py", "any/pyvenv.cfg", "any/f.py"):
        write(name)
    assert names(".") == [".hidden/d.py", "a.py", "b.IPYNB"]
    assert names("c.txt", "any", "missing.py") == ["any/f.py", "c.txt", "missing.py"]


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


def test_an_ignored_path_is_checked_when_it_is_named(write):
    write(".gitignore", "build/\na.py\n")
    write("build/b.py")
    write("a.py")
    assert names(".") == []
    assert names("a.py", "build") == ["a.py", "build/b.py"]


def test_links_and_pipes_neither_repeat_nor_block(write, project):
    write("sub/real.py")
    (project / "link.py").symlink_to("sub/real.py")
    (project / "sub/up").symlink_to("..")
    (project / "loop.py").symlink_to("loop.py")
    os.mkfifo("pipe.py")
    assert names(".", "sub", "sub/real.py") == ["sub/real.py"]
