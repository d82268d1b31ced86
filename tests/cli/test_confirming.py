"""How verdicts show in the output and the exit status."""

import pytest


def verdicts(run):
    return [finding["confirmation"]["verdict"] for finding in run.json]


def test_a_mended_finding_is_refuted_and_does_not_fail_the_run(shell, write, reuse):
    write("a.py", reuse)
    before = shell("keylint", "--confirm", "--output-format=json")
    assert (before.status, verdicts(before)) == (1, ["confirmed"]) and "Verdicts: 1 confirmed." in before.err
    assert "confirmed: it happened when the code was run" in before.err and "refuted:" not in before.err
    write("findings.json", before.raw)
    write("a.py", reuse.replace("uniform(key,", "uniform(jax.random.fold_in(key, 99),"))
    after = shell("keylint", "--confirm-from=findings.json", "--output-format=json")
    assert (after.status, verdicts(after)) == (0, ["refuted"])


def test_a_notebook_on_standard_input_with_a_broken_cell(shell, notebook, reuse):
    run = shell("keylint", "--confirm", "--stdin-filename=a.ipynb", stdin=notebook("!ls", "x = (", reuse))
    assert "= confirmed: " in run.out


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ("[", "not valid JSON"),
        ("{}", "expected an array"),
        ("[1]", "finding 1: expected an object"),
        ('[{"code": "E501"}]', "unknown rule `E501`"),
        ('[{"code": "KEY101", "filename": "a.py"}]', "`location` is missing"),
        ('[{"code": "KEY101", "filename": "a.py", "location": {"row": "6"}}]', "`row` must be a whole number"),
    ],
)
def test_a_malformed_findings_file_is_a_usage_error(cli, write, document, cause):
    run = cli("--confirm-from", write("findings.json", document).name)
    assert run.status == 2 and "findings.json" in run.err and cause in run.err
