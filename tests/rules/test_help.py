"""Doing what the help says mends the bad example of each rule: the finding goes, and so does the fault on JAX."""

import runpy

import jax
import pytest

import keylint_rules

from .test_pages import MARKER, example, restore_threefry_mode  # noqa: F401

SPLIT, FOLD = "jax.random.split", "jax.random.fold_in"
TAKES_KEY = {"def jitter(x)": "def jitter(x, key)", "jitter(1.0) == jitter(1.0)": "jitter(1.0, A) == jitter(1.0, B)"}
OWN_KEY = {"jax.random.key(seed + ": f"{FOLD}({SPLIT}(jax.random.key(seed))[1], "}
# For each rule, the words of its help that are followed, and the edits that do so. `A` and `B` are two keys.
FOLLOWED = {
    "KEY101": (
        f"write `key1, key2 = {SPLIT}(key)` before the first use, on line 6, and give each use its own subkey",
        {
            "    x = jax.random.uniform(key": f"    key1, key2 = {SPLIT}(key)\n    x = jax.random.uniform(key1",
            "normal(key": "normal(key2",
        },
    ),
    "KEY102": (
        "write `key` in place of `_` on line 5",
        {"_, w_key": "key, w_key"},
    ),
    "KEY103": (f"use `{FOLD}(key, i)`, where `i` counts the iterations", {"(key, 50": f"({FOLD}(key, epoch), 50"}),
    "KEY104": (
        "split `key` in the body, use one half, and return the other in the carry",
        {"move = jax.random.normal(key": f"key, half = {SPLIT}(key)\n        move = jax.random.normal(half"},
    ),
    "KEY105": (f"map over `{SPLIT}(key, n)`", {"None))(rows, key)": f"0))(rows, {SPLIT}(key, len(rows)))"}),
    "KEY106": (
        f"use `{FOLD}(key, i)`",
        {"x in batches": "i, x in enumerate(batches)", ": key}": f": {FOLD}(key, i)}}"},
    ),
    "KEY107": ("split first, then fold into a subkey", {f"b_key = {SPLIT}(key)": f"b_key, key = {SPLIT}(key, 3)"}),
    "KEY108": (
        "split `key` first, use one half, and let the other be returned",
        {"x = jax.random.normal(key": f"key, half = {SPLIT}(key)\n    x = jax.random.normal(half"},
    ),
    "KEY109": (
        f"store a successor, as in `self.key, subkey = {SPLIT}(self.key)`, and use the subkey",
        {"return": f"self.key, subkey = {SPLIT}(self.key)\n        return", "normal(self.key": "normal(subkey"},
    ),
    "KEY201": (
        "take the key as an argument",
        {"def step(x)": "def step(x, key)", "(1.0) == step(1.0": "(1.0, A) == step(1.0, B"},
    ),
    "KEY202": ("pass in a key and draw with `jax.random`", TAKES_KEY | {"np.random.normal(": "jax.random.normal(key"}),
    "KEY203": ("make the key once, outside, and pass in a new subkey", TAKES_KEY | {"key = jax.random.key(0)": "pass"}),
    "KEY204": ("take the key outside and pass it in", TAKES_KEY | {"next(keys)": "key", "1.0, A": "1.0, next(keys)"}),
    "KEY301": ("split a key for this purpose off `jax.random.key(seed)`, and fold `chain`", OWN_KEY),
    "KEY302": ("off `jax.random.key(seed)`, and fold `process_index` into that", OWN_KEY),
    "KEY303": ("fold the high word in", {"jax.random.key(2**32 + 7)": f"{FOLD}(jax.random.key(7), 1)"}),
    "KEY304": ("give every process the same key", {"build(local_key)": "build(key)"}),
    "KEY305": (
        "fold the step into the key in place of the split",
        {f"key, subkey = {SPLIT}(key": f"subkey = {FOLD}(key, step"},
    ),
    "KEY306": ("fold `jax.process_index()` into the key", {"randint(key": f"randint({FOLD}(key, jax.process_index())"}),
    "KEY307": ("give it a `seed` of its own, made from `seed`", {"initial_weights(4)": "initial_weights(4, seed)"}),
    "KEY401": ("`jax.random.key`", {"PRNGKey": "key"}),
    "KEY402": (f"`{FOLD}(key, data)`", {"key + layer": f"{FOLD}(key, layer)"}),
    "KEY403": (
        f"derive it with `{SPLIT}`",
        {"jax.random.key(key[0])": f"{SPLIT}(key)[1]", "(1) == data_key(2)": "(1)[1] == data_key(2)[1]"},
    ),
    "KEY404": (f"`key, subkey = {SPLIT}(key)`", {"key = jax": "key, subkey = jax"}),
    "KEY405": ('pass `impl="philox4x32"`', {"(saved)": '(saved, impl="philox4x32")'}),
    "KEY406": ("`jax.Array`", {"jax.random.KeyArray": "jax.Array"}),
    "KEY407": ("pass `jax.random.key_data(key)`", {"asarray(key)": "asarray(jax.random.key_data(key))"}),
    "KEY501": ("use the default generator", {', impl="rbg"': ""}),
    "KEY901": (
        f"write `key1, key2 = {SPLIT}(key)` before the first use",
        {
            "    start = draw_start(key": f"    key1, key2 = {SPLIT}(key)\n    start = draw_start(key1",
            "draw_goal(key": "draw_goal(key2",
        },
    ),
    "KEY902": ("if it is spare, call it `_`", {"b_key": "_"}),
    "KEY903": ("leave it on", {"False": "True"}),
    "KEY904": ("test a property of the draw", {"== 4070199207": "< 2**32"}),
    "KEY905": ("remove it", {"  # noqa: KEY101": ""}),
}
NO_FAULT_IN_ONE_PROCESS = {"KEY304", "KEY306", "KEY902", "KEY905"}
RULES = [rule.code for rule in keylint_rules.RULES if not (rule.about_the_file or rule.needs_a_run)]


