"""Hovering over a key shows where it comes from and what uses it."""

import pytest
from lsprotocol import types as lsp

PROGRAM = """\
import jax
from noise import jitter


def train(key, x, state):
    key, init_key, spare = jax.random.split(key, 3)
    y = jitter("😀", init_key)
    return x, y, jax.random.normal(state.rng), jax.random.fold_in(key, 1)
"""
NOISE = "import jax\n\n\ndef jitter(name, rng):\n    return jax.random.normal(rng)\n"
FROM_SPLIT = "This key comes from:\n- key, given to train  (line 5)\n- split(key, 3)[{}]  (line 6)\n"


def hovered(editor, uri, after):
    position = editor.position(text := editor.texts[uri], text.index(after) + len(after))
    params = lsp.HoverParams(lsp.TextDocumentIdentifier(uri), position)
    hover = editor.wait(editor.client.text_document_hover_async(params))
    return hover and hover.contents.value


@pytest.mark.parametrize(
    ("after", "shown"),
    [
        ('😀", ', FROM_SPLIT.format(1) + 'It is used by:\n- jitter("😀", init_key)  (line 7)'),
        ("init_key, ", FROM_SPLIT.format(2) + "It is not used here."),
        ("fold_in(", FROM_SPLIT.format(0) + "It is used by:\n- fold_in(key, 1)  (line 8)"),
        ("train(", "This key comes from:\n- key, given to train  (line 5)\nIt is used by:\n- split(key, 3)  (line 6)"),
        ("(state.", "This key comes from:\n- state.rng  (line 8)\nIt is used by:\n- normal(state.rng)  (line 8)"),
        ("return ", None),
        ("import ", None),
        ("jitter\n", None),
        ("(key, 1)\n", None),
    ],
)
def test_only_a_key_has_a_history(after, shown, editor, project, write):
    write("noise.py", NOISE)
    assert hovered(editor, editor.open(project / "train.py", PROGRAM), after) == shown


def test_each_origin_is_shown_and_an_array_is_used_through_its_keys(editor, project):
    text = "import jax\ndef f(one, other, flag):\n    key = one if flag else other\n"
    text += "    keys = jax.random.split(key, 3)\n    return jax.vmap(jax.random.normal)(keys)\n"
    uri = editor.open(project / "a.py", text)
    origins = {"- one, given to f  (line 2)", "- other, given to f  (line 2)", "Or from:"}
    assert origins < set(hovered(editor, uri, "split(").splitlines())
    assert hovered(editor, uri, "normal)(").endswith("used by:\n- jax.vmap(jax.random.normal)(keys)  (line 5)")
