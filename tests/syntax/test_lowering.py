"""The cursor's positions agree with CPython's, and a module cut into pieces equals the module parsed whole."""

import argparse
import ast
import asyncio
import dataclasses
import inspect

import pytest

from keylint.syntax import ir
from keylint.syntax.mask import mask
from keylint.syntax.outline import outline
from keylint.syntax.parse import PieceError, parse_module

SAMPLES = {
    "expressions": """\
a = b = -x + (y * +z) ** ~w // 2 @ m
c = (f)(a, *rest, key=key, **options).key[0][1:2, ::k, ...].T
d = not a and (b or c) if a < b <= c else a is not b
e = [a, *b], {a, b}, {a: b, **c}, (), (a,)
f = [i for i in inner if i for if_ in i], {i for i in a}, {k: v for k, v in a}, sum(i for i in a)
g = lambda a, /, b=b, *c, d=d, **e: (h := a not in b)
i = 0x1F, 1_000, 1e3, 2j, None, True, b"b", r"\\d", '', "'"
""",
    "statements": """\
import jax.random as jr, os.path
from . import sibling
from ..package.module import (a as b, c,)
from jax import *
x: int = 1; x += x; y: int
del x, y[y]
assert a, a
for f, (o, *r) in i:
    continue
else:
    e
while w:
    break
if i:
    pass
elif e:
    l
else:
    s
try:
    t
except (E, X) as e:
    raise R(e) from f
else:
    el
finally:
    fi
try:
    t
except* E:
    e
with w as a, (i) as (s, t):
    h
match m:
    case [a, *s] if a:
        c
    case {"k": v, **rest} | (v as rest):
        a
    case _:
        s
""",
    "definitions": """\
@d
@e.f(d)
async def d(e: e, /, f: int = f, *a: a, k=k, **w) -> r:
    async with a as s:
        async for f in o:
            yield await a
    def g():
        return (yield from f)
    return r

@c
class C(B, metaclass=M):
    '''A docstring, with
def at_the_margin():
    in it.'''
    field: int = f(
1)
    class Inner:
        def method(self): return self
    @property
    def p(self):
        return self.p
    if c:
        a = 1
    else:
        a = 2
class OneLine: a = 1; b = a
class Tall(
    Base,
):
    x = x
""",
    "comments": """\
# key = f(key)
key = f(  # f(key) "
    # key, [key]
    key,  # ) key
    "# key", key,
)  # key
class C:  # class C:
# def method(key):
    def method(self, key):  # key)
        # return key
        return key
""",
    "f-strings": """\
a = f"a {a} {{a}} # {b.c!r:>{width}.{a}} {f(a)=} {d['#']}" + a
b = rf'''b {b}
{b + 1:#x} ''' 'b' f"{b}", b
""",
    "spacing": """\
x   =   jax  .  random . normal (  key  , ( ( key ) ) [ 0 ]  )
y = x + \\
x
z = (
x
    .x
)(x)
if(x)and[x]:x
def f(a):
\tif a :
\t\treturn(a)
""",
    "brackets around operands": """\
a = b - -c, (d), ((e, f)),
a -= -a
(a), = b[(c), :, d:, ::, *e], b[*e], b[:,], {**(a), b: c}
a = (b) and (c) and (d) or (e) < (f) < (g), f(k=k, *a), sum((i) for i in (a) if (i))
a = "b" 'c', '''"d"''', "é" f"{a}" "e", "é" + a  # é
def f():
    global a, al, l
    del (a, b); del (a), b
    with (a), (b):
        if a: pass;
        else:
            if b: pass
""",
    "fields that CPython 3.11 misplaces": """\
a = f"{a, b}"
b = f'''{b}
    {b +
b}'''
""",
    "non-ASCII names": """\
clé = "é🔑" + 鍵.clé(ключ=clé)  # é
def ﬁn(ﬁ):
    return ﬁ, clé
""",
    "what libcst is not shown": """\
def f(a):  # "quoted"
    '''A docstring, # not a comment

    with (a bracket.'''

    # '''
    b = g(
        '''an argument'''
        "",
        '''one''' 'two',
    )
    return "", b
""",
    "form feeds": "a = f(a)\n\f\ndef g(a):\n    return \fa\n\fb = g(a)\n",
}
PLACED_BY_CPYTHON = [sample for sample in SAMPLES if "misplaces" not in sample]
COUNTERPARTS = {
    ir.Name: ast.Name,
    ir.Attribute: ast.Attribute,
    ir.Subscript: ast.Subscript,
    ir.Call: ast.Call,
    ir.Conditional: ast.IfExp,
    ir.Dict: ast.Dict,
    ir.Return: ast.Return,
    ir.AugmentedAssign: ast.AugAssign,
    ir.Import: ast.Import | ast.ImportFrom,
}


def every_node(statements):
    for node in ir.walk(statements):
        yield node
        if isinstance(node, ir.Class):
            yield from every_node(statements_of(node.members))


def statements_of(units):
    return [statement for unit in units for statement in unit.statements]


def lowered(text):
    return list(every_node(statements_of(parse_module(text, mask(text)))))


