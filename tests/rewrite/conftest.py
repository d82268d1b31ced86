"""Running a small program on real JAX, in this process."""

import io
import runpy
import shutil
import sys
from contextlib import redirect_stdout
from pathlib import Path

import pytest


@pytest.fixture
def install(project):
    """Copies a fixture into the project. A single file becomes `main.py`, and a folder has one."""

    def install(fixture):
        if fixture.is_dir():
            shutil.copytree(fixture, project, dirs_exist_ok=True)
        else:
            shutil.copy(fixture, project / "main.py")
        return sorted(project.rglob("*.py"))

    return install


@pytest.fixture
def printed(project, monkeypatch):
    """Runs the project's `main.py` and gives what it printed."""
    monkeypatch.syspath_prepend(project)
    # A fix can keep a file's size and its second of modification, which is all that cached bytecode checks.
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def printed():
        known = set(sys.modules)
        try:
            with redirect_stdout(io.StringIO()) as output:
                runpy.run_path("main.py", run_name="__main__")
        finally:
            for name in set(sys.modules) - known:
                if Path(getattr(sys.modules[name], "__file__", None) or "").is_relative_to(project):
                    del sys.modules[name]
        assert output.getvalue()
        return output.getvalue()

    return printed
