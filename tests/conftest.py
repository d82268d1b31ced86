"""Fixtures for using keylint as a user does, in a scratch project."""

import io
import json
import os
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

import pytest

REUSE = """\
import jax


def sample(key):
    a = jax.random.normal(key, (2,))
    b = jax.random.uniform(key, (2,))
    return a + b
"""
LEGACY = """\
import jax

noise = jax.random.normal(jax.random.PRNGKey(0), (2,))
"""
WITHOUT_POSIX = """
import multiprocessing, os, signal, sys
import asyncio, multiprocessing.resource_tracker, subprocess  # These choose their ways by the real platform.

multiprocessing.set_start_method("spawn", force=True)
sys.modules.update(dict.fromkeys(["fcntl", "grp", "pty", "pwd", "resource", "termios"]))
for module, names in (
    (os, "chown fchown fork getuid geteuid getxattr killpg listxattr nice sched_getaffinity setsid setxattr"),
    (signal, "SIGALRM SIGHUP SIGUSR1 SIGXCPU alarm setitimer"),
):
    for name in names.split():
        vars(module).pop(name, None)
if hasattr(os, "process_cpu_count"):  # It was defined in terms of sched_getaffinity.
    os.process_cpu_count = os.cpu_count
"""


@dataclass(frozen=True)
class Run:
    status: int
    raw: bytes
    err: str

    @property
    def out(self):
        return self.raw.decode()

    @property
    def json(self):
        return json.loads(self.raw)


@pytest.fixture
def reuse():
    """A program with one KEY101, at 6:28, whose earlier use is at 5:27."""
    return REUSE


@pytest.fixture
def legacy():
    """A program with one KEY401, on line 3, that `--fix` migrates."""
    return LEGACY


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty current folder, with this environment's programs first on PATH."""
    folder = tmp_path / "project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"])
    for name in ("NO_COLOR", "FORCE_COLOR", "KEYLINT_NO_SHORTCUTS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("KEYLINT_CACHE_DIR", os.devnull)  # so that a second run really checks again
    return folder


@pytest.fixture
def write(project):
    def write(name, contents=""):
        path = project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return path

    return write


@pytest.fixture
def notebook():
    """Builds a notebook's JSON as Jupyter saves it. A cell that starts with "md:" is Markdown."""

    def cell(text):
        source = text.removeprefix("md:").splitlines(keepends=True)
        if text.startswith("md:"):
            return {"cell_type": "markdown", "metadata": {}, "source": source}
        return {"cell_type": "code", "execution_count": None, "metadata": {}, "outputs": [], "source": source}

    def notebook(*cells):
        document = {"cells": list(map(cell, cells)), "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
        return json.dumps(document, indent=1, ensure_ascii=False) + "\n"

    return notebook


@pytest.fixture
def cli(project, monkeypatch, capsysbinary):
    """Runs the command in this process, which is quick. JAX may be loaded here, so it does not fork workers."""
    from keylint.cli import main

    def cli(*arguments, stdin=""):
        data = stdin if isinstance(stdin, bytes) else stdin.encode()
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        status = main(["--jobs=1", *map(str, arguments)])
        out, err = capsysbinary.readouterr()
        return Run(status, out, err.decode())

    return cli


@pytest.fixture
def found(cli):
    """The command's findings, as "file:row code"."""

    def found(*arguments, stdin=""):
        run = cli("--output-format=json", *arguments, stdin=stdin)
        assert run.status in (0, 1), run.err
        return [f"{f['filename']}:{f['location']['row']} {f['code']}" for f in run.json]

    return found


@pytest.fixture
def shell(project):
    """Runs a real program in the project."""

    def shell(*command, stdin="", **options):
        done = subprocess.run(command, input=stdin.encode(), capture_output=True, timeout=240, **options)
        run = Run(done.returncode, done.stdout, done.stderr.decode())
        assert "Traceback" not in run.err, run.err
        return run

    return shell


@pytest.fixture(params=["fork", "spawn", "forkserver"])
def start_method(request, tmp_path, monkeypatch):
    """Each way in which Python starts a process, as the default of every Python that the test runs."""
    site = tmp_path / "site"
    site.mkdir()
    code = f"import multiprocessing\nmultiprocessing.set_start_method({request.param!r}, force=True)\n"
    (site / "sitecustomize.py").write_text(code)
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
    return request.param


@pytest.fixture
def without_posix(tmp_path, monkeypatch):
    """Every Python that the test runs lacks what Windows lacks, and writes to its pipes in a legacy code page."""
    (tmp_path / "sitecustomize.py").write_text(WITHOUT_POSIX)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")


@pytest.fixture
def checkout():
    return Path(__file__).parents[1]
