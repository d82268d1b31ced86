"""The installed command as a process: workers, pipes, signals and terminals."""

import os
import pty
import signal
import subprocess
from contextlib import suppress

import pytest


@pytest.fixture
def interruptible():
    """A shell's background job ignores SIGINT, and its children inherit that unless it has a handler."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_workers_give_what_one_process_gives(shell, write, reuse, legacy, start_method):
    for index in range(12):
        write(f"{index}.py", [reuse, legacy, reuse + "key = ("][index % 3])
    for flag in ("--output-format=full", "--diff"):
        alone, shared = (shell("keylint", flag, f"--jobs={jobs}") for jobs in (1, 2))
        assert alone == shared and alone.out


def test_checking_imports_neither_jax_nor_the_checked_code(shell, write, reuse, legacy):
    write("a.py", "import b\n" + reuse + legacy)
    write("b.py", "open('ran', 'w')\n" + reuse)
    run = shell("python", "-X", "importtime", "-m", "keylint", "--fix")
    imported = {line.split("|")[-1].strip() for line in run.err.splitlines()}
    assert "libcst" in imported and not imported & {"jax", "numpy", "tqdm", "a", "b"}
    assert not os.path.exists("ran")


def test_a_closed_pipe_is_no_error(write, reuse):
    write("a.py", reuse)
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(["keylint"], stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert done.returncode == 1 and done.stderr.startswith("Checked 1 file") and "Error" not in done.stderr


def test_ctrl_c_ends_the_command_and_its_workers(write, reuse, interruptible):
    for index in range(8):
        write(f"{index}.py", reuse)
    os.mkfifo("slow")
    process = subprocess.Popen(["keylint", "--jobs=2", ".", "slow"], stderr=subprocess.PIPE, start_new_session=True)
    with open("slow", "w"):  # Returns once a worker is reading it.
        os.killpg(process.pid, signal.SIGINT)
        _, err = process.communicate(timeout=60)  # Returns once no worker holds standard error.
    assert (process.returncode, err) == (130, b"")


def test_ctrl_c_during_the_first_import_is_quiet(shell, interruptible):
    script = """
import os, re, signal, sys

NEEDED_TO_CATCH_IT = ("keylint", "keylint.cli", "__future__", "atexit", "gc", "collections.abc")

def interrupt(event, arguments):
    if event == "import" and arguments[0] not in NEEDED_TO_CATCH_IT:
        os.kill(os.getpid(), signal.SIGINT)

sys.addaudithook(interrupt)
from keylint.cli import main
sys.exit(main([]))
"""
    run = shell("python", "-c", script)
    assert (run.status, run.err) == (130, "")


def on_terminal(**environment):
    ours, theirs = pty.openpty()
    subprocess.run(["keylint"], stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "xterm"} | environment)
    os.close(theirs)
    shown = b""
    with open(ours, "rb", buffering=0) as screen, suppress(OSError):
        while chunk := screen.read(4096):
            shown += chunk
    return shown


def test_colour_on_a_terminal_unless_no_color(write, reuse):
    write("a.py", reuse)
    assert b"\x1b[1;31merror[KEY101]" in on_terminal()
    assert on_terminal(NO_COLOR="1").startswith(b"error[KEY101]")


def test_a_source_file_may_be_named_like_a_flag(shell, write, reuse):
    write("-t.py", reuse)
    run = shell("keylint", "--force-exclude", "-t.py")
    assert run.status == 1 and "-t.py:6:28" in run.out


def test_an_ascii_terminal_gets_escapes_not_an_error(shell, write, reuse):
    write("é.py", reuse)
    assert "\\xe9.py:6:28" in shell("keylint", env=os.environ | {"PYTHONIOENCODING": "ascii"}).out
