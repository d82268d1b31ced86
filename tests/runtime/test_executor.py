"""The executor against Python and JAX themselves: a program must end with the same keys on both."""

import textwrap

import jax
import pytest

from keylint_runtime.claims import Claim, Document, Site
from keylint_runtime.entry_points import EntryPoint, enter
from keylint_runtime.executor.choices import Choices
from keylint_runtime.executor.elements import elements
from keylint_runtime.executor.project import Project
from keylint_runtime.executor.run import Run, Scenario
from keylint_runtime.executor.values import KeyValue
from keylint_runtime.judges.representation import RAISING
from keylint_runtime.models.foreign import INTERPRETER

HEADER = """
import collections, copy, dataclasses, enum, functools, itertools, math, operator
from typing import NamedTuple
import haiku as hk
import jax
import jax.numpy as jnp
from flax import nnx
from jax import lax
from jax.random import fold_in, key, split
root = key(11)
"""

PROGRAMS = {
    "unpacking": """
        first, *middle, last = split(root, 5)
        (a, b), c = split(first), middle[1:]
        result = [a, b, c, last, split(root, 100)[77], split(root, 100)[-1], split(root, 40)[10::7][2]]
    """,
    "nested splits": "result = [split(root, (2, 3)), split(root, (5, 4))[4][3], split(root)[9]]",
    "raw keys and other generators": """
        raw = jax.random.PRNGKey(-5)
        other = key(2**40 + 3, impl="rbg")
        data = jax.random.key_data(split(other)[1])
        result = [fold_in(raw, 3), fold_in(jax.random.wrap_key_data(data, impl="rbg"), 1), fold_in(root, raw[1])]
    """,
    "the streams of NNX": """
        rngs = nnx.Rngs(3, noise=root, raw=jax.random.PRNGKey(4))
        result = [rngs(), rngs.params(), rngs.noise(), rngs["noise"](), rngs.raw()]
        rngs.normal((2,)), rngs.noise.uniform()
        fork, twin, alias = rngs.fork(), copy.deepcopy(rngs), copy.copy(rngs)
        result += [fork(), fork.noise(), rngs.noise.fork()(), rngs(), twin(), alias()]
        nnx.reseed(rngs, noise=8)
        result += [rngs.noise(), rngs.noise(), rngs(), nnx.Rngs({"a": 1}).a()]
    """,
    "which transforms keep a stream's count": """
        class Layer(nnx.Module):
            def __init__(self, rngs):
                self.rngs = rngs
        layer, result = Layer(nnx.Rngs(5)), []
        for transform in (jax.jit, nnx.jit, jax.checkpoint, nnx.remat):
            result += [transform(lambda layer: layer.rngs())(layer), layer.rngs()]
        loss = lambda x, layer: (x, layer.rngs())
        result += [nnx.grad(loss, has_aux=True)(1.0, layer)[1], layer.rngs()]
        result += [jax.vmap(lambda k: nnx.Rngs(k).noise())(split(root))]
    """,
    "the sequence of Haiku": """
        sequence = hk.PRNGSequence(root)
        result = [next(sequence), sequence.next(), *sequence.take(4), next(sequence), next(hk.PRNGSequence(7))]
        result += [k for _, k in zip(range(2), sequence)]
    """,
    "closures and globals": """
        def counter():
            count = 0
            def take(step=2, *rest, scale=1, **more):
                nonlocal count
                global root
                count += step * scale + len(rest) + more.get("extra", 0)
                root = fold_in(root, count)
                return root
            return take
        take = counter()
        result = [take(), take(1, 0, 0, scale=3), take(**{"extra": 4}), root]
    """,
    "classes": """
        class Base:
            tag = 3
            def __init__(self, key):
                self.key = key
            def next(self):
                self.key, sub = split(self.key)
                return sub
            @property
            def tagged(self):
                return fold_in(self.key, self.tag)
            @classmethod
            def make(cls):
                return cls(root)
        class Left(Base):
            def next(self):
                return fold_in(super().next(), 1)
        class Right(Base):
            tag = 4
            def next(self):
                return fold_in(super().next(), 2)
        class Both(Left, Right):
            def __call__(self):
                return self.next()
            def __getitem__(self, index):
                return fold_in(self.key, index)
        both = Both.make()
        twin = copy.deepcopy(both)
        result = [both(), both.tagged, both[6], twin()]
    """,
    "records": """
        class Kind(enum.Enum):
            ONE = 1
        class Pair(NamedTuple):
            left: jax.Array
            tag: int = 9
        class Abstract:
            def __init__(self):
                raise TypeError
        @dataclasses.dataclass(frozen=True)
        class State(Abstract):
            pair: Pair
            keys: list = dataclasses.field(default_factory=list)
            def __post_init__(self):
                object.__setattr__(self, "own", fold_in(self.pair.left, Kind.ONE.value))
        Point = collections.namedtuple("Point", "x y")
        state = State(Pair(root))
        state.keys.append(fold_in(*state.pair))
        moved = dataclasses.replace(state, pair=state.pair._replace(left=split(root)[0]))
        result = [state.keys, state.own, moved.pair[0], Point(*split(root)).y]
    """,
    "generators": """
        def stream(key):
            while True:
                key, sub = split(key)
                yield sub
        def some(key):
            yield from itertools.islice(stream(key), 2)
        keys = stream(root)
        result = [next(keys), [k for _, k in zip(range(2), keys)], list(some(root))]
    """,
    "control flow": """
        result = []
        for index in range(9):
            try:
                if index % 2:
                    continue
                if (tag := {0: 5, 4: 6}[index]) > 5:
                    break
            except KeyError:
                tag = 100
            finally:
                root = fold_in(root, index)
            result.append(fold_in(root, tag))
        else:
            result = []
        while len(result) < 4:
            result += [fold_in(root, len(result))]
    """,
    "patterns": """
        def tag(value):
            match value:
                case [first, *rest] if rest:
                    return first + len(rest)
                case {"tag": found}:
                    return found
                case str() | None:
                    return 50
                case _:
                    return 60
        result = [fold_in(root, tag(value)) for value in ([1, 2, 3], [1], {"tag": 8}, "text", None)]
    """,
    "the standard library": """
        named = dict(zip("ab", split(root)))
        tags = sorted({3, 1, 2}, reverse=True)
        result = [
            functools.reduce(fold_in, tags, named["b"]),
            list(map(functools.partial(fold_in, root), itertools.chain([math.floor(2.5)], [max(tags)]))),
            fold_in(root, sum(map(operator.mul, tags, tags))),
        ]
    """,
    "trees": """
        params = {"a": (1, 2), "b": 3}
        leaves, structure = jax.tree.flatten(params)
        keys = jax.tree.unflatten(structure, split(root, len(leaves)))
        result = jax.tree.leaves(jax.tree.map(lambda tag, key: fold_in(key, tag), params, keys))
    """,
    "a scan threads its carry": """
        def body(carry, x):
            key, sub = split(carry["key"])
            return {"key": key, "count": carry["count"] + 2}, fold_in(fold_in(sub, x), carry["count"])
        carry, keys = lax.scan(body, {"key": root, "count": 0}, jnp.arange(3))
        result = [carry["key"], keys]
    """,
    "a scan runs Python once": """
        keys, calls = iter(list(split(root, 3))), []
        def body(carry, _):
            calls.append(1)
            return carry, fold_in(next(keys), len(calls))
        result = [lax.scan(body, 0, None, length=3)[1], next(keys)]
    """,
    "a loop freezes an object's state": """
        class Stream:
            count = 0
            def next(self):
                self.count += 1
                return self.count
        stream = Stream()
        result = lax.fori_loop(1, 4, lambda i, key: fold_in(fold_in(key, i), stream.next()), root)
    """,
    "nested transforms": """
        def lane(key, shared):
            def body(key, index):
                key, sub = split(key)
                return key, jax.vmap(fold_in, in_axes=(None, 0))(sub, jnp.arange(2) + index)
            own = fold_in(shared, lax.axis_index("lanes"))
            return lax.scan(body, key, jnp.arange(2))[1], own
        result = jax.jit(jax.vmap(lane, in_axes=(0, None), axis_name="lanes"))(split(root, 3), root)
    """,
    "copies": """
        rows = [jnp.stack([root] * 3), jnp.broadcast_to(root, (3,)), jnp.repeat(root[None], 3, axis=0)]
        result = [jax.vmap(fold_in)(keys, jnp.arange(3)) for keys in rows]
    """,
    "known branches": """
        chosen = lax.cond(False, lambda k: k, lambda k: fold_in(k, 1), root)
        result = [chosen, lax.switch(7, [lambda: root, lambda: split(root)[1]]), lax.map(split, split(root))]
    """,
}


def our_words(run, value):
    if isinstance(value, KeyValue):
        return list(value.key.words)
    assert isinstance(value, list | tuple) or value.length is not None, value
    return [our_words(run, element) for element in elements(run, value)]


def their_words(value):
    if isinstance(value, list | tuple):
        return [their_words(element) for element in value]
    return jax.random.key_data(value).tolist()


@pytest.mark.parametrize("name", PROGRAMS)
def test_same_keys_as_jax(name, tmp_path):
    text = HEADER + textwrap.dedent(PROGRAMS[name])
    document, project = Document(str(tmp_path / "program.py"), "program.py", text), Project()
    run = Run(Claim("two uses", Site(document.path, 1), (), (document,)), Scenario(), project, INTERPRETER, Choices())
    enter(run, EntryPoint(project.add(document)))
    real = {}
    exec(text, real)
    assert our_words(run, run.modules[document.path].get(run, "result")) == their_words(real["result"])
    assert not run.choices.made


@pytest.mark.parametrize("name", RAISING)
def test_conversions_raise_on_a_typed_key(name):
    with pytest.raises((TypeError, AttributeError, NotImplementedError)):
        exec("import io, json, numpy\n" + RAISING[name].format("jax.random.key(0)"), {"jax": jax})
