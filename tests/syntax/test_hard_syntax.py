"""Syntax that is newer than Python 3.11, or that overflows libcst, gives the findings or KEY002."""

import pytest

from keylint.syntax.limits import MAX_BRACKET_DEPTH, MAX_CHAIN
from keylint.syntax.project import WHOLE_CHECK_SIZE

NEWER = {
    "type alias": "type Keys[T = int] = list[T]",
    "generic function": "def first[T: int, *Ts, **P](x: T) -> T: return x",
    "generic class": "class Box[T](Base): pass",
    "nested quotes": 'x = f"{a["#"]} {f"{a}"}"',
    "comment in a field": 'x = f"{a  # key\n}"',
    "template string": 'x = t"{a!r} key"',
    "unpacking in a comprehension": "x = [*b for b in a], {**b for b in a}",
    "except without brackets": "try: pass\n    except A, B: pass",
}
WITHIN_LIMITS = {
    "sum": "x = " + " + ".join(["a"] * 400),
    "or": "x = " + " or ".join(["a"] * 1_200),
    "elif": "if a == 0: pass\n" + "".join(f"    elif a == {i}: pass\n" for i in range(1, 450)),
    "adjacent strings": "x = " + "'a' " * 450,
    "chained calls": "x = a" + ".f()" * 250,
    "brackets": "x = " + "(" * MAX_BRACKET_DEPTH + "a" + ")" * MAX_BRACKET_DEPTH,
}
PAST_LIMITS = {
    "or": ("x = " + " or ".join(["a"] * 10_000), "chains more than"),
    "or, a term a line": ("x = (" + "\n or ".join(["a"] * 10_000) + ")", "chains more than"),
    "elif": ("if a: pass\n" + "    elif a: pass\n" * (MAX_CHAIN + 1), "`elif` arms"),
    "adjacent strings": ("x = " + "'a' " * (MAX_CHAIN + 1), "chains more than"),
    "chained calls": ("x = a" + ".f()" * MAX_CHAIN, "chains more than"),
    "brackets": ("x = " + "[" * (MAX_BRACKET_DEPTH + 1) + "]" * (MAX_BRACKET_DEPTH + 1), "nested more than"),
}


def before_a_reuse(statement):
    return f"import jax\ndef f(key, a):\n    {statement}\n    jax.random.normal(key)\n    jax.random.uniform(key)\n"


def assert_finds_the_reuse(cli, program):
    (finding,) = cli("--output-format=json", "-", stdin=program).json
    assert (finding["code"], finding["location"]) == ("KEY101", {"row": program.count("\n"), "column": 24})


@pytest.mark.parametrize("padding", ["", "#" * WHOLE_CHECK_SIZE + "\n"], ids=["short", "long"])
@pytest.mark.parametrize("syntax", NEWER)
def test_newer_syntax_is_read(syntax, padding, cli):
    assert_finds_the_reuse(cli, padding + before_a_reuse(NEWER[syntax]))


@pytest.mark.parametrize(
    "imports",
    [
        "lazy import jax",
        "lazy import os; lazy import jax",
        "if a:\n    lazy import jax.random",
        "lazy from b import jax",
    ],
)
def test_a_lazy_import_binds_its_name(imports, cli, write):
    write("b.py", "lazy import jax\n")
    assert_finds_the_reuse(cli, before_a_reuse("pass").replace("import jax", imports))


def test_a_lazy_import_goes_whole_once_it_is_unused(cli):
    fixed = cli("--fix", "-", stdin="import jax\nlazy from jax.random import PRNGKey\njax.random.bits(PRNGKey(0))\n")
    assert fixed.out == "import jax\njax.random.bits(jax.random.key(0))\n"


@pytest.mark.parametrize("shape", WITHIN_LIMITS)
def test_a_long_chain_is_analysed(shape, cli):
    assert_finds_the_reuse(cli, before_a_reuse(WITHIN_LIMITS[shape]))


@pytest.mark.parametrize("shape", PAST_LIMITS)
def test_a_chain_past_the_limit_is_refused(shape, cli):
    statement, reason = PAST_LIMITS[shape]
    (finding,) = cli("--output-format=json", "-", stdin=before_a_reuse(statement)).json
    assert finding["code"] == "KEY002"
    assert reason in finding["message"]


REJECTED = "class C:\n    def g(self, key):\n        (x): int = jax.random.normal(key)\n"


@pytest.mark.parametrize(
    ("padding", "no_shortcuts"), [(0, "0"), (WHOLE_CHECK_SIZE, "0"), (0, "1")], ids=["short", "long", "parsed whole"]
)
def test_a_valid_unit_that_libcst_rejects_is_skipped_with_a_note(padding, no_shortcuts, cli, monkeypatch):
    monkeypatch.setenv("KEYLINT_NO_SHORTCUTS", no_shortcuts)
    reuse, note = cli("--output-format=json", "-", stdin=before_a_reuse("pass") + REJECTED + "#" * padding).json
    assert reuse["code"] == "KEY101"
    assert (note["code"], note["severity"], note["location"]) == ("KEY002", "note", {"row": 7, "column": 5})
    assert cli("-", stdin="import jax\n" + REJECTED + "#" * padding).status == 0


def test_no_fix_is_safe_beside_a_skipped_unit(cli, legacy):
    assert cli("--fix", "-", stdin=legacy + REJECTED).out == legacy + REJECTED


def test_a_syntax_error_in_a_piece_is_placed(cli):
    program = "#" * WHOLE_CHECK_SIZE + "\n" + before_a_reuse("x = = 1")
    (finding,) = cli("--output-format=json", "-", stdin=program).json
    assert (finding["code"], finding["location"]["row"]) == ("KEY001", 4)


def test_a_broken_unit_that_an_importer_met_stays_out_of_its_own_files_check(write, cli):
    padding = "#" * WHOLE_CHECK_SIZE + "\n"
    write("a.py", padding + "import jax\nfrom b import scale\ndef f(key):\n    return jax.random.normal(key) * scale\n")
    write("b.py", padding + before_a_reuse("pass") + "scale = = 2\n")
    together = cli("--output-format=json", "--jobs=1", "a.py", "b.py").json
    assert [(finding["filename"], finding["code"]) for finding in together] == [("b.py", "KEY101")]