def spans_in_cpython(text, kind):
    lines = text.split("\n")

    def offset(row, byte):
        return sum(len(line) + 1 for line in lines[: row - 1]) + len(lines[row - 1].encode()[:byte].decode())

    tree = ast.parse(text)
    for node in ast.walk(tree):  # the IR keeps neither exception types nor a class's keywords
        if isinstance(node, ast.ExceptHandler):
            node.type = None
        elif isinstance(node, ast.ClassDef):
            node.keywords = []
    nodes = (node for node in ast.walk(tree) if isinstance(node, kind))
    return {(offset(n.lineno, n.col_offset), offset(n.end_lineno, n.end_col_offset)) for n in nodes}


def shape(part):
    """Nodes as nested lists. A class's end is left out: a piece runs on to the next statement."""
    if isinstance(part, ir.Unit):
        return shape(part.statements)
    if isinstance(part, ir.Class):
        return [part.start, *shape([part.name, part.decorators, part.bases, statements_of(part.members)])]
    if isinstance(part, ir.Node):
        return [type(part).__name__, *(shape(getattr(part, field.name)) for field in dataclasses.fields(part))]
    return list(map(shape, part)) if isinstance(part, list) else part


@pytest.mark.parametrize("sample", PLACED_BY_CPYTHON)
def test_positions_agree_with_cpython(sample):
    text = SAMPLES[sample]
    nodes = lowered(text)
    # CPython keeps what `except` and `case` capture, and what `global` declares, as strings with no position.
    captures = {name for node in nodes if isinstance(node, ir.Branch) for name in node.captures}
    captures |= {name for node in nodes if getattr(node, "keyword", "") == "global" for name in ir.children(node)}
    lambdas = (node for node in nodes if isinstance(node, ir.Function) and node.name == "<lambda>")
    unmatched = captures | {node.body[0] for node in lambdas}
    for ours, theirs in COUNTERPARTS.items():
        spans = {(node.start, node.end) for node in nodes if isinstance(node, ours) and node not in unmatched}
        assert spans == spans_in_cpython(text, theirs), ours.__name__
    assert all(text[name.start : name.end] == name.name for name in captures)


@pytest.mark.parametrize("sample", PLACED_BY_CPYTHON)
def test_operations_span_what_cpython_says(sample):
    text = SAMPLES[sample]
    spans = {(node.start, node.end) for node in lowered(text)}
    kinds = ast.BinOp | ast.UnaryOp | ast.Compare | ast.List | ast.Set | ast.ListComp | ast.Lambda | ast.Await
    assert spans_in_cpython(text, kinds | ast.Assign | ast.AnnAssign | ast.Call) <= spans


def test_literals_have_their_values():
    text = r"""0x1F, 1_000, 1e3, 2j, None, True, ..., b"b", r"\d", "\n", '', "'", '''a'''""" + "\n"
    assert tuple(node.value for node in lowered(text) if isinstance(node, ir.Constant)) == ast.literal_eval(text)


def test_names_are_normalised_as_python_does():
    text = SAMPLES["non-ASCII names"]
    names = sorted(node.id for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Name))
    assert sorted(node.name for node in lowered(text) if isinstance(node, ir.Name)) == names
    assert [unit.name for unit in outline(text, mask(text), [])] == ["", "fin"]


@pytest.mark.parametrize("sample", sorted(SAMPLES.keys() - {"form feeds"}))
def test_the_outline_equals_a_whole_parse(sample):
    text = SAMPLES[sample]
    pieces, whole = outline(text, mask(text), []), parse_module(text, mask(text))
    assert shape(statements_of(pieces)) == shape(statements_of(whole))
    assert [(u.kind, u.name) for u in pieces if u.name] == [(u.kind, u.name) for u in whole if u.name]


@pytest.mark.parametrize("module", [argparse, asyncio.tasks, dataclasses], ids=lambda module: module.__name__)
def test_pieces_and_the_whole_give_one_ir_for_real_code(module):
    text = inspect.getsource(module)
    assert shape(statements_of(outline(text, mask(text), []))) == shape(statements_of(parse_module(text, mask(text))))


@pytest.mark.parametrize("text", [SAMPLES["form feeds"], "x = f(\ny = 1\n"], ids=["form feed", "open bracket"])
def test_the_outline_gives_way_to_a_whole_parse(text):
    with pytest.raises(PieceError):
        outline(text, mask(text), [])


def test_a_unit_is_parsed_only_when_it_is_needed():
    text = "def broken():\n    return 1 +\n\ndef sound():\n    return 1\n"
    damage = []
    broken, sound = outline(text, mask(text), damage)
    assert [function.name for function in sound.statements] == ["sound"]
    assert not damage
    assert broken.statements == []
    assert [type(error) for error in damage] == [PieceError]


@pytest.mark.parametrize("string", ['f"{a["#("]}"', 'f"{f"{a:{"("}}"} {{"', 'f"{a  # ("\n}"', "t'{a['(']!r:#>{w}}'"])
def test_a_field_may_hold_the_quotes_of_its_own_string(string):
    text = f"x = {string}\ny = f(x)\n"
    pieces = outline(text, mask(text), [])
    assert [text[unit.start] for unit in pieces] == ["x", "y"]
    assert shape(statements_of(pieces)) == shape(statements_of(parse_module(text, mask(text))))
