"""`confirm` with its worker: projects, notebooks, edited files and scripts."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from keylint.confirm import confirm
from keylint.findings import Position
from keylint.source.file import source_from_text
from keylint_rules import RULES

REUSE = """\
import jax
key = jax.random.key(0)
a = jax.random.normal(key)  # related
b = jax.random.uniform(key)  # site
"""
CALLER = """\
import jax
{imports}
def step(key):
    a = {callee}(key)  # related
    return jax.random.normal(key)  # site
"""
SPLIT_AND_FOLD = """\
from jax import random
def pair(key):
    a = random.normal(random.split(key)[1])  # related
    return a, random.normal(random.fold_in(key, 1))  # site
"""
LEGACY = "import jax\njax.config.update('jax_threefry_partitionable', False)\n"
NOISE = "import jax\ndef noise(key):\n    return jax.random.uniform(key)\n"


def verdict_of(finding, sources=None):
    (judged,) = confirm([finding], RULES, sources or {})
    return judged.confirmation


def test_the_witness_gives_the_key_and_the_draws(write_files, marked_finding):
    confirmation = verdict_of(marked_finding("KEY101", write_files({"a.py": REUSE})))
    assert confirmation.verdict == "confirmed"
    assert (
        confirmation.detail
        == "line 3 and line 4 both drew from key [0 0]: `normal` gave 1.623 and `uniform` gave 0.948"
        "; the numbers repeated"
    )


@pytest.mark.parametrize("draw", ["gamma(key, 2.0)", "uniform(key, (), 'float16')", "uniform(key, maxval=limit)"])
def test_no_value_is_shown_that_jax_might_not_draw(draw, write_files, marked_finding):
    text = REUSE.replace("normal(key)", draw).replace("uniform(key)", draw)
    assert verdict_of(marked_finding("KEY101", write_files({"a.py": text}))).detail.endswith(
        "key [0 0]; the numbers repeated"
    )


@pytest.mark.parametrize(
    ("first", "second", "ending"),
    [
        ("normal(split(key)[1])", "uniform(split(key)[1])", "the numbers repeated"),
        ("normal(split(key)[0])", "uniform(split(key)[1])", "led to no equal draws"),
        ("normal(key)", "randint(key, (), 0, 9)", "led to no equal draws"),
        ("normal(split(key)[1])", "randint(key, (), 0, 9)", "the numbers repeated"),
        ("normal(split(key)[1])", "uniform(split(key)[0 if flag else 1])", "the numbers repeated"),
        ("normal(split(key)[1])", "normal(split(key, 3)[0 if flag else 2])", "led to no equal draws"),
        ("split(key)", "split(key)", "it is not known whether numbers repeat"),
    ],
)
def test_the_detail_says_whether_numbers_repeated(first, second, ending, write_files, marked_finding):
    text = f"from jax.random import *\ndef f(key, flag):\n    a = {first}  # related\n    return a, {second}  # site\n"
    confirmation = verdict_of(marked_finding("KEY102", write_files({"a.py": text})))
    assert confirmation.verdict == "confirmed" and confirmation.detail.endswith(ending), confirmation.detail


@pytest.mark.parametrize(
    "files",
    [
        {"a.py": "import os\nos.environ['JAX_THREEFRY_PARTITIONABLE'] = 'false'\n"},
        {"a.py": "import options\n", "options.py": LEGACY},
        {"package/a.py": "", "package/__init__.py": LEGACY},
    ],
)
def test_the_threefry_mode_is_the_one_that_the_program_selects(files, write_files, marked_finding):
    name = next(iter(files))
    finding = marked_finding("KEY107", write_files(files | {name: files[name] + SPLIT_AND_FOLD}))
    assert verdict_of(finding).verdict == "refuted"


def test_each_finding_in_a_long_script_has_its_own_verdict(write_files, marked_finding):
    padding = "import jax\n" + "x = jax.random.normal(jax.random.key(1))\n" * 200
    mended = REUSE.replace("uniform(key)", "uniform(jax.random.fold_in(key, 1))")
    texts = {"faulty.py": padding + REUSE, "mended.py": padding + mended}
    findings = [marked_finding("KEY101", write_files({name: text})) for name, text in texts.items()]
    assert [f.confirmation.verdict for f in confirm(findings, RULES, {})] == ["confirmed", "refuted"]


def test_only_misuse_gets_a_verdict_and_the_order_stays(write_files, marked_finding):
    finding, done = marked_finding("KEY101", write_files({"a.py": REUSE})), []
    codes = ["KEY401", "KEY101", "KEY001", "KEY901", "KEY406"]
    judged = confirm([replace(finding, code=code) for code in codes], RULES, {}, on_done=lambda: done.append(1))
    assert [(f.code, f.confirmation is not None) for f in judged] == [(code, code == "KEY101") for code in codes]
    assert len(done) == len(codes)


def test_a_source_in_memory_wins_over_the_disk(write_files, marked_finding):
    write_files({"a.py": "\n" * 9})
    sources = {"a.py": source_from_text(REUSE, Path("a.py"))}
    assert verdict_of(marked_finding("KEY101", {"a.py": REUSE}), sources).verdict == "confirmed"


@pytest.mark.parametrize(
    ("caller", "imports", "callee"),
    [
        ("src/pkg/train.py", "from .layers.noise import noise", "noise"),
        ("src/pkg/train.py", "from pkg import layers", "layers.exported"),
        ("src/pkg/train.py", "from pkg.layers import *", "exported"),
        ("scripts/train.py", "import pkg.layers.noise", "pkg.layers.noise.noise"),
    ],
)
def test_a_callee_in_another_module_is_run(caller, imports, callee, write_files, marked_finding):
    files = {
        "src/pkg/__init__.py": "from . import layers\nraise SystemExit('imported')\n",
        "src/pkg/layers/__init__.py": "from pkg import train\nfrom .noise import noise as exported\n",
        "src/pkg/layers/noise.py": NOISE,
        caller: CALLER.format(imports=imports, callee=callee),
    }
    confirmation = verdict_of(marked_finding("KEY101", write_files(files)))
    assert confirmation.verdict == "confirmed"
    assert "`uniform` gave" in confirmation.detail


@pytest.mark.parametrize("other", [{}, {"other.py": "def noise(:"}, {"other.py": "from other import noise"}])
def test_a_callee_that_cannot_be_read_is_the_assumption(other, write_files, marked_finding):
    files = {"train.py": CALLER.format(imports="from other import noise", callee="noise"), **other}
    confirmation = verdict_of(marked_finding("KEY101", write_files(files)))
    assert confirmation.verdict == "conditional"
    assert "noise`, which was not run" in confirmation.detail


def test_a_notebook_runs_as_one_module(write_files, marked_finding):
    codes = ["%pip install jax\nimport jax", "def broken(:", "key = jax.random.key(0)\njax.random.normal(key)"]
    codes.append("%%time\njax.random.uniform(key)")
    cells = [{"cell_type": "markdown", "source": "# Title"}, *({"cell_type": "code", "source": c} for c in codes)]
    write_files({"n.ipynb": json.dumps({"cells": cells})})
    finding, row = marked_finding("KEY101", {"n.ipynb": REUSE}), Position(2, 1)
    finding = replace(finding, cell=5, location=row, related=(replace(finding.related[0], cell=4, location=row),))
    present, gone = (f.confirmation for f in confirm([finding, replace(finding, cell=9)], RULES, {}))
    assert present.detail.startswith("cell 4 line 2 and cell 5 line 2 both drew from key [0 0]")
    assert (gone.verdict, gone.detail) == ("inconclusive", "n.ipynb has no code cell 9")


@pytest.mark.parametrize(
    ("edited", "reason"),
    [
        (None, "cannot read the file"),
        ("import jax\n", "no longer has line 4"),
        ("\n\n\ndef broken(:\n", "cannot parse"),
        ("\n\n\n# Nothing is left.\n", "line 4 was not reached"),
    ],
)
def test_a_site_that_is_gone_is_inconclusive(edited, reason, write_files, marked_finding):
    write_files({"a.py": edited} if edited else {})
    confirmation = verdict_of(marked_finding("KEY101", {"a.py": REUSE}))
    assert confirmation.verdict == "inconclusive"
    assert reason in confirmation.detail


def test_only_the_primary_site_has_to_survive(write_files, marked_finding):
    finding = marked_finding("KEY101", {"a.py": REUSE, "deleted.py": "draw(key)  # related\n"})
    write_files({"a.py": REUSE.replace("a = jax.random.normal(key)", "")})
    assert verdict_of(finding).verdict == "refuted"


def test_scripts_run_alone_and_keep_the_users_text_as_text(write_files, marked_finding):
    name = 'coding: rot13 """\nraise SystemExit(3)\n{0}é.py'
    text = REUSE.replace("jax.random.key(0)", "state['\\nraise SystemExit(4)']")
    finding = marked_finding("KEY101", write_files({name: text}))
    confirm([finding, finding, replace(finding, location=Position(1, 1))], RULES, {}, Path("out/repro"))
    first, second = sorted(Path("out/repro").iterdir())
    assert first.read_text() == second.read_text()
    done = subprocess.run([sys.executable, first], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert f"{name}, line 4: uniform 0." in done.stdout and done.stdout.endswith("KEY101 reproduced\n")


def test_the_runtime_imports_neither_jax_nor_the_analysis():
    program = "import sys, keylint_runtime.worker; print(*sys.modules)"
    imported = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "keylint_runtime" in imported
    assert not {"jax", "keylint_rules", "libcst"} & set(imported)
    assert {name.split(".")[1] for name in imported if name.startswith("keylint.")} == {"knowledge"}
