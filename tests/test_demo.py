"""The README's demo has each headline fault once, and is a script that really trains."""

import re
import runpy
from pathlib import Path

import keylint

DEMO = Path(__file__).parents[1] / "fixtures" / "demo" / "train.py"


def test_each_headline_fault_is_found_on_its_line():
    lines = DEMO.read_text().splitlines()
    found = sorted((f.code, lines[f.location.row - 1].strip()) for f in keylint.check_paths([DEMO.parent]))
    assert found == [
        ("KEY102", "_, second_key = jax.random.split(key)"),
        ("KEY106", 'x = dropout(jnp.tanh(x @ params["second"]), key)'),
        ("KEY201", "rows = jax.random.randint(key, (batch_size,), 0, len(x))"),
        ("KEY202", "return x + 0.05 * np.random.randn(*x.shape)"),
        ("KEY301", "losses = train(jax.random.key(seed + member), x, y)"),
        ("KEY302", "data_key = jax.random.PRNGKey(jax.process_index())"),
        ("KEY401", "data_key = jax.random.PRNGKey(jax.process_index())"),
    ]


def test_the_loss_falls_in_spite_of_the_faults(capsys):
    runpy.run_path(str(DEMO), run_name="__main__")
    losses = re.findall(r"loss (\S+) -> (\S+)", capsys.readouterr().out)
    assert len(losses) == 3
    assert all(float(last) < float(first) for first, last in losses)
