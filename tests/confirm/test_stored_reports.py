"""`--confirm-from` finds a report's sites again after the file has changed."""

import json
from pathlib import Path

import pytest

REPORTS = Path(__file__).parent / "reports"
FIRST, SECOND = "    a = jax.random.normal(key, (2,))\n", "    b = jax.random.uniform(key, (2,))\n"
FUNCTION = f"def sample(key):\n{FIRST}{SECOND}    return a + b\n"
PROGRAM = f"import jax\n\n\n{FUNCTION}\n\nstart = jax.random.PRNGKey(0)\n"
TWIN = FUNCTION.replace("sample", "twin")
SPLIT = "    one, two = jax.random.split(key)\n"


def judged(cli, report):
    finding = cli("--confirm-from", report, "--output-format=json").json[0]
    return finding["confirmation"]["verdict"], finding["location"]["row"], finding["location"]["column"]


@pytest.mark.parametrize("report", ["without_context.json", "with_context.json"])
def test_each_version_of_the_report_opens(report, cli, write):
    write("train.py", PROGRAM)
    assert judged(cli, REPORTS / report) == ("confirmed", 6, 28)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("import jax\n", "import os\nimport jax\n", ("confirmed", 7, 28)),
        ("    ", "\t", ("confirmed", 6, 25)),
        ("\n", "\r\n\r\n", ("confirmed", 11, 28)),
        ("def sample", "def renamed", ("confirmed", 6, 28)),
        (FUNCTION, TWIN + FUNCTION, ("confirmed", 10, 28)),
        (SECOND, "    b = jax.random.uniform(\n        key,\n        (2,),\n    )\n", ("confirmed", 7, 9)),
        (SECOND, "    key = jax.random.fold_in(key, 1)\n" + SECOND, ("refuted", 7, 28)),
        (FIRST + SECOND, SPLIT + FIRST.replace("key", "one") + SECOND.replace("key", "two"), ("refuted", 7, 28)),
        (SECOND, "    b = draw(key) if 0 else draw(key)\n", ("conditional", 6, 5)),
        (SECOND, "", ("inconclusive", 6, 28)),
        (FIRST + SECOND, FIRST.replace("key", "key, 1"), ("inconclusive", 6, 28)),
        (PROGRAM, "import jax\n" + "x = 1\n" * 3 + TWIN.replace("a + b", "b"), ("inconclusive", 6, 28)),
        (PROGRAM, "", ("inconclusive", 6, 28)),
    ],
)
def test_a_site_is_followed_as_a_diff_would(old, new, expected, cli, write):
    write("train.py", PROGRAM.replace(old, new))
    assert judged(cli, REPORTS / "with_context.json") == expected


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ("import jax\n", "import os\nimport jax\n", "inconclusive"),
        ("uniform(key,", "uniform(jax.random.fold_in(key, 1),", "refuted"),
    ],
)
def test_a_report_without_source_is_not_refuted_by_rows_that_moved(old, new, verdict, cli, write):
    write("train.py", PROGRAM.replace(old, new))
    assert judged(cli, REPORTS / "without_context.json")[0] == verdict


def test_sites_are_followed_when_functions_change_places(cli, write):
    short = "def f{0}(key):\n    return jax.random.normal(key, ({0},)), jax.random.uniform(key, ({0},))\n"
    long = "def g{0}(x):\n    y = x + {0}\n    z = y * {0}\n    return z - {0}\n"
    functions = [text.format(number) for number in range(3) for text in (long, short)]
    write("train.py", "".join(["import jax\n", *functions]))
    write("first.json", cli("--output-format=json").raw)
    write("train.py", "".join(["import jax\n", *reversed(functions)]))
    findings = cli("--confirm-from=first.json", "--output-format=json").json
    assert [(f["confirmation"]["verdict"], f["location"]["row"]) for f in findings] == [
        ("confirmed", row) for row in (15, 9, 3)
    ]


def test_a_site_is_followed_into_another_cell_and_from_report_to_report(cli, write, notebook):
    write("n.ipynb", notebook("import jax", FUNCTION))
    write("first.json", cli("--output-format=json").raw)
    write("n.ipynb", notebook("md:Title", "import jax", "# Draws\n" + FUNCTION))
    second = cli("--confirm-from=first.json", "--output-format=json")
    assert (second.json[0]["cell"], second.json[0]["location"]["row"]) == (3, 4)
    write("second.json", second.raw)
    write("n.ipynb", notebook("import jax\n" + FUNCTION))
    assert judged(cli, "second.json") == ("confirmed", 4, 28)


@pytest.mark.parametrize("context", [[], {}, {"row": "x", "before": [1]}])
def test_a_damaged_context_is_a_usage_error(context, cli, write):
    finding = {"code": "KEY101", "filename": "a.py", "location": {"row": 1}, "context": context}
    run = cli("--confirm-from", write("findings.json", json.dumps([finding])))
    assert run.status == 2 and "finding 1: `" in run.err
