"""The analysis on the programs in fixtures/: `# expect: CODE` marks each finding, and every other line is quiet.

fixtures/README.md says what each folder holds.
"""

import re
from pathlib import Path

import pytest

from keylint import check_paths
from keylint.config.lookup import Configuration
from keylint.config.selection import ALL_CODES, FILE_CODES, Selection
from keylint.run.check import check_text
from keylint.syntax.project import WHOLE_CHECK_SIZE
from keylint_rules import RULES

FIXTURES = Path(__file__).parents[2] / "fixtures"
FOLDERS = ("flow", "projects", "rules", "twins", "correct", "limits")
PROGRAMS = [path for folder in FOLDERS for path in sorted((FIXTURES / folder).rglob("*.py"))]
PROJECTS = sorted((FIXTURES / "projects").iterdir())
MARKER = re.compile(r"# expect: (KEY\d{3}(?:, KEY\d{3})*)")


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=[path.relative_to(FIXTURES).as_posix() for path in paths])


def text_of(path):
    return path.read_text("utf-8")


def expected(path):
    markers = enumerate(map(MARKER.search, text_of(path).splitlines()), 1)
    return sorted((row, code) for row, marker in markers if marker for code in marker[1].split(", "))


def findings(path, text):
    """What `text` gives as the file `path`, under the default rules and any other that the file's markers name."""
    selection = Selection(extend_select=tuple(code for _, code in expected(path)))
    return check_text(text, path, Configuration(selection=selection).settings_in(path.parent)).findings


@pytest.fixture(autouse=True)
def shortcuts_on(monkeypatch):
    monkeypatch.delenv("KEYLINT_NO_SHORTCUTS", raising=False)


@each(PROGRAMS)
def test_findings_are_on_the_marked_lines(path):
    assert sorted((finding.location.row, finding.code) for finding in findings(path, text_of(path))) == expected(path)


@each([path for path in PROGRAMS if expected(path)])
def test_markers_turned_into_noqa_silence_everything(path):
    assert findings(path, MARKER.sub(r"# noqa: \1", text_of(path))) == ()


@each(PROGRAMS)
def test_shortcuts_and_piecewise_parsing_change_nothing(path, monkeypatch):
    text = text_of(path)
    usual = findings(path, text)
    if len(text) <= WHOLE_CHECK_SIZE:
        assert findings(path, text + "# padding\n" * (WHOLE_CHECK_SIZE // 10 + 1)) == usual
    monkeypatch.setenv("KEYLINT_NO_SHORTCUTS", "1")
    assert findings(path, text) == usual


@each(PROJECTS)
def test_a_file_checked_alone_gives_what_it_gives_in_a_whole_run(path):
    whole = check_paths([path])
    assert bool(whole) == any(map(expected, path.rglob("*.py")))
    assert whole == [finding for file in sorted(path.rglob("*.py")) for finding in check_paths([file])]


def test_a_draw_in_another_module_is_a_related_place():
    project = FIXTURES / "projects" / "src_layout"
    (finding,) = check_paths([project / "scripts" / "sample.py"])
    places = [(Path(place.filename).resolve(), place.location.row) for place in finding.related]
    assert ((project / "src" / "diffusion" / "forward.py").resolve(), 5) in places


def test_every_rule_has_a_program():
    marked = {code for path in (FIXTURES / "rules").glob("*.py") for _, code in expected(path)}
    assert marked == ALL_CODES - FILE_CODES - {rule.code for rule in RULES if rule.needs_a_run}


def faults(path):
    return [code for _, code in expected(path) if code != "KEY401"]


def test_each_folder_holds_what_its_name_says():
    assert not any(map(faults, (FIXTURES / "correct").glob("*.py")))
    for path in (FIXTURES / "limits").glob("*.py"):
        assert path.name.startswith("FP_" if faults(path) else "FN_"), path.name


def test_each_bug_lies_beside_its_mended_twin():
    mended = {path.with_stem(path.stem.removesuffix("_mended")): path for path in FIXTURES.rglob("*_mended.py")}
    for bug, twin in mended.items():
        assert bug.exists() and not faults(twin), twin
    for bug in set((FIXTURES / "twins").glob("*.py")) - set(mended.values()):
        assert bug in mended and faults(bug), bug
