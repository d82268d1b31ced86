"""KEY905 and its fix, and `--ignore-noqa`."""

import pytest

FIRST = "import jax\ndef f(key):\n    a = jax.random.normal(key)"
AGAIN = "\n    b = jax.random.normal(key)"


@pytest.mark.parametrize(
    ("comment", "left"),
    [
        ("  # noqa: KEY101", ""),
        ("  #NOQA:key1", ""),
        ("  # noqa: KEY999", ""),
        ("  # noqa: E501, KEY101,KEY102 W605", "  # noqa: E501, W605"),
        ("  # noqa: KEY101 - as in the paper", "  # as in the paper"),
        ("  # noqa: KEY101  # type: ignore", "  # type: ignore"),
        ("  # é 🔑  # noqa: KEY101", "  # é 🔑"),
        ("\n    # noqa: KEY101", ""),
        ("\n# keylint: noqa: KEY3", ""),
        ("\n# flake8: noqa: E501, KEY101", "\n# flake8: noqa: E501"),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_the_fix_removes_only_what_is_unused(comment, left, line_end, cli):
    before, after = (f"{FIRST}{text}\nx = 1\n".replace("\n", line_end) for text in (comment, left))
    assert cli("--extend-select=KEY905", "-", stdin=before).status == 1
    fixed = cli("--extend-select=KEY905", "--fix", "-", stdin=before)
    assert (fixed.status, fixed.out) == (0, after)


@pytest.mark.parametrize(
    "program",
    [
        FIRST + AGAIN + "  # noqa: KEY101",
        FIRST + AGAIN + "\n# keylint: noqa: KEY1",
        FIRST.replace("def f", "def test_f") + AGAIN + "  # noqa: KEY101",
        FIRST + "\n    b = jax.random.normal(\n        key\n    )  # noqa: KEY101",
        FIRST + "  # noqa",
        FIRST + "  # noqa: KEY601",
        FIRST + "  # noqa: E501, KEYS1",
        FIRST + "  # noqa: KEY101, KEY905",
        FIRST + ' + "# noqa: KEY101"',
        FIRST + "  # noqa: KEY101\nx = = 1",
    ],
)
@pytest.mark.parametrize("selection", ["--extend-select=KEY905", "--select=KEY905"])
def test_a_comment_that_may_be_needed_is_left_alone(program, selection, found):
    assert not [finding for finding in found(selection, "-", stdin=program) if "KEY905" in finding]


def test_the_message_tells_an_idle_code_from_a_wrong_one(cli):
    program = FIRST + AGAIN + "  # noqa: KEY101, KEY102, KEY199\n"
    [finding] = cli("--select=KEY905", "--output-format=json", "-", stdin=program).json
    assert finding["message"] == "this `noqa` silences no finding of KEY102 and names no rule with KEY199"


def test_it_works_in_a_notebook_and_in_a_file_without_jax(found, write, notebook):
    path = write("a.ipynb", notebook("x = 1  # noqa: KEY101\n# noqa: KEY102", "y = 2"))
    assert found("--select=KEY905") == ["a.ipynb:1 KEY905", "a.ipynb:2 KEY905"]
    assert found("--select=KEY905", "--fix") == []
    assert "noqa" not in path.read_text() and "y = 2" in path.read_text()


def test_ignore_noqa_reports_as_if_there_were_no_comments(found, cli):
    program = "# keylint: noqa\n" + FIRST + "  # noqa: KEY102" + AGAIN + "  # noqa\n"
    assert found("-", stdin=program) == []
    assert found("--ignore-noqa", "--extend-select=KEY905", "-", stdin=program) == ["-:5 KEY101"]
    assert cli("--ignore-noqa", "--add-noqa").status == 2
