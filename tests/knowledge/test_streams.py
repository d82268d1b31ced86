"""What the analysis takes streams to do is what Flax and Haiku do."""

import inspect
import runpy
from pathlib import Path

import pytest

pytest.importorskip("flax.nnx", exc_type=ImportError)

PROGRAM = Path(__file__).parents[2] / "fixtures" / "flow" / "framework_streams.py"
CASES = {name: each for name, each in runpy.run_path(str(PROGRAM)).items() if inspect.isfunction(each)}


@pytest.mark.parametrize("name", [name for name in CASES if not name.startswith("_")])
def test_numbers_repeat_exactly_where_a_finding_is_expected(name):
    first, second = CASES[name]()
    assert bool((first == second).all()) == ("# expect:" in inspect.getsource(CASES[name]))
