"""Quick fixes and fix-all."""

import jax
import pytest

CLONE = "KEY101: share the key on purpose, with `jax.random.clone`"
FIX_ALL = "keylint: apply all safe fixes"
DROPPED = """\
import jax


def init(key):
    _, first = jax.random.split(key)
    _, second = jax.random.split(key)
    return jax.random.normal(first), jax.random.normal(second)
"""


def sample_of(text):
    exec(text, namespace := {})
    return namespace["sample"](jax.random.key(0)).tolist()


def test_a_cure_is_offered_as_unsafe_and_is_no_part_of_fix_all(editor, project, write):
    write("pyproject.toml", "[tool.keylint]\nunsafe-fixes = true\n")
    uri = editor.open(project / "a.py", DROPPED)
    cure = editor.actions(uri, 6)["KEY102: write `key` in place of `_` on line 5 (unsafe)"]
    assert editor.applied(cure) == {uri: DROPPED.replace("_, first", "key, first")}
    assert not cure.is_preferred and cure.diagnostics[0].code == "KEY102"
    assert editor.actions(uri, only=["source.fixAll"]) == editor.actions(uri, 2) == {}


def test_sharing_on_purpose_silences_the_finding_and_changes_no_number(editor, project, reuse):
    uri = editor.open(project / "a.py", reuse)
    shared = editor.applied(editor.actions(uri, 6)[CLONE])[uri]
    assert shared == reuse.replace("uniform(key", "uniform(jax.random.clone(key)")
    assert sample_of(shared) == sample_of(reuse)
    assert editor.found(editor.open(project / "b.py", shared)) == []


@pytest.mark.parametrize(
    ("imports", "draw", "added", "clone"),
    [
        ("import jax.random as jr", "jr.normal", "", "jr.clone"),
        ("from jax import random", "random.normal", "", "random.clone"),
        ("from jax.random import normal", "normal", "import jax\r\n", "jax.random.clone"),
    ],
)
def test_clone_is_spelled_by_the_files_own_imports(editor, project, imports, draw, added, clone):
    text = f"{imports}\r\ndef sample(key):\r\n    return {draw}(key) + {draw}(key=key)\r\n"
    uri = editor.open(project / "a.py", text)
    assert editor.applied(editor.actions(uri, 3)[CLONE]) == {uri: added + text.replace("=key", f"={clone}(key)")}


def test_only_a_key_is_cloned_and_never_what_holds_it(editor, project):
    text = (
        "import jax\ndef draw(state):\n    return jax.random.normal(state['key'])\n"
        "def sample(key):\n    state = {'key': key}\n    return jax.random.uniform(key) + draw(state)\n"
    )
    titles = editor.actions(editor.open(project / "a.py", text), 6)
    assert "KEY101: add a noqa comment" in titles and CLONE not in titles
    uri = editor.open(project / "b.py", text.replace("+ draw(state)", "+ draw({'key': key})"))
    shared = editor.applied(editor.actions(uri, 6)[CLONE])[uri]
    assert "draw({'key': jax.random.clone(key)})" in shared and sample_of(shared) == sample_of(text)


def test_a_state_whose_key_is_reused_further_down_is_not_cloned(editor, project, write):
    write(
        "steps.py",
        "import jax\ndef step(state):\n    _, k = jax.random.split(state['key'])\n    return jax.random.bits(k)\n",
    )
    text = "import jax\nfrom steps import step\ndef train(state):\n    return step(state), step(state)\n"
    titles = list(editor.actions(editor.open(project / "a.py", text), 4))
    assert titles and not any("clone" in title for title in titles)


def test_a_noqa_comment_joins_the_one_that_is_there(editor, project, reuse):
    uri = editor.open(project / "a.py", reuse.replace("uniform(key, (2,))", "uniform(key, (2,))  # noqa: E501"))
    action = editor.actions(uri, 6, only=["quickfix"])["KEY101: add a noqa comment"]
    assert editor.applied(action) == {uri: editor.texts[uri].replace("E501", "E501, KEY101")}


def test_fix_all_gives_what_the_command_gives(editor, write, cli):
    text = (
        "# coding: latin-1\nfrom jax.random import PRNGKey, normal\n\n# é\na = normal(PRNGKey(0))\n\n"
        "b = normal(PRNGKey(1))  # noqa: KEY101\nwords = PRNGKey(2)[0]"
    )
    write("pyproject.toml", "[tool.keylint]\nextend-select = ['KEY905']\n")
    path = write("a.py", text.encode("latin-1"))
    uri = editor.open(path, text)
    [(title, action)] = editor.actions(uri, only=["source.fixAll"]).items()
    assert (title, action.kind) == (FIX_ALL, "source.fixAll.keylint")
    cli("--fix")
    assert editor.applied(action) == {uri: path.read_text("latin-1")}
    assert "noqa" not in path.read_text("latin-1") and path.read_text("latin-1").count("PRNGKey(") == 1


def test_fix_all_minds_what_an_unsaved_importer_does_with_the_key(editor, project, write):
    text = "import jax\n\nKEY = jax.random.PRNGKey(0)\n"
    uri = editor.open(write("keys.py", text), text)
    reader = "import jax\nfrom keys import KEY\n\nx = jax.random.normal(KEY)\n"
    other = editor.open(write("reader.py", reader), reader)
    assert editor.found(other) == [] and FIX_ALL in editor.actions(uri, only=["source"])
    editor.type(other, "jax.random.normal(KEY)", "KEY[0]")
    editor.diagnostics(other)
    assert editor.actions(uri, only=["source"]) == {}
    editor.type(other, "KEY[0]", "KEY[0")
    editor.diagnostics(other)
    assert editor.actions(uri, only=["source"]) == {}


def test_actions_are_for_the_text_that_was_just_typed(editor, project, legacy):
    uri = editor.open(project / "a.py", legacy)
    editor.type(uri, "noise", "\n\nlonger_name")
    action = editor.actions(uri, 5)["KEY401: use `jax.random.key`"]
    assert action.is_preferred and editor.applied(action) == {uri: editor.texts[uri].replace("PRNGKey", "key")}
