"""The plugin, through the real flake8, and through a real language server."""

import json
import shutil
import subprocess
import threading

import pytest

UNUSED = "import jax\n\n\ndef f(key):\n    a, b = jax.random.split(key)\n    return jax.random.normal(a)\n"


@pytest.fixture
def flake8(shell):
    def flake8(*arguments, stdin=""):
        return [line for line in shell("flake8", *arguments, stdin=stdin).out.splitlines() if ": KEY" in line]

    return flake8


def test_the_same_findings_as_the_command(flake8, cli, write, project, checkout, reuse):
    shutil.copytree(checkout / "fixtures/demo", project / "demo")
    write("bom.py", "\ufeff" + reuse.replace("b = ", "é = ").replace("\n", "\r\n"))
    write("line.py", reuse.replace("(2,))", "(2,))  # noqa: KEY101"))
    write("file.py", "# keylint: noqa: KEY101\n" + reuse)
    write("old/a.py", reuse)
    write("examples/a.py", reuse)
    write("deep.py", reuse + "key = " + "(" * 150 + "key" + ")" * 150 + "\n")
    write("pyproject.toml", '[tool.keylint]\nexclude = ["old"]\nper-file-ignores = {"examples/*" = ["KEY1"]}\n')
    expected = cli("--output-format=concise").out.splitlines()
    assert {line.split(":")[0] for line in expected} == {"bom.py", "deep.py", "demo/train.py"}
    assert sorted(line.removeprefix("./") for line in flake8("--jobs=2")) == sorted(expected)


def test_the_same_comments_silence_as_in_the_command(flake8, found, write, reuse):
    silencing = ["#noqa: KEY101", "# noqa: key101", "# noqa: E501 # noqa: KEY101", "# noqa: why", "\n# flake8: noqa"]
    others = ["# noqa: E501", "#noqa: why", "# noqa: KEY102 but not KEY101"]
    for number, comment in enumerate(others + silencing):
        write(f"{number}.py", reuse.replace("uniform(key, (2,))", f"uniform(key, (2,))  {comment}"))
    write("wrapped.py", reuse.replace("uniform(key, (2,))", "uniform(key,\n    )  # noqa: KEY101"))
    reported = [f"{number}.py" for number in range(len(others))]
    assert [line.split(":")[0] for line in found()] == reported
    assert [line.split(":")[0].removeprefix("./") for line in flake8()] == reported
    assert len(flake8("--disable-noqa", "3.py", "4.py", "5.py", "6.py", "wrapped.py")) == 5


def test_standard_input_takes_the_settings_of_its_name(flake8, write, reuse):
    write("quiet/pyproject.toml", '[tool.keylint]\nignore = ["KEY101"]\n')
    assert flake8("-", stdin=reuse)[0].startswith("stdin:6:28: KEY101 ")
    assert flake8("--stdin-display-name=quiet/new.py", "-", stdin=reuse) == []
    assert flake8("--stdin-display-name=quiet/new.py", "--keylint-isolated", "-", stdin=reuse)


def test_rules_that_are_off_by_default_must_be_named(flake8):
    assert flake8("--select=KEY", "--ignore=E501", "-", stdin=UNUSED) == []
    assert "KEY902" in flake8("--extend-select=KEY902", "-", stdin=UNUSED)[0]


def test_a_wrong_setting_is_named_and_other_files_are_checked(flake8, write, reuse):
    write("a/pyproject.toml", "[tool.keylint]\nselct = []\n")
    write("a/a.py", reuse)
    write("b.py", reuse.replace("def sample", "def test_sample"))
    wrong, other = flake8("--keylint-include-tests")
    assert "KEY002" in wrong and "`selct`" in wrong and "KEY101" in other


def test_an_editor_sees_the_unsaved_buffer(write, project, reuse):
    uri = write("a.py", "saved = 'text'\n").as_uri()
    with subprocess.Popen(["pylsp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        watchdog = threading.Timer(120, server.kill)
        watchdog.start()

        def send(method, params, **more):
            body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
            server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
            server.stdin.flush()

        def receive():
            headers = dict(line.split(b":") for line in iter(lambda: server.stdout.readline().strip(), b""))
            return json.loads(server.stdout.read(int(headers[b"Content-Length"])))

        def diagnostics():
            published = next(m for m in iter(receive, None) if m.get("method") == "textDocument/publishDiagnostics")
            return [(d["code"], d["range"]["start"]) for d in published["params"]["diagnostics"] if "code" in d]

        try:
            send("initialize", {"processId": None, "rootUri": project.as_uri(), "capabilities": {}}, id=1)
            receive()
            plugins = {"flake8": {"enabled": True}, "pycodestyle": {"enabled": False}}
            send("workspace/didChangeConfiguration", {"settings": {"pylsp": {"plugins": plugins}}})
            document = {"uri": uri, "languageId": "python", "version": 1, "text": reuse}
            send("textDocument/didOpen", {"textDocument": document})
            assert diagnostics() == [("KEY101", {"line": 5, "character": 27})]
            mended = reuse.replace("(key):", "(key, other):").replace("uniform(key", "uniform(other")
            change = {"textDocument": {"uri": uri, "version": 2}, "contentChanges": [{"text": mended}]}
            send("textDocument/didChange", change)
            assert diagnostics() == []
        finally:
            watchdog.cancel()
            server.kill()