def follow(program, words, edits, cli, *flags):
    command = ("--isolated", "--output-format=github", *flags, "-")
    assert words in cli(*command, stdin=program).out.rpartition("help: ")[2]
    for old, new in edits.items():
        assert old in program
        program = program.replace(old, new)
    assert cli(*command, stdin=program).out == ""
    return program


def run(program, tmp_path):
    (path := tmp_path / "example.py").write_text(program)
    runpy.run_path(str(path), {"A": jax.random.key(1), "B": jax.random.key(2)})


@pytest.mark.parametrize("code", RULES)
@pytest.mark.usefixtures("restore_threefry_mode")
def test_the_help_mends_the_bad_example(code, cli, tmp_path):
    [rule] = (rule for rule in keylint_rules.RULES if rule.code == code)
    flags = [] if rule.on_by_default else ["--extend-select", code]
    program = follow(MARKER.sub("", example(rule, "Bad")), *FOLLOWED[code], cli, *flags)
    if code in NO_FAULT_IN_ONE_PROCESS:
        run(program, tmp_path)
    else:
        with pytest.raises(AssertionError):  # The example asserts its fault.
            run(program, tmp_path)


NNX = "import jax\nimport jax.numpy as jnp\nfrom flax import nnx\n\nmodel = nnx.Dropout(0.5, rngs=nnx.Rngs(0))\n"
STREAMS = {
    "lanes": (
        "a, b = nnx.vmap(lambda m, x: m(x), in_axes=(None, 0))(model, jnp.ones((2, 64)))",
        "under `nnx.split_rngs(splits=n)`, and pass the module as an argument with the axes `nnx.StateAxes(",
        {
            "nnx.vmap(": "nnx.split_rngs(splits=2)(nnx.vmap(",
            "(None, 0))": "(nnx.StateAxes({nnx.RngState: 0, ...: None}), 0)))",
        },
    ),
    "captured state": (
        "graph, state = nnx.split(model)\n@jax.jit\ndef step(x):\n    merged = nnx.merge(graph, state, copy=True)\n"
        "    return merged(x)\na = step(jnp.ones(64))\nb = step(jnp.ones(64))",
        "pass their state in and return `nnx.state(...)` for the next call",
        {"(x):": "(state, x):", "merged(x)": "merged(x), nnx.state(merged)", " = step(": ", state = step(state, "},
    ),
    "plain jit": (
        "step = jax.jit(lambda m, x: m(x))\na, b = step(model, jnp.ones(64)), step(model, jnp.ones(64))",
        "use `nnx.jit`",
        {"jax.jit": "nnx.jit"},
    ),
}


@pytest.mark.parametrize("case", STREAMS)
def test_a_stream_gets_help_in_the_terms_of_nnx(case, cli, tmp_path):
    code, words, edits = STREAMS[case]
    program = f"{NNX}{code}\nassert (a == b).all()\n"
    run(program, tmp_path)
    assert "`key`" not in cli("--isolated", "-", stdin=program).out
    with pytest.raises(AssertionError):
        run(follow(program, words, edits, cli), tmp_path)
