"""Choosing and splicing edits, and writing the result."""

import gc
import itertools
import os
import sys
from pathlib import Path

import pytest

from keylint.findings import Edit, Fix, Position
from keylint.fix.choose import compatible
from keylint.fix.errors import FixError
from keylint.fix.splice import apply_edits
from keylint.fix.write import replace_contents


def edit(start, end, content, row=1, cell=None):
    return Edit(cell, Position(row, start), Position(row, end), content)


def test_a_shared_edit_is_made_once_and_a_clashing_fix_waits():
    shared, first, touching = edit(1, 1, "import"), edit(5, 9, "a"), edit(9, 12, "b")
    groups = [(shared, first), (edit(20, 21, "c"), edit(8, 10, "d")), (edit(1, 1, "e"),), (shared, touching)]
    assert compatible(Fix("safe", "", group) for group in groups) == ([shared, first, touching], 2)


def test_new_lines_end_like_the_row_they_join():
    edits = [edit(1, 1, "x\n"), edit(1, 1, "y\n", row=2), edit(2, 2, "\nz", row=3)]
    assert apply_edits(b"a\r\nb\nc", Path("a.py"), edits) == b"x\r\na\r\ny\nb\nc\nz"


def test_text_that_the_encoding_lacks_is_refused():
    with pytest.raises(FixError, match="ascii"):
        apply_edits(b"# coding: ascii\n", Path("a.py"), [edit(1, 1, "é", row=2)])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('"a\\u00e9\\nb"', '"a\\u00e9\\nx\\nb"'),
        ('[\r\n\t"\\u003c\\n",\r\n\t"é"\r\n]', '[\r\n\t"\\u003c\\n",\r\n\t"x\\n",\r\n\t"é"\r\n]'),
        ('[\n  "a\\n"\n ]', '[\n  "a\\n",\n  "x\\n"\n ]'),
    ],
)
def test_a_notebook_keeps_its_spelling(before, after):
    document = '{"n": 1.50, "cells":[{"source":"]"}, {"metadata":{"source":[]},"source" : %s}]}'
    changed = apply_edits((document % before).encode(), Path("a.ipynb"), [edit(1, 1, "x\n", row=2, cell=2)])
    assert changed.decode() == document % after


def test_mode_and_links_stay(write, project):
    target = write("real.py", "old")
    target.chmod(0o751)
    (project / "link.py").symlink_to("real.py")
    replace_contents(project / "link.py", b"old", b"new")
    assert (project / "link.py").is_symlink()
    assert (target.read_bytes(), target.stat().st_mode & 0o777) == (b"new", 0o751)


def test_a_file_that_changed_since_it_was_read_is_left(write):
    path = write("a.py", "edited meanwhile")
    with pytest.raises(FixError, match="changed after"):
        replace_contents(path, b"old", b"new")
    assert (path.read_text(), os.listdir()) == ("edited meanwhile", ["a.py"])


def test_ctrl_c_at_any_step_of_writing_leaves_one_whole_file(tmp_path):
    path, tracer = tmp_path / "a.py", sys.gettrace()

    def is_interrupted(step):
        steps = itertools.count()

        def trace(frame, event, _):
            if next(steps) == step:
                raise KeyboardInterrupt
            return trace

        gc.disable()  # an interrupt inside a weak reference's callback would be swallowed
        sys.settrace(trace)
        try:
            replace_contents(path, b"old", b"new")
        except KeyboardInterrupt:
            return True
        finally:
            sys.settrace(tracer)
            gc.enable()
        return False

    for step in itertools.count():
        path.write_bytes(b"old")
        if not is_interrupted(step):
            break
        assert os.listdir(tmp_path) == ["a.py"] and path.read_bytes() in (b"old", b"new")
    assert step > 20
