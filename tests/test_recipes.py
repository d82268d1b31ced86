"""Each program in docs/recipes.md gets no finding, and does on JAX what it asserts."""

import re
import runpy
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[1] / "docs" / "recipes.md").read_text("utf-8")
RECIPES = dict(re.findall(r"^## ([^\n]*).*?```python\n(.*?)```", PAGE, re.DOTALL | re.MULTILINE))


@pytest.mark.parametrize("title", RECIPES)
def test_recipe_is_clean_and_runs(title, cli, tmp_path):
    program = RECIPES[title]
    assert cli("--isolated", "--output-format=json", "-", stdin=program).json == []
    if "nnx" in program:
        pytest.importorskip("flax.nnx", exc_type=ImportError)
    path = tmp_path / "recipe.py"
    path.write_text(program)
    assert "assert" in program
    runpy.run_path(str(path))
