"""The Python API."""

import pytest

import keylint
from keylint.findings import Position


def test_check_source(project, reuse, notebook):
    (finding,) = keylint.check_source("\ufeff" + reuse.replace("\n", "\r\n"), filename="train.py")
    assert (finding.code, finding.filename, finding.location) == ("KEY101", "train.py", Position(6, 28))
    assert [f.cell for f in keylint.check_source(notebook("", reuse), filename="a.ipynb")] == [2]
    assert [f.code for f in keylint.check_source(reuse + "key = (")] == ["KEY001"]


def test_check_paths(write, reuse):
    path = write("src/a.py", reuse)
    found = [(f.filename, f.code) for f in keylint.check_paths([path.parent, "missing.py"])]
    assert found == [("missing.py", "KEY001"), ("src/a.py", "KEY101")]
    assert keylint.check_paths("src") == keylint.check_paths([path])


def test_configuration_applies(write, reuse):
    write("pyproject.toml", '[tool.keylint]\nignore = ["KEY101"]\n')
    assert keylint.check_source(reuse) == []
    write("pyproject.toml", '[tool.keylint]\nignore = ["KEY777"]\n')
    with pytest.raises(ValueError, match="KEY777"):
        keylint.check_paths(["."])
