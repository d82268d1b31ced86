"""Each output format, for ordinary findings and for awkward names and source."""

import json
import re
from dataclasses import asdict, replace
from pathlib import Path
from urllib.parse import unquote

import pytest

from keylint.findings import Confirmation, Finding, Related
from keylint.report import full, github, json_format, sarif
from keylint.report.json_reading import FindingsError, read_findings
from keylint.report.text import Palette
from keylint.run.codec import rebuilt
from keylint.source.file import source_from_text
from keylint_rules import RULES, page

AWKWARD_NAME = "a\n::error b,c%0A\x1b[2J'\".py"


def finding_in(text, **fields):
    source = source_from_text(text, Path("a.py"))
    first, last = (source.place(at, at + 3) for at in (text.index("key"), text.rindex("key")))
    finding = Finding(
        **vars(last),
        code="KEY101",
        name="key-reused",
        severity="error",
        message="used twice",
        help="split it",
        label="again",
        related=(Related(**vars(first), message="first"),),
    )
    return replace(finding, **fields), source


def test_full_lines_marks_up_under_tabs_and_wide_characters():
    finding, source = finding_in("\tf(key)\n\n乱数 = g(key)\n", confirmation=Confirmation("confirmed", "same bits"))
    assert full.render([finding], (), lambda name: source, Palette()).splitlines() == [
        "error[KEY101] used twice",
        "  --> a.py:3:8",
        "   |",
        " 1 |     f(key)",
        "   |       --- first",
        " 3 | 乱数 = g(key)",
        "   |          ^^^ again",
        "   = help: split it",
        "   = confirmed: same bits",
        "",
    ]


def with_lineage():
    finding, source = finding_in("f(key)\nk = root()\ns = split(k)\ng(key)\n")

    def step(code, message):
        at = source.text.index(code)
        return Related(**vars(source.place(at, at + len(code))), message=message)

    common = step("root()", "root()"), step("split(k)", "split(乱)[1]")
    return replace(finding, lineage=((*common, step("f(key)", "f")), (*common, step("g(key)", "g")))), source


def test_full_draws_a_lineage_as_a_tree_unless_the_excerpt_says_it_all():
    finding, source = with_lineage()
    assert full.render([finding], (), lambda name: source, Palette()).splitlines()[7:-1] == [
        "   = lineage: how the uses come by the same key",
        "       root()        a.py:2",
        "       split(乱)[1]  a.py:3",
        "       |- f          a.py:1",
        "       `- g          a.py:4",
        "   = help: split it",
    ]
    direct = replace(finding, lineage=tuple(way[1:] for way in finding.lineage))
    assert "lineage" not in full.render([direct], (), lambda name: source, Palette())


def test_a_lineage_survives_json_and_the_cache():
    finding, _ = with_lineage()
    rules = {rule.code: rule for rule in RULES}
    assert read_findings(json_format.render([finding]).encode(), rules) == [finding]
    assert rebuilt(Finding, json.loads(json.dumps(asdict(finding)))) == finding
    with pytest.raises(FindingsError, match="`lineage` must be"):
        read_findings(json.dumps([asdict(finding) | {"lineage": [[], 1]}]).encode(), rules)


def test_sarif_has_a_code_flow_for_each_way():
    (result,) = json.loads(sarif.render([with_lineage()[0]], RULES, page, "1"))["runs"][0]["results"]
    ways = [flow["threadFlows"][0]["locations"] for flow in result["codeFlows"]]
    rows = [[step["location"]["physicalLocation"]["region"]["startLine"] for step in way] for way in ways]
    assert rows == [[2, 3, 1], [2, 3, 4]]


def test_help_in_sarif_has_neither_placeholders_nor_relative_links():
    for rule in json.loads(sarif.render([], RULES, page, "1"))["runs"][0]["tool"]["driver"]["rules"]:
        assert rule["help"]["markdown"].format() == page(rule["id"])
        assert not re.search(r"\]\((?!https:)", rule["help"]["text"].format())


def test_full_shows_only_a_window_of_a_very_long_row():
    finding, source = finding_in("f(key)\n" + "0, " * 5000 + "g(key)" + ", 0" * 5000)
    row, marks = full.render([finding], (), lambda name: source, Palette()).splitlines()[5:7]
    assert len(row) < 200 and row.index("key") == marks.index("^^^")


def test_full_folds_legacy_keys_after_the_bugs(cli, write, legacy, reuse):
    write("a.py", legacy + "other = jax.random.PRNGKey(1)\n")
    write("b.py", reuse)
    out = cli().out
    assert out.startswith("error[KEY101]")
    assert out.endswith("\n\nnote[KEY401] a.py: 2 uses of the legacy `PRNGKey` (lines 3, 4)\n")


