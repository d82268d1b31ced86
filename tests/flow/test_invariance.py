"""Meaning decides: no rewrite that keeps a program's behaviour changes a KEY1xx, KEY2xx or KEY3xx finding.

The programs are the fixtures of the analysis, with a project as one program, and some generated ones.
"""

import ast
import functools
import itertools
import re
from pathlib import Path

import pytest

from keylint.config.lookup import Configuration
from keylint.config.selection import Selection
from keylint.run.check import check_text

from . import rewriters
from .program_generator import generate, render

FIXTURES = Path(__file__).parents[2] / "fixtures"
MISUSE = ("KEY1", "KEY2", "KEY3")
WITH_MIGRATION = (*MISUSE, "KEY401", "KEY406")
CALLER = "\n\ndef main(seed, a, b, steps):\n    return program(jax.random.{}(seed), a, b, steps)\n"

LEAST_SHARE_CHANGED = {
    rewriters.with_raw_keys: 0.4,
    rewriters.with_typed_keys: 0.05,
    rewriters.with_named_operators: 0.1,
    rewriters.with_blank_names: 0.8,
    rewriters.with_key_names: 0.8,
    rewriters.with_unrelated_function: 1.0,
    rewriters.with_helpers_moved: 0.3,
}


def programs():
    def text_of(path):
        # A comment would silence a finding on only one of the rows where it may sit.
        return re.sub(r"# (expect|noqa).*", "", path.read_text("utf-8"))

    for folder in ("flow", "rules", "twins", "correct", "limits"):
        for path in sorted((FIXTURES / folder).glob("*.py")):
            yield f"{folder}/{path.stem}", {"program.py": text_of(path)}
    for project in sorted((FIXTURES / "projects").iterdir()):
        files = {path.relative_to(project).as_posix(): text_of(path) for path in sorted(project.rglob("*.py"))}
        yield f"projects/{project.name}", files
    for seed in range(30):
        caller = CALLER.format("PRNGKey" if seed % 3 else "key")
        yield f"generated/{seed}", {"program.py": render(generate(seed)) + caller}


PROGRAMS = dict(programs())


@functools.cache
def rewritten(rewriter, name):
    return rewriter(PROGRAMS[name])


def has_raw_keys(program):
    return any("PRNGKey" in text for text in program.values())


def changed_by(rewriter):
    return [name for name, program in PROGRAMS.items() if rewritten(rewriter, name) != program]


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    """Checks a program in a folder of its own. Gives each finding as (code, severity, places), its own place first."""
    root, numbers = tmp_path_factory.mktemp("programs"), itertools.count()

    def check(name, program, codes=WITH_MIGRATION):
        folder = root / str(next(numbers))
        settings = FIXTURES / name / "pyproject.toml"
        for file, text in {"pyproject.toml": settings.read_text() if settings.exists() else "", **program}.items():
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_text(text, "utf-8")

        def where(place):
            file = Path(place.filename).resolve().relative_to(folder.resolve()).as_posix()
            return file.replace(rewriters.MOVED, ""), place.location.row

        configuration = Configuration(selection=Selection(select=codes))
        findings = [
            finding
            for file, text in program.items()
            for finding in check_text(text, folder / file, configuration.settings_in(folder)).findings
            if not finding.code.startswith("KEY4")
        ]
        assert all(finding.code.startswith(MISUSE) for finding in findings), findings
        return [(found.code, found.severity, [*map(where, (found, *found.related))]) for found in findings]

    return check


@pytest.fixture(scope="module")
def usual(check):
    return functools.cache(lambda name: check(name, PROGRAMS[name]))


@pytest.fixture(scope="module")
def respelled(check):
    return functools.cache(lambda rewriter, name: check(name, rewritten(rewriter, name)))


@pytest.fixture(autouse=True)
def shortcuts_on(monkeypatch):
    monkeypatch.delenv("KEYLINT_NO_SHORTCUTS", raising=False)


def own_places(findings):
    return sorted((*places[0], code, severity) for code, severity, places in findings)


@pytest.mark.parametrize("rewriter", LEAST_SHARE_CHANGED)
def test_a_rewriter_changes_a_fair_share_of_the_programs(rewriter):
    assert len(changed_by(rewriter)) >= LEAST_SHARE_CHANGED[rewriter] * len(PROGRAMS)


def test_a_fair_share_of_the_programs_have_findings(usual):
    assert sum(bool(usual(name)) for name in PROGRAMS) >= 0.3 * len(PROGRAMS)


@pytest.mark.parametrize(
    ("rewriter", "name"),
    [
        (each, name)
        for each in LEAST_SHARE_CHANGED
        if each is not rewriters.with_helpers_moved
        for name in changed_by(each)
    ],
)
def test_another_spelling(rewriter, name, respelled, usual):
    assert own_places(respelled(rewriter, name)) == own_places(usual(name))


@pytest.mark.parametrize("name", changed_by(rewriters.with_helpers_moved))
def test_helpers_in_another_file(name, check, usual):
    """A finding may move to the call that leads into the other file, and then has its old place as a related one."""

    def statement(place):
        file, row = place
        return file, max(
            (node.lineno for node in statements[file] if node.lineno <= row <= node.end_lineno), default=row
        )

    def same(one, other):
        ones, others = ([*map(statement, finding[2])] for finding in (one, other))
        return one[:2] == other[:2] and (ones[0] in others or others[0] in ones)

    program = rewritten(rewriters.with_helpers_moved, name)
    statements = {file: rewriters.nodes_of(ast.parse(text), ast.stmt) for file, text in PROGRAMS[name].items()}
    before, after = usual(name), check(name, program)
    lost = [one for one in before if not any(same(one, other) for other in after)]
    gained = [other for other in after if not any(same(one, other) for one in before)]
    assert (lost, gained) == ([], [])


@pytest.mark.parametrize("name", [name for name in PROGRAMS if name.startswith("generated/")])
def test_shortcuts_off(name, check, usual, monkeypatch):
    """test_fixtures.py asks the same of every fixture, for all rules."""
    before = usual(name)
    monkeypatch.setenv("KEYLINT_NO_SHORTCUTS", "1")
    assert check(name, PROGRAMS[name]) == before


@pytest.mark.parametrize("name", [name for name in PROGRAMS if has_raw_keys(rewritten(rewriters.with_raw_keys, name))])
def test_migration_not_selected(name, check, respelled):
    """With raw keys, as they give migration the most to do."""
    program = rewritten(rewriters.with_raw_keys, name)
    assert check(name, program, MISUSE) == respelled(rewriters.with_raw_keys, name)
