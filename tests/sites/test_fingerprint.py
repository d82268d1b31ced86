"""A fingerprint stays with its fault through edits that are not about it."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from keylint import check_paths, check_source
from keylint.report import json_format, sarif
from keylint_rules import RULES, page

FIXTURES = sorted((Path(__file__).parents[2] / "fixtures" / "rules").glob("*.py"))
PROGRAM = """\
import jax

class Sampler:
    def step(self, key, size):
        first = jax.random.normal(key, (size,))
        return first + jax.random.uniform(key, (size,))

def other(key):
    return jax.random.normal(key), jax.random.uniform(key)
"""
FAULT = "a = jax.random.normal(key)\nb = jax.random.normal(key)\nkey = jax.random.key({})\n"


def fingerprints(text, name="train.py"):
    return [finding.fingerprint for finding in check_source(text, name)]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("import jax\n", "'''def hidden(:\n'''\nimport os\nimport jax\n\n\n"),
        ("size", "count"),
        ("first", "noise"),
        ("(size,)", "(size, 3)"),
        ("    ", "\t"),
        ("\n", "\r\n"),
        ("uniform(key, (size,))", "uniform (\n(key),  # why (not\n(size,),\n)"),
        ("class Sampler", "def added(key):\n    jax.random.normal(key)\n    jax.random.uniform(key)\nclass Sampler"),
    ],
)
def test_an_edit_elsewhere_keeps_it(old, new, project):
    before = fingerprints(PROGRAM)
    assert len(set(before)) == 2
    assert fingerprints(PROGRAM.replace(old, new))[-2:] == before


def test_formatting_keeps_it(project):
    for fixture in FIXTURES:
        (project / fixture.name).write_text(fixture.read_text().replace("noqa", ""))
    before = {finding.fingerprint: finding.location for finding in check_paths(".")}
    subprocess.run([sys.executable, "-m", "ruff", "format", "--isolated", "-q", "--line-length", "20"], check=True)
    after = {finding.fingerprint: finding.location for finding in check_paths(".")}
    assert after != before
    assert after.keys() == before.keys()


def test_a_second_copy_has_its_own_and_a_comment_renumbers_none(project):
    once = "import jax\nkey = jax.random.key(0)\n" + FAULT.format(1)
    twice = once + FAULT.format(2)
    first, second = fingerprints(twice)
    assert [first] == fingerprints(once) != [second]
    assert fingerprints(twice.replace("b = jax.random.normal(key)", "b = jax.random.normal(key)  # noqa", 1)) == [
        second
    ]


def test_it_tells_files_apart_from_any_folder(project, monkeypatch):
    (project / "pyproject.toml").touch()
    (project / "a").mkdir()
    from_the_root = fingerprints(PROGRAM, "a/train.py")
    assert set(from_the_root).isdisjoint(fingerprints(PROGRAM, "b/train.py"))
    monkeypatch.chdir("a")
    assert fingerprints(PROGRAM) == from_the_root


@pytest.mark.parametrize("content", [PROGRAM.encode(), b"import jax\ndef broken(:\n", b"import jax\n\xff\n"])
def test_json_and_sarif_give_it(content, project):
    (project / "train.py").write_bytes(content)
    findings = check_paths("train.py")
    in_json = json.loads(json_format.render(findings))[0]
    in_sarif = json.loads(sarif.render(findings, RULES, page, "0"))["runs"][0]["results"][0]
    assert len(findings[0].fingerprint) == 16
    assert in_json["fingerprint"] == in_sarif["partialFingerprints"]["keylint/v1"] == findings[0].fingerprint