def test_a_long_report_ends_with_its_errors_worst_first(cli, write, reuse):
    write("a.py", reuse)
    assert "worst first" not in cli().out
    for name in "bcdef":
        write(f"{name}.py", reuse)
    write("z.py", "import jax\n\n\ndef f(key):\n    return [jax.random.normal(key) for _ in range(9)]\n")
    recap = cli().out.partition("\n\nThe 7 errors, worst first:\n")[2].split("\n")
    assert [line.partition(".")[0] for line in recap if line] == [*"zabcdef"]


def test_after_a_fix_each_legacy_key_says_why_it_stayed(cli, write):
    write("a.py", "import jax\nkey = jax.random.PRNGKey(0)\nword = key.tolist()\n")
    assert " 3 | word = key.tolist()" in cli("--fix").out


def test_json(cli, write, reuse, legacy):
    assert cli("--output-format=json").json == []
    write("src/a.py", reuse)
    write("src/b.py", legacy)
    first, second = cli("--output-format=json", "./src").json
    expected = {
        "code": "KEY101",
        "name": "key-reused",
        "severity": "error",
        "filename": "src/a.py",
        "cell": None,
        "location": {"row": 6, "column": 28},
        "end_location": {"row": 6, "column": 31},
        "confirmation": None,
    }
    assert {name: first[name] for name in expected} == expected
    assert first["related"][0]["location"] == {"row": 5, "column": 27}
    assert second["fix"]["applicability"] == "safe"
    assert set(second["fix"]["edits"][0]) == {"cell", "location", "end_location", "content"}


def test_github():
    finding, _ = finding_in("f(key)\ng(key)\n", filename="a,b:c.py", message="100%\n::x")
    assert github.render([finding]) == (
        "::error title=keylint KEY101 (key-reused),file=a%2Cb%3Ac.py,line=2,col=3,endLine=2,endColumn=6"
        "::a,b:c.py:2:3: KEY101 100%25%0A::x%0Aa.py:1:3: first%0Ahelp: split it\n"
    )


def test_sarif(cli, write, reuse, notebook):
    write("a b.py", reuse)
    write("b.ipynb", notebook("", reuse))
    log = cli("--output-format=sarif").json
    (run,) = log["runs"]
    in_file, in_cell = run["results"]
    rule = run["tool"]["driver"]["rules"][in_file["ruleIndex"]]
    assert (log["version"], rule["id"], rule["help"]["markdown"]) == ("2.1.0", "KEY101", page("KEY101"))
    assert in_file["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "a%20b.py"},
        "region": {"startLine": 6, "startColumn": 28, "endLine": 6, "endColumn": 31},
    }
    assert in_file["relatedLocations"][0]["physicalLocation"]["region"]["startLine"] == 5
    assert in_cell["message"]["text"].startswith("cell 2, line 6: ")


def test_source_in_a_sarif_message_is_neither_link_nor_placeholder():
    finding, _ = finding_in("key, key", message="`fs[i](keys[0], {0})`", help="")
    (result,) = json.loads(sarif.render([finding], RULES, page, "1"))["runs"][0]["results"]
    assert result["message"]["text"] == r"`fs\[i\](keys[0], {{0}})`"


@pytest.mark.parametrize("form", ["full", "concise", "github", "json", "sarif"])
def test_names_and_source_stay_text(cli, write, reuse, form):
    write(AWKWARD_NAME, reuse.replace("(2,))", "(2,))  # \x1b]0;title\x07 \x9b \u202e"))
    run = cli(f"--output-format={form}")
    assert "KEY101" in run.out and run.out.replace("\n", "").isprintable()
    assert "\n::" not in run.out
    if form == "json":
        assert run.json[0]["filename"] == AWKWARD_NAME
    if form == "sarif":
        location = run.json["runs"][0]["results"][0]["locations"][0]
        assert unquote(location["physicalLocation"]["artifactLocation"]["uri"]) == AWKWARD_NAME


def test_statistics(cli, write, reuse, legacy):
    for name, text in {"a.py": reuse, "b.py": legacy, "c.py": legacy}.items():
        write(name, text)
    run = cli("--statistics")
    assert (run.status, run.out) == (1, "2  KEY401  legacy-prngkey (2 fixable)\n1  KEY101  key-reused\n")
    assert cli("--statistics", "--output-format=json").json[1]["count"] == 1
