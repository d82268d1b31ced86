"""The runtime runs each row of the library tables by its effect."""

from pathlib import Path

import pytest

from keylint.knowledge.lookup import TABLE, spelled_out
from keylint_runtime.claims import Claim, Document, Site
from keylint_runtime.executor.project import Project
from keylint_runtime.models.foreign import INTERPRETER
from keylint_runtime.verdicts import judge

# For each effect that takes a function, a use of it in which `key` is drawn from twice.
TRANSFORMS = {
    **dict.fromkeys(("JIT", "VMAP", "TRANSPARENT", "GRAD"), "{}(twice)(xs)"),
    "SHARD_MAP": "{}(twice, in_specs=jax.P('i'))(xs)",
    "TRACE": "{}(twice)(xs, xs)",
    "PARTIAL": "{}(twice, xs)()",
    "CALL": "{}(twice, xs)",
    "SCAN": "{}(twice, 0, xs)",
    "FORI_LOOP": "{}(0, 5, twice, xs)",
    "WHILE_LOOP": "{}(lambda carry: carry, twice, xs)",
    **dict.fromkeys(("LAX_MAP", "TREE_MAP"), "{}(twice, xs)"),
    "COND": "{}(xs, twice, twice, 0)",
    "SWITCH": "{}(xs, [twice, twice], 0)",
    "HAIKU_TRANSFORM": "{}(twice).apply(xs, None, None)",
}
OTHERS = (
    "SEED LEGACY_SEED SPLIT FOLD CLONE UNWRAP WRAP MAKE NEXT_KEY PROCESS_INDEX SPEC SAME DRY_RUN REPLACE COPY FIELD"
)
PROGRAM = """\
import jax, {library}
def outer(key, xs):
    def twice(*_):
        a = jax.random.normal(key)
        return 0, jax.random.normal(key)
    {use}
"""


ROWS = [
    (name, entry.effect.name)
    for pattern, entry in TABLE.items()
    for name in spelled_out(pattern)
    if "*" not in name and "()" not in name and not name.startswith("itertools.")
]


def test_every_function_that_moves_keys_or_code_has_a_model():
    wanted = {*TRANSFORMS, *OTHERS.split()}
    assert wanted <= {effect for _, effect in ROWS}
    assert [name for name, effect in ROWS if effect in wanted and not INTERPRETER.is_modelled(name)] == []


@pytest.mark.parametrize(("name", "effect"), [row for row in ROWS if row[1] in TRANSFORMS])
def test_a_reuse_under_a_transform_is_confirmed(name, effect, project):
    path = str(Path("case.py").absolute())
    text = PROGRAM.format(library=name.partition(".")[0], use=TRANSFORMS[effect].format(name))
    claim = Claim("two uses", Site(path, 5), (Site(path, 4), Site(path, 6)), (Document(path, "case.py", text),))
    outcome = judge(claim, Project())
    assert outcome.verdict == "confirmed", outcome.detail
