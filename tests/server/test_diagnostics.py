"""What the editor is shown, and when that changes."""

from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import pytest
from lsprotocol import types as lsp

CALLER = """\
import jax

from helper import noise


def step(key):
    a = noise(key)
    return a + jax.random.uniform(key)
"""
HARMLESS = "import jax\n\n\ndef noise(key):\n    return 0.0\n"
DRAWING = HARMLESS.replace("0.0", "jax.random.normal(key)")


def test_a_diagnostic_has_severity_help_related_places_and_its_page(editor, project, reuse):
    uri = editor.open(project / "a.py", reuse + "\n\nold = jax.random.PRNGKey(0)\n")
    error, note = editor.diagnostics(uri)
    assert (error.code, error.severity, error.source) == ("KEY101", lsp.DiagnosticSeverity.Error, "keylint")
    assert (note.code, note.severity) == ("KEY401", lsp.DiagnosticSeverity.Information)
    assert str(error.range) == "5:27-5:30" and "\nhelp: " in error.message
    assert [(each.location.uri, str(each.location.range)) for each in error.related_information] == [(uri, "4:26-4:29")]
    assert "KEY101" in Path(url2pathname(urlparse(error.code_description.href).path)).read_text()


def test_diagnostics_follow_the_buffer_and_go_when_it_closes(editor, write, reuse):
    uri = editor.open(write("a.py", "x = 1\n"), reuse)
    assert editor.found(uri) == ["6 KEY101"]
    editor.type(uri, "uniform(key", "uniform(jax.random.fold_in(key, 1)")
    assert editor.found(uri) == []
    editor.type(uri, "jax.random.fold_in(key, 1)", "key")
    for _ in range(20):
        editor.type(uri, "def ", "\ndef ")
    assert editor.found(uri) == ["26 KEY101"]
    editor.close(uri)
    editor.comes_to(uri, [])


def test_an_unsaved_helper_updates_its_open_callers(editor, write):
    helper = editor.open(write("helper.py", HARMLESS), HARMLESS)
    caller = editor.open(write("caller.py", CALLER), CALLER)
    assert editor.found(helper) == editor.found(caller) == []
    editor.type(helper, "0.0", "jax.random.normal(key)")
    editor.comes_to(caller, ["8 KEY101"])
    [inner] = [
        each.location for each in editor.diagnostics(caller)[0].related_information if each.location.uri == helper
    ]
    assert editor.between(editor.texts[helper], inner.range) == "key"
    editor.close(helper)
    editor.comes_to(caller, [])


def test_a_helper_that_was_never_saved_counts(editor, project, write):
    write("pyproject.toml")
    caller = editor.open(project / "caller.py", CALLER.replace("from helper", "from new.helper"))
    assert editor.found(caller) == ["8 KEY101"]  # An unseen callee is assumed to use its key.
    editor.open(project / "new/helper.py", HARMLESS)
    editor.comes_to(caller, [])


def test_an_edit_does_not_check_unrelated_files_again(editor, project, reuse):
    first, second = editor.open(project / "a.py", reuse), editor.open(project / "b.py", reuse)
    assert editor.found(first) == editor.found(second) == ["6 KEY101"]
    for row in (7, 8, 9):
        editor.type(first, "def ", "\ndef ")
        assert editor.found(first) == [f"{row} KEY101"]
    assert editor.counts[second] == 1


def test_a_closed_helper_that_changes_on_disk_updates_its_callers(editor, project, write):
    write("helper.py", HARMLESS)
    caller = editor.open(project / "caller.py", CALLER)
    assert editor.found(caller) == []
    text = DRAWING.replace("return ", "return '😀' and ")
    helper = write("helper.py", text).as_uri()
    editor.comes_to(caller, ["8 KEY101"])
    [inner] = [
        each.location for each in editor.diagnostics(caller)[0].related_information if each.location.uri == helper
    ]
    assert editor.between(text, inner.range) == "key"


def test_settings_are_read_again_and_a_mistake_in_them_is_shown(editor, project, write, reuse):
    uri = editor.open(project / "src/a.py", reuse)
    assert editor.found(uri) == ["6 KEY101"]
    write("pyproject.toml", "[tool.keylint]\nignor = ['KEY101']\n")
    editor.comes_to(uri, ["1 KEY002"])
    assert "did you mean `ignore`" in editor.diagnostics(uri)[0].message
    assert editor.actions(uri) == {}
    write("pyproject.toml", "[tool.keylint]\nignore = ['KEY101']\n")
    editor.comes_to(uri, [])


def test_the_baseline_is_honoured_once_it_is_written(editor, write, cli, reuse):
    write("pyproject.toml", "[tool.keylint]\nbaseline = 'known.txt'\n")
    uri = editor.open(write("a.py", reuse), reuse)
    assert "known.txt does not exist" in editor.diagnostics(uri)[0].message
    assert cli("--write-baseline").status == 0
    editor.comes_to(uri, [])
    editor.type(uri, "a + b\n", "a + b\n" + reuse.replace("sample", "other"))
    assert editor.found(uri) == ["13 KEY101"]


@pytest.mark.parametrize("name", ["vendor/a.py", "env/lib/site-packages/library/a.py"])
def test_excluded_and_installed_files_are_left_alone(editor, project, write, reuse, name):
    write("pyproject.toml", "[tool.keylint]\nexclude = ['vendor']\n")
    assert editor.found(editor.open(project / name, reuse)) == []


@pytest.mark.parametrize("name", ["untitled:Untitled-1", "a b%20é#.py", "script"])
def test_any_python_buffer_is_checked_under_its_own_uri(editor, project, reuse, name):
    uri = editor.open(name if ":" in name else project / name, reuse)
    [diagnostic] = editor.diagnostics(uri)
    assert diagnostic.related_information[0].location.uri == uri


@pytest.mark.parametrize("encoding", [None, "utf-8", "utf-32"])
def test_positions_hold_in_every_encoding(new_editor, project, encoding):
    first = '\ufeffimport jax; _ = "🔑"; old = jax.random.normal(jax.random.PRNGKey(0))\r\n'
    text = first + '# \u2028 \x0c \x85\r\ndef f(ключ):\r\n\treturn "😀é", jax.random.normal(ключ), "鍵😀", 0\r\n'
    with new_editor(encoding=encoding, versioned=False) as editor:
        assert editor.capabilities.position_encoding == (encoding or "utf-16")
        uri = editor.open(project / "a.py", text)
        editor.type(uri, "0", "jax.random.uniform(ключ)")
        text = editor.texts[uri]
        old, reuse = editor.diagnostics(uri)
        spans = [old.range, reuse.range, reuse.related_information[0].location.range]
        assert [editor.between(text, span) for span in spans] == ["jax.random.PRNGKey", "ключ", "ключ"]
        assert editor.offset(text, reuse.range.start) == text.rindex("ключ")
        actions = editor.actions(uri, 1)
        for title in ("KEY401: use `jax.random.key`", "keylint: apply all safe fixes"):
            assert editor.applied(actions[title]) == {uri: text.replace("PRNGKey", "key")}
        clone = next(action for title, action in editor.actions(uri, 4).items() if "clone" in title)
        assert editor.applied(clone) == {uri: text.replace("uniform(ключ)", "uniform(jax.random.clone(ключ))")}
