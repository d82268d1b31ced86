"""A workspace is a snapshot, with unsaved text over the disk."""

import pytest

from keylint.config.lookup import Configuration
from keylint.run.check import check
from keylint.source.file import source_from_text
from keylint.source.records import Record
from keylint.source.workspace import Cancelled, Listing, Workspace
from keylint.syntax.project import Project

CALLER = "import jax\nfrom lib.noise import add\ndef f(key):\n    add(key)\n    jax.random.normal(key)\n"


def codes(text, workspace, folder):
    source = source_from_text(text, folder / "train.py")
    return [f.code for f in check(source, Project(workspace), Configuration().settings_in(folder)).findings]


def test_it_keeps_its_answers_when_the_disk_changes(write, project):
    workspace, old, new = Workspace(), str(write("old.py", "a = 1")), str(project / "new.py")

    def answers():
        return workspace.source(old).text, workspace.kind(new), workspace.listing(str(project)).files

    assert answers() == ("a = 1", "missing", ("old.py",))
    write("old.py", "a = 2")
    write("new.py")
    assert answers() == ("a = 1", "missing", ("old.py",))


def test_unsaved_text_need_not_be_on_disk(project):
    workspace = Workspace([source_from_text("", project / "lib/new.py")])
    assert workspace.listing(str(project)) == Listing(files=(), folders=("lib",))
    assert workspace.listing(str(project / "lib")) == Listing(files=("new.py",), folders=())


def test_a_check_sees_an_unsaved_helper_and_records_it(write, project):
    helper = write("lib/noise.py", "def add(key):\n    return 0\n")
    assert codes(CALLER, Workspace(), project) == []
    workspace = Workspace([source_from_text("import jax\ndef add(key):\n    return jax.random.bits(key)\n", helper)])
    with workspace.recording(record := Record()):
        assert codes(CALLER, workspace, project) == ["KEY101"]
    assert {str(helper), str(project / "lib/noise/__init__.py")} <= record.closure()


def test_a_cancelled_check_raises_and_gives_no_finding(reuse, project):
    with pytest.raises(Cancelled):
        codes(reuse, Workspace(is_cancelled=lambda: True), project)
