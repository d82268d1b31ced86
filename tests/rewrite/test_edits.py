"""The text that fixes write. `x.fixed` is what `x.py` must become; without one, it must stay as it is."""

from pathlib import Path

import pytest

FIXTURES = Path(__file__).parents[2] / "fixtures"
COMPAT = "from jax.random import PRNGKey, normal\n\nnoise = normal(PRNGKey(0))\n"
IMPORT_KEPT = "import jax\nfrom jax.random import PRNGKey, normal\n\nnoise = normal(jax.random.key(0))\n"


def each_of(folder, suffix="py"):
    paths = sorted(path.with_suffix(".py") for path in (FIXTURES / "migrate" / folder).glob(f"*.{suffix}"))
    return pytest.mark.parametrize("fixture", paths, ids=lambda path: path.stem)


def expected(fixture):
    fixed = fixture.with_suffix(".fixed")
    return (fixed if fixed.exists() else fixture).read_text()


@each_of("spellings")
def test_a_spelling_is_rewritten_and_prints_the_same(fixture, install, cli, printed):
    [path] = install(fixture)
    before = printed()
    cli("--fix")
    assert path.read_text() == expected(fixture)
    assert printed() == before


@each_of("removed_types")
def test_a_program_that_names_a_removed_type_runs_again(fixture, install, cli, found, printed):
    [path] = install(fixture)
    with pytest.raises((ImportError, AttributeError), match="KeyArray"):
        printed()
    cli("--fix")
    assert path.read_text() == expected(fixture)
    assert found() == []
    printed()


@each_of("cures")
def test_only_an_unsafe_fix_cures_and_only_where_one_cure_is_right(fixture, install, cli):
    [path] = install(fixture)
    assert cli("--fix", "--ignore=KEY401").status == 1
    assert path.read_text() == fixture.read_text()
    cli("--fix", "--unsafe-fixes")
    assert path.read_text() == expected(fixture)


@each_of("cures", "fixed")
def test_a_cured_program_lints_clean_and_repeats_no_number(fixture, install, cli, found, printed):
    install(fixture)
    before = printed().split()
    cli("--fix", "--unsafe-fixes")
    after = printed().split()
    assert found() == []
    assert after != before
    assert len(set(after)) == len(before)


@pytest.mark.parametrize(
    ("importer", "text"),
    [
        ("package/__init__.py", "from .compat import PRNGKey\n"),
        ("package/__init__.py", "from .compat import *\n"),
        ("package/deep/user.py", "from ..compat import (\n    noise,\n    PRNGKey,\n)\n"),
        ("script.py", "from package import compat\n\nmake = compat.PRNGKey\n"),
        ("script.py", "import package.compat as c\n\nmake = c.PRNGKey\n"),
        ("tests/unit/test_compat.py", "from package.compat import *\n\nmake = PRNGKey\n"),
    ],
)
def test_an_import_that_another_module_takes_stays(importer, text, write, cli):
    write("pyproject.toml")
    write("package/__init__.py")
    write(importer, text)
    path = write("package/compat.py", COMPAT)
    cli("--fix", path)
    assert path.read_text() == IMPORT_KEPT


def test_an_import_stays_in_a_package_file_and_goes_where_nothing_takes_it(write, cli):
    package = write("package/__init__.py", COMPAT)
    module = write("package/compat.py", COMPAT)
    write("script.py", "from jax.random import PRNGKey\nfrom package.compat import noise\n")
    cli("--fix")
    assert package.read_text() == IMPORT_KEPT
    assert module.read_text() == IMPORT_KEPT.replace("PRNGKey, ", "")


def test_an_import_outlasts_the_safe_fix_until_the_unsafe_one(write, cli):
    code = "import store\n{}\nnoise = normal({}(0))\nstore.save({}(1))\n"
    both = "from jax.random import PRNGKey, normal"
    path = write("a.py", code.format(both, "PRNGKey", "PRNGKey"))
    cli("--fix")
    assert path.read_text() == code.format(f"import jax\n{both}", "jax.random.key", "PRNGKey")
    cli("--fix", "--unsafe-fixes")
    assert path.read_text() == code.format("import jax\nfrom jax.random import normal", *["jax.random.key"] * 2)


def test_an_import_stays_for_a_rule_that_is_not_selected(write, cli):
    code = "{}from jax.random import PRNGKey, normal\n\nkey: PRNGKey = {}(0)\nnoise = normal(key)\n"
    path = write("a.py", code.format("", "PRNGKey"))
    cli("--fix", "--select=KEY401")
    assert path.read_text() == code.format("import jax\n", "jax.random.key")


def test_an_import_that_a_notebook_magic_uses_stays(write, cli, notebook):
    path = write("a.ipynb", notebook(COMPAT, "%timeit PRNGKey(1)"))
    cli("--fix")
    assert path.read_text() == notebook(IMPORT_KEPT, "%timeit PRNGKey(1)")


def test_an_import_that_is_added_beside_a_lazy_one_is_lazy(write, cli):
    path = write("a.py", f"lazy {COMPAT}")
    cli("--fix")
    assert path.read_text().startswith("lazy import jax\nlazy from jax.random import normal\n")


def test_the_help_spells_out_the_cure_and_no_other_cure_edits_the_same_place(write, cli):
    body = "    for _ in range(2):\n        _, new = random.split(key)\n        total += random.normal(new)\n"
    write("a.py", f"from jax import random\n\n\ndef run(key, total):\n{body}    return total, new\n")
    findings = cli("--output-format=json").json
    assert [finding["code"] for finding in findings] == ["KEY102", "KEY108"]
    assert [finding["help"] for finding in findings if finding["fix"]] == ["write `key` in place of `_` on line 6"]
