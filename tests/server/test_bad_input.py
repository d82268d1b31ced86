"""Half-typed code, crashes, and a project that must not be run."""

import json
import subprocess
import sys
from subprocess import PIPE

import pytest

BEFORE = '''\
import jax


def before(key):
    """One.

At the margin."""
    return jax.random.normal(key) + jax.random.uniform(key)


'''
AFTER = '''

def after(key):
    """Two."""
    return jax.random.normal(key) + jax.random.uniform(key)
'''
HALF_TYPED = [
    "def f(key):\n    return jax.random.normal(key,\n",
    "def f(key):\n    return jax.random.\n",
    "def f(key\n",
    "def f(key):\n",
    'def f(key):\n    """Not closed\n',
    "def f(key):\n    x = f'{key\n",
    "@jax.jit(\ndef f(key):\n    return 1\n",
    "def f(key):\n        x = 1\n    y = 2\n",
    "x = [1, 2))\n",
    "x = 1 + \\\n",
    "from jax import (\n",
    "if x:\n    pass\nelse\n",
    "class A(\n    def f(self):\n        pass\n",
    "class A:\n    def f(self\n",
    "x = \0\n",
]
CLASS = """\
import jax


class Agent:
    def advance(self):
        self.key = jax.random.fold_in(self.key, 1)

    def act(self):
        a = jax.random.normal(self.key)
        self.advance()
        b = jax.random.normal(self.key)
        self.advance()
        return a + b

    @staticmethod
    def twice(key):
        return jax.random.normal(key) + jax.random.uniform(key)
"""
SABOTAGE = """\
import ast, os, signal

parse = ast.parse


def sabotaged(text, *arguments, **options):
    if "crash_here" in text:
        os.kill(os.getpid(), signal.SIGKILL)
    if "fail_here" in text:
        raise ZeroDivisionError("on purpose")
    return parse(text, *arguments, **options)


ast.parse = sabotaged
"""


@pytest.mark.parametrize("broken", HALF_TYPED)
def test_units_that_parse_keep_their_findings(editor, project, broken):
    text = BEFORE + broken + AFTER
    diagnostics = editor.diagnostics(editor.open(project / "a.py", text))
    first, *errors, last = diagnostics
    assert [(each.code, each.range.start.line + 1) for each in (first, last)] == [
        ("KEY101", 8),
        ("KEY101", text.count("\n")),
    ]
    assert [each.code for each in errors] == ["KEY001"]
    assert 10 <= errors[0].range.start.line < 10 + broken.count("\n")


def test_a_half_typed_method_spares_its_class_and_raises_no_alarm_in_its_callers(editor, project):
    uri = editor.open(project / "a.py", CLASS)
    assert editor.found(uri) == ["17 KEY101"]
    editor.type(uri, "(self.key, 1)", "(self.")
    assert editor.found(uri) == ["6 KEY001", "17 KEY101"]


def test_a_half_typed_helper_raises_no_alarm_in_another_file(editor, project):
    helper = editor.open(project / "helper.py", "def size(key):\n    return key.size\n")
    text = "import jax\nfrom helper import size\ndef f(key):\n    return size(key), jax.random.normal(key)\n"
    caller = editor.open(project / "caller.py", text)
    assert editor.found(caller) == []
    editor.type(helper, "key.size", "len(key")
    editor.until(lambda: editor.counts[caller] == 2)
    assert editor.found(caller) == editor.found(helper) == []


@pytest.mark.parametrize(("broken", "found"), [("key, _ = jax.random.split(ke", []), ("print(a,", ["5 KEY101"])])
def test_a_half_typed_statement_may_be_the_one_that_replaces_the_key(editor, project, broken, found):
    text = f"import jax\nkey = jax.random.key(0)\na = jax.random.normal(key)\n{broken}\nb = jax.random.normal(key)\n"
    assert editor.found(editor.open(project / "a.py", text)) == ["4 KEY001", *found]


def test_no_fix_is_safe_while_code_is_hidden(editor, project, legacy):
    uri = editor.open(project / "a.py", legacy + "print(\n")
    assert list(editor.actions(uri, 3)) == ["KEY401: use `jax.random.key` (unsafe)", "KEY401: add a noqa comment"]


def test_a_half_typed_import_costs_no_noqa_comment(editor, project, write):
    write("pyproject.toml", "[tool.keylint]\nextend-select = ['KEY905']\n")
    text = "import jax.random as\n\nkey = jr.PRNGKey(0)  # noqa: KEY401\n"
    uri = editor.open(project / "a.py", text)
    assert "3 KEY905" not in editor.found(uri) and editor.actions(uri, only=["source.fixAll"]) == {}


def test_a_crash_or_a_fault_costs_only_that_text(new_editor, project, write, reuse):
    environment = {"PYTHONPATH": str(write("hooks/sitecustomize.py", SABOTAGE).parent)}
    with new_editor(environment=environment) as editor:
        bad, good = editor.open(project / "bad.py", reuse + "crash_here\n"), editor.open(project / "good.py", reuse)
        [death] = editor.diagnostics(bad)
        assert death.code == "KEY002" and "died: Killed" in death.message
        assert editor.found(good) == ["6 KEY101"]
        editor.type(bad, "crash_here", "fail_here")
        [fault] = editor.diagnostics(bad)
        assert fault.code == "KEY002" and "ZeroDivisionError: on purpose" in fault.message
        editor.type(good, "def ", "\ndef ")
        assert editor.found(good) == ["7 KEY101"]
        editor.type(bad, "fail_here", "")
        assert editor.found(bad) == ["6 KEY101"]


def test_nothing_of_the_project_is_executed(new_editor, project, write, reuse):
    trap = f"open({str(project / 'ran')!r}, 'w')\n"
    for name in ("helper", "jax", "random", "pickle", "libcst", "keylint", "conftest", "sitecustomize"):
        write(f"{name}.py", trap)
    with new_editor() as editor:
        uri = editor.open(project / "a.py", reuse + "import helper\n" + trap)
        assert editor.found(uri) == ["6 KEY101"] and editor.actions(uri, 6)
    assert not (project / "ran").exists()


def test_without_its_extra_the_server_says_what_to_install_and_the_command_works(shell, write, reuse):
    write("a.py", reuse)
    hidden = "import sys; sys.modules.update(pygls=None, lsprotocol=None, jax=None); "
    server = shell(sys.executable, "-c", hidden + "from keylint.server import main; main()")
    assert server.status == 2 and "keylint[server]" in server.err
    assert "KEY101" in shell(sys.executable, "-c", hidden + "from keylint.cli import main; main()").out


def test_both_processes_end_when_the_editor_vanishes(project, reuse):
    messages = [
        {"id": 1, "method": "initialize", "params": {"capabilities": {}}},
        {"method": "textDocument/didChange", "params": {"textDocument": "nonsense"}},
        {
            "method": "textDocument/didOpen",
            "params": {"textDocument": {"uri": "untitled:a", "languageId": "python", "version": 1, "text": reuse}},
        },
    ]
    with subprocess.Popen(["keylint-server"], stdin=PIPE, stdout=PIPE, stderr=PIPE) as server:
        for body in (json.dumps({"jsonrpc": "2.0", **message}) for message in messages):
            server.stdin.write(f"Content-Length: {len(body)}\r\n\r\n{body}".encode())
        server.stdin.flush()
        seen = b""
        while b"KEY101" not in seen:
            seen += (chunk := server.stdout.read1())
            assert chunk
        server.communicate(timeout=60)  # The worker shares standard error, so this waits for it too.
    assert server.returncode == 1
