"""Patterns exclude the files that the real ruff excludes."""

import json
from pathlib import Path

import pytest

from keylint.config.patterns import patterns

FILES = ["a.py", "b.py", "{a}.py", "[a].py", "a,b.py", "tests/a.py", "src/tests/b.py", "src/a.py", "src/x/y/ab.py"]
PATTERNS = r"""
    tests tests/ ./tests src/tests src//tests/ src/../tests ./a.py */a.py src/* src/*.py *b.py ?.py src?a.py
    **/tests **/tests/ src/** src/**/a.py src/**/ab.py **/a.py src/**b.py src**/a.py sr**/c/a.py {**/a,b}.py
    [^a].py [!a].py [a-b].py []a].py [a-].py [[]a].py {a}.py {a,b}.py {src/x,tests} {a,{b,c}}.py a,b.py
    \{a\}.py \[a\].py \a.py {a\,b,c}.py {a[,]b,c}.py A.py
"""


@pytest.mark.parametrize("pattern", PATTERNS.split())
def test_the_same_files_as_ruff(pattern, write, shell, project):
    for name in FILES:
        write(name)
    write("ruff.toml", f"exclude = [{json.dumps(pattern)}]")
    run = shell("ruff", "check", "--no-cache", "--show-files")
    assert run.status == 0, run.err
    excluded = patterns(project, [pattern])
    assert {project / name for name in FILES if not excluded.cover(project / name)} == {
        Path(line) for line in run.out.splitlines() if line.endswith(".py")
    }


@pytest.mark.parametrize(
    ("pattern", "name"), [("[a.py", "[a.py"), ("{a,b.py", "{a,b.py"), ("a}.py", "a}.py"), ("a{,b}.py", "a.py")]
)
def test_what_ruff_rejects_or_drops_is_read_plainly(pattern, name):
    root = Path("/project")
    assert patterns(root, [pattern]).cover(root / name)
    assert not patterns(root, [pattern, "[z-a].py"]).cover(root / "b.py")
