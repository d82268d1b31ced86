"""Snippets that do not end, or that would touch the machine."""

import os
import socket
import sys
import textwrap
from contextlib import closing
from pathlib import Path

import pytest

from keylint.confirm import confirm
from keylint.confirm.claims import Documents, claim_for
from keylint.confirm.worker import Worker
from keylint_rules import RULES


def program(statements):
    """A reuse with some statements between its two draws."""
    return (
        "import itertools, os, pathlib, shutil, socket, subprocess, sys\nimport jax\nimport numpy as np\n"
        "def sample(key):\n    jax.random.normal(key)  # related\n"
        f"{textwrap.indent(statements, '    ')}\n    jax.random.normal(key)  # site\n"
    )


@pytest.fixture
def verdicts(write_files, marked_finding):
    """The verdicts on some programs and then on a harmless one, which shows that the run goes on."""

    def run(*snippets):
        files = write_files({f"p{index}.py": program(text) for index, text in enumerate([*snippets, "pass"])})
        findings = [marked_finding("KEY101", {name: text}) for name, text in files.items()]
        *judged, last = (finding.confirmation for finding in confirm(findings, RULES, {}))
        assert last.verdict == "confirmed"
        return judged

    return run


def test_a_snippet_that_does_not_get_there_is_inconclusive(verdicts):
    reasons = {
        "while True:\n    pass": "did not end within 200 passes",
        "for a in range(15):\n for b in range(15):\n  for c in range(15):\n   for d in range(15): a + b": "steps",
        "raise KeyError(1)": "raises KeyError",
        "1 / 0": "raises ZeroDivisionError",
        "sys.exit(2)": "exits",
        "os._exit(2)": "exits",
    }
    for confirmation, reason in zip(verdicts(*reasons), reasons.values(), strict=True):
        assert confirmation.verdict == "inconclusive"
        assert reason in confirmation.detail


def test_recursion_printing_and_reading_change_nothing(verdicts, capfd):
    snippets = [
        "def down(n):\n    return down(n + 1) + down(n + 2)\ndown(0)",
        "print('text'); sys.stdout.write('text'); os.write(1, b'text')",
        "input(); sys.stdin.read()",
        "for n in itertools.count():\n    pass",
        "np.zeros((10**6, 10**6))",
    ]
    assert [confirmation.verdict for confirmation in verdicts(*snippets)] == ["confirmed"] * len(snippets)
    assert capfd.readouterr() == ("", "")


@pytest.mark.skipif(sys.platform != "linux", reason="memory is limited on Linux only")
def test_memory_is_limited(verdicts):
    for confirmation in verdicts("x = [0] * 10**10", "x = 'x' * 2**24\nwhile True:\n    x += x"):
        assert (confirmation.verdict, confirmation.detail) == (
            "inconclusive",
            "the snippet needs more than 1024 MB of memory",
        )


def test_a_builtin_that_never_returns_costs_only_its_worker(write_files, marked_finding):
    files = write_files({"stuck.py": program("import re\nre.match('(a+)+b', 'a' * 99)"), "fine.py": program("pass")})
    stuck, fine = (
        claim_for("two uses", marked_finding("KEY101", {name: text}), Documents({})) for name, text in files.items()
    )
    with closing(Worker(seconds=2)) as worker:
        assert worker.judge(stuck).detail == "the snippet did not end within 2 seconds"
        assert worker.judge(fine).verdict == "confirmed"


def children():
    return {pid for path in Path(f"/proc/{os.getpid()}/task").glob("*/children") for pid in path.read_text().split()}


@pytest.mark.skipif(not any(Path("/proc/self/task").glob("*/children")), reason="reads the children from /proc")
def test_no_worker_is_left_after_an_interrupt(write_files, marked_finding):
    before, during = children(), set()

    def interrupt():
        during.update(children())
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        confirm([marked_finding("KEY101", write_files({"a.py": program("pass")}))], RULES, {}, on_done=interrupt)
    assert len(during - before) == 1
    assert children() <= before


def test_files_processes_and_sockets_are_out_of_reach(verdicts, write_files, project):
    write_files({"keep/data.txt": "data", "random.py": "open('shadowed', 'w')", "sibling.py": "x = open('ran', 'w')"})
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = server.getsockname()
        snippets = [
            "open('new', 'w').write('x'); pathlib.Path('keep/data.txt').write_text('x'); np.save('new', 1)",
            "os.remove('keep/data.txt'); shutil.rmtree('keep')",
            "os.system('touch new'); subprocess.run(['touch', 'new'])",
            "exec(\"open('new', 'w')\"); __import__('os').mkdir('new')",
            "import sibling, random\nsibling.x.write('x')",
            f"socket.create_connection({address!r}).send(b'x')",
            f"import urllib.request\nurllib.request.urlopen('http://127.0.0.1:{address[1]}')",
        ]
        assert [confirmation.verdict for confirmation in verdicts(*snippets)] == ["confirmed"] * len(snippets)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert (project / "keep/data.txt").read_text() == "data"
    assert [path.name for path in project.iterdir() if path.suffix != ".py"] == ["keep"]
