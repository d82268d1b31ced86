"""Every rule's scenario on the cases in fixtures/confirm, with each witness checked on real JAX."""

import re
from dataclasses import dataclass
from pathlib import Path

import jax
import pytest

from keylint.confirm.claims import Documents, claim_for
from keylint.confirm.repro import Scripts
from keylint.source.file import source_from_text
from keylint_rules import RULES
from keylint_runtime.executor.project import Project
from keylint_runtime.verdicts import judge

FIXTURES = Path(__file__).parents[2] / "fixtures" / "confirm"
KINDS = {rule.code: rule.claim for rule in RULES}


@dataclass(frozen=True)
class Case:
    code: str
    verdict: str
    title: str
    text: str


def read_cases():
    for path in sorted(FIXTURES.glob("*.py")):
        header, *parts = re.split(r"(?m)^# case (KEY\d+) (\w+): (.*)\n", path.read_text())
        imports = re.sub(r"(?m)^#.*\n", "", header)
        for start in range(0, len(parts), 4):
            code, verdict, title, body = parts[start : start + 4]
            yield Case(code, verdict, title, imports + body)


CASES = list(read_cases())


def cases(wanted):
    return pytest.mark.parametrize("case", list(filter(wanted, CASES)), ids=lambda case: f"{case.code}-{case.title}")


def outcome_on(text, finding):
    source = source_from_text(text, Path(finding.filename))
    return judge(claim_for(KINDS[finding.code], finding, Documents({finding.filename: source})), Project())


@pytest.fixture
def jax_options():
    """A script sets JAX's options for its whole process."""
    names = ("jax_threefry_partitionable", "jax_enable_x64", "jax_default_prng_impl")
    before = {name: getattr(jax.config, name) for name in names}
    yield
    for name, value in before.items():
        jax.config.update(name, value)


def test_every_misuse_rule_has_a_confirmed_case_and_a_mended_one():
    codes = {rule.code for rule in RULES if rule.claim}
    assert {case.code for case in CASES if case.verdict == "confirmed" and "# mended:" in case.text} == codes


@cases(lambda case: True)
def test_verdict(case, project, marked_finding):
    outcome = outcome_on(case.text, marked_finding(case.code, {"case.py": case.text}))
    assert outcome.verdict == case.verdict, outcome.detail


@cases(lambda case: "# mended:" in case.text)
def test_mending_refutes(case, project, marked_finding):
    mended = re.sub(r"(?m)^( *)\S.*# mended: (.*)$", r"\1\2", case.text)
    outcome = outcome_on(mended, marked_finding(case.code, {"case.py": case.text}))
    assert outcome.verdict == "refuted", outcome.detail


@cases(lambda case: case.verdict == "confirmed")
@pytest.mark.usefixtures("jax_options")
def test_witness_holds_on_jax(case, project, marked_finding, capsys):
    finding = marked_finding(case.code, {"case.py": case.text})
    outcome = outcome_on(case.text, finding)
    Scripts(Path("repro")).write(finding, outcome)
    (script,) = (path.read_text() for path in Path("repro").iterdir())
    assert re.search(r"(?m)^ *(assert|raise AssertionError)", script)
    assert "case.py, line " in script
    exec(compile(script, "repro.py", "exec"), {})
    *drawn, last = capsys.readouterr().out.splitlines()
    assert last == f"{case.code} reproduced"
    if "the numbers repeated" in outcome.detail:
        first, second = (line.rpartition("bits")[2] for line in drawn[-2:])
        assert first == second and re.fullmatch(r" \[\d+, \d+, \d+\]", first)
