"""Every kind of node in this Python's `ast` is run or makes the runtime give up, so none leads to `refuted`."""

import ast
import textwrap
from contextlib import suppress

import pytest

from keylint_runtime.claims import Claim, Document, Site
from keylint_runtime.executor.project import Project
from keylint_runtime.verdicts import judge

# Each of these draws from `key`, which is drawn from again after it.
RUN = [
    "a = b = DRAW",
    "a: int = DRAW",
    "a = 0; a += DRAW",
    "a, [b, *c] = DRAW, [1, 2]",
    "a = {1: DRAW, **{}}, {2}, -3, +3, ~3, not 3, (w := 4), [5][0:1]",
    "DRAW + 1 - 1 * 1 / 1 // 1 % 2 ** 1 << 1 >> 1 & 1 | 1 ^ x @ x",
    "True and (False or DRAW)",
    "1 == 1 != 2 < 3 <= 3 > 2 >= 2 in [2] not in [] is not None is None, DRAW",
    "DRAW if x else 0",
    "(lambda k=1: DRAW)(k=2)",
    "[DRAW for _ in [1]]",
    "{DRAW for _ in [1]}",
    "{0: DRAW for _ in [1]}",
    "list(DRAW for _ in [1] if True)",
    "f'{DRAW!r}'",
    "f'{1:{DRAW}}'",
    "await DRAW",
    "assert DRAW is not None",
    "import os; from os import path; del os; pass; DRAW",
    "keys = [jax.random.key(1), key]; del keys[0]; jax.random.normal(keys[0])  # DRAW",
    "global shared; DRAW",
    "def inner():\n    nonlocal key\n    return DRAW\ninner()",
    "def inner():\n    yield from []\n    yield DRAW\nlist(inner())",
    "class Box:\n    def draw(self):\n        DRAW\nBox().draw()",
    "class Box:\n    def __enter__(self): ...\n    def __exit__(self, *_):\n        DRAW\nwith Box():\n    pass",
    "class Box:\n    @property\n    def a(self): ...\n    @a.setter\n    def a(self, v):\n        DRAW\nBox().a = 1",
    "if x:\n    DRAW\nelse:\n    raise ValueError",
    "for _ in [1]:\n    DRAW\n    continue",
    "async for _ in [1]:\n    DRAW",
    "while True:\n    DRAW\n    break",
    "async with x as y:\n    DRAW",
    "try:\n    DRAW\nexcept ValueError:\n    raise",
    "try:\n    DRAW\nexcept* ValueError:\n    raise",
    "match [1, None, {'a': 2}, 3]:\n    case [1 | 2, None, {'a': int() as n}, *_]:\n        DRAW",
    "def inner[T, *Ts, **P]():\n    DRAW\ninner()",
    "lazy import jax.random as random; lazy from jax.random import normal; normal(random.clone(key))  # DRAW",
]
GIVEN_UP = [
    "t'{DRAW}'",
    "type Noise = DRAW",
    "[*[DRAW] for _ in [1]]",
    "{**{0: DRAW} for _ in [1]}",
    "def inner():\n    print((yield DRAW))\nlist(inner())",
    "class Box:\n    noise = DRAW",
]
# Only other modes of the parser make these.
NOT_IN_A_MODULE = {"Expression", "FunctionType", "Interactive", "TypeIgnore"}


def program(statements):
    body = textwrap.indent(statements.replace("DRAW", "jax.random.normal(key)"), "    ")
    return f"import jax\nasync def sample(key, x):\n{body}\n    jax.random.uniform(key)\n"


def verdict(text, folder, change=lambda tree: None):
    """Of the claim that the last line reuses the key of the first `normal`."""
    try:
        ast.parse(text)
    except SyntaxError:
        pytest.skip("this Python does not have the construct")
    document, project, lines = Document(str(folder / "case.py"), "case.py", text), Project(), text.splitlines()
    change(project.add(document).tree)
    first = next(row for row, line in enumerate(lines, 1) if "normal(key)" in line)
    claim = Claim("two uses", Site(document.path, len(lines)), (Site(document.path, first),), (document,))
    return judge(claim, project).verdict


def test_every_kind_of_node_has_a_case():
    met = set()
    for statements in RUN + GIVEN_UP:
        with suppress(SyntaxError):
            met |= {type(node).__name__ for node in ast.walk(ast.parse(program(statements)))}
    # The parser's own classes give their signature as their docstring, and an abstract one starts with "name =".
    kinds = {
        name
        for name, kind in vars(ast).items()
        if isinstance(kind, type) and issubclass(kind, ast.AST) and (kind.__doc__ or "").partition("(")[0] == name
    }
    assert len(kinds) > 90
    assert kinds - met == NOT_IN_A_MODULE


@pytest.mark.parametrize("statements", RUN)
def test_a_construct_is_run(statements, tmp_path):
    assert verdict(program(statements), tmp_path) == "confirmed"


@pytest.mark.parametrize("statements", GIVEN_UP)
def test_a_construct_without_a_case_decides_nothing(statements, tmp_path):
    assert verdict(program(statements), tmp_path) in ("conditional", "inconclusive")


@pytest.mark.parametrize("base", [ast.stmt, ast.expr, ast.pattern])
@pytest.mark.parametrize(("between", "known"), [("pass", "confirmed"), ("key = jax.random.split(key)[0]", "refuted")])
def test_a_construct_of_a_later_python_leaves_nothing_certain(base, between, known, tmp_path):
    text = program(f"DRAW\n{between}\nmatch 1:\n    case _:\n        pass")

    def change(tree):
        match = tree.body[1].body[2]
        case, future = match.cases[0], ast.copy_location(type("Future", (base,), {})(), match.subject)
        if base is ast.stmt:
            case.body = [future]
        elif base is ast.expr:
            match.subject = future
        else:
            case.pattern = future

    assert verdict(text, tmp_path) == known
    # Between the two uses it may replace the key, or put the old one back.
    assert verdict(text, tmp_path, change) in ("conditional", "inconclusive")
