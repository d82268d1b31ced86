"""Each rule's page is true: its examples get the marked findings and no others, and do on JAX what they assert."""

import re
import runpy
from pathlib import Path

import jax
import pytest

import keylint_rules

INDEX = Path(__file__).parents[2] / "docs" / "rules.md"
PAGES = Path(keylint_rules.__file__).parent
MARKER = re.compile(r"  # expect: (KEY\d+)")

every_rule = pytest.mark.parametrize("rule", keylint_rules.RULES, ids=lambda rule: rule.code)
both_examples = pytest.mark.parametrize("heading", ["Bad", "Good"])


def page_name(rule):
    return f"{rule.code.lower()}_{rule.name.replace('-', '_')}.md"


def example(rule, heading):
    section = keylint_rules.page(rule.code).split(f"\n## {heading}\n")[1].split("\n## ")[0]
    (program,) = re.findall(r"```python\n(.*?)```", section, re.DOTALL)
    return program


def markers(program):
    return [(row, code) for row, line in enumerate(program.splitlines(), 1) for code in MARKER.findall(line)]


@pytest.fixture
def restore_threefry_mode():
    before = jax.config.jax_threefry_partitionable
    yield
    jax.config.update("jax_threefry_partitionable", before)


@every_rule
def test_page_has_its_parts(rule):
    page = keylint_rules.page(rule.code)
    assert page.startswith(f"# {rule.code} {rule.name}\n")
    headings = re.findall(r"^## (.*)", page, re.MULTILINE)
    assert headings[:4] == ["Why it is wrong", "Bad", "Good", "Left alone"]
    assert ("Off by default" not in page) == rule.on_by_default
    assert max(map(len, page.splitlines())) <= 80, "--explain prints the page unwrapped"


@every_rule
def test_only_the_bad_example_is_marked(rule):
    # A file that earns KEY002 does not fit on a page, so that example generates one and asserts the finding itself.
    expected = [] if rule.code == "KEY002" else [rule.code]
    assert [code for _, code in markers(example(rule, "Bad"))] == expected
    assert not markers(example(rule, "Good"))


@every_rule
@both_examples
def test_example_gets_the_marked_findings(rule, heading, cli):
    program = example(rule, heading)
    run = cli("--isolated", "--extend-select", rule.code, "--output-format=json", "-", stdin=MARKER.sub("", program))
    expected = [] if rule.needs_a_run else markers(program)
    assert [(finding["location"]["row"], finding["code"]) for finding in run.json] == expected


@every_rule
@both_examples
@pytest.mark.usefixtures("restore_threefry_mode")
def test_example_does_what_it_claims(rule, heading, tmp_path):
    program = example(rule, heading)
    path = tmp_path / "example.py"
    path.write_text(program)
    if (rule.code, heading) == ("KEY001", "Bad"):
        with pytest.raises(SyntaxError):
            runpy.run_path(str(path))
    else:
        assert "assert" in program
        runpy.run_path(str(path))


def test_every_page_belongs_to_a_rule():
    assert {path.name for path in PAGES.glob("key*.md")} == set(map(page_name, keylint_rules.RULES))


def test_index_lists_every_rule():
    rows = re.findall(r"^\| \[(KEY\d+)\]\((\S+)\) \| (\S+) \| (\w+)", INDEX.read_text(), re.MULTILINE)
    assert sorted(rows) == sorted(
        (rule.code, f"../rules/keylint_rules/{page_name(rule)}", rule.name, rule.severity)
        for rule in keylint_rules.RULES
    )
