"""Generate programs of several files that relay a raw key from one to the next, in and out of containers."""

import random
from dataclasses import dataclass
from textwrap import dedent

CONTAINERS = """\
import collections
import dataclasses
import functools
import types
import typing


class Pair(typing.NamedTuple):
    count: int
    item: object


@dataclasses.dataclass
class Record:
    item: object
    count: int = 0


class Holder:
    def __init__(self, item):
        self._item = item

    @property
    def item(self):
        return self._item


def once(item):
    yield item


def delayed(item):
    return lambda: item


def queued(item):
    queue = collections.deque()
    queue.append(item)
    return queue


def bound(item):
    return functools.partial(lambda first, second: second, second=item)


def space(item):
    return types.SimpleNamespace(item=item)
"""
BOXES = [
    ("(0, value)", "value = value[1]"),
    ("(value, 1, 2)", "value, *_ = value"),
    ("[value]", "[value] = value"),
    ("[value for _ in range(2)]", "value = value.pop()"),
    ("{'item': value, 'count': 0}", "value = value['item']"),
    ("dict(item=value)", "value = value.get('item')"),
    ("{name: value for name in 'ab'}", "value = list(value.values())[0]"),
    ("containers.Pair(0, value)", "_, value = value"),
    ("containers.Pair(0, None)._replace(item=value)", "value = value.item"),
    ("containers.Record(value)", "value = getattr(value, 'item')"),
    ("containers.Record(item=value)", "value = vars(value)['item']"),
    ("containers.Holder(value)", "value = value.item"),
    ("containers.once(value)", "value = next(value)"),
    ("containers.delayed(value)", "value = value()"),
    ("containers.queued(value)", "value = value.popleft()"),
    ("containers.bound(value)", "value = value(0)"),
    ("containers.space(value)", "value = value.item"),
]
"""An expression that packs `value`, and a statement that unpacks it."""

RELAYS = [
    "def relay(value):\n    return NEXT(value)",
    "def relay(*values, **named):\n    return NEXT(*values, **named)",
    "def relay(value):\n    return [NEXT(each) for each in (value,)][0]",
    "def relay(value):\n    return next(map(NEXT, [value]))",
    "relay = lambda value, then=NEXT: then(value=value)",
    "import functools\nrelay = functools.partial(lambda then, value: then(value), NEXT)",
    """
    def logged(function):
        def wrapper(*arguments):
            return function(*arguments)
        return wrapper
    @logged
    def relay(value):
        return NEXT(value)
    """,
    """
    TABLE = {}
    def register(function):
        TABLE[function.__name__] = function
        return function
    @register
    def onward(value):
        return NEXT(value)
    def relay(value, name="onward"):
        return TABLE[name](value)
    """,
    """
    class Inner:
        def reset(self, value):
            return NEXT(value)
    class Wrapper:
        def __init__(self, inner):
            self.inner = inner
        def reset(self, value):
            return self.inner.reset(value)
    relay = Wrapper(Inner()).reset
    """,
    """
    class Base:
        def run(self, value):
            return self.step(value)
        def step(self, value):
            raise NotImplementedError
    class Heir(Base):
        def step(self, value):
            return NEXT(value)
    def relay(value):
        return Heir().run(value)
    """,
    """
    class Loop:
        def __init__(self):
            self.hooks = [id]
        def __call__(self, value):
            return [hook(value) for hook in self.hooks][-1]
    relay = Loop()
    relay.hooks.append(NEXT)
    """,
    """
    class Box:
        def put(self, value):
            self.kept = value
        def flush(self):
            return NEXT(self.kept)
    def relay(value):
        box = Box()
        box.put(value)
        return box.flush()
    """,
    """
    kept = None
    def flush():
        return NEXT(kept)
    def relay(value):
        global kept
        kept = value
        return flush()
    """,
    """
    import contextlib
    @contextlib.contextmanager
    def holding(value):
        yield value
    def relay(value):
        with holding(value) as held:
            return NEXT(held)
    """,
    """
    def relay(value):
        first = second = third = None
        for _ in range(3):
            third, second, first = second, first, value
        return NEXT(third)
    """,
    """
    class Actions:
        def on_go(self, value):
            return NEXT(value)
    def relay(value, name="go"):
        return getattr(Actions(), "on_" + name)(value)
    """,
]
"""Code whose `relay` hands its argument to `NEXT`, and gives back what that gives."""

IMPORTS = [
    ("import {0}", "{0}.receive"),
    ("import {0} as other", "other.receive"),
    ("from {0} import receive as onward_to", "onward_to"),
]
ORIGINS = [
    ("def make():\n    return jax.random.PRNGKey(7)", "seeds.make()"),
    ("ROOT = jax.random.PRNGKey(7)", "seeds.ROOT"),
    ("class Seeds:\n    def __init__(self):\n        self.root = jax.random.PRNGKey(7)", "seeds.Seeds().root"),
    ("def make():\n    yield from jax.random.split(jax.random.PRNGKey(7))", "next(seeds.make())"),
    ("def make(root=jax.random.PRNGKey(7)):\n    return jax.random.fold_in(root, 1)", "seeds.make()"),
]
DRAWS = ["jax.random.normal(value)", "jax.random.bits(jax.random.split(value)[1])", "jax.random.key_data(value)"]
LOOKS = ["value.shape", "value[1]", "value", "f'{value}'", "value + 1", "value.tolist()", "len(value)", "[*value]"]
HEADER = "import jax\nimport containers\n"


@dataclass(frozen=True)
class Program:
    files: dict[str, str]
    looks_inside: bool


def generate(seed):
    """The last file either uses the key, or hands it all the way back to `main.py`."""
    rng, packed = random.Random(seed), []
    looks_inside, comes_back, length = rng.random() < 0.6, rng.random() < 0.4, rng.randint(1, 3)
    use = f"print({rng.choice(LOOKS if looks_inside else DRAWS)})"

    def repack():
        lines = [packed.pop() for _ in range(rng.randint(0, len(packed)))]
        for pack, unpack in rng.choices(BOXES, k=rng.randint(0, 2)):
            lines.append(f"value = {pack}")
            packed.append(unpack)
        return lines

    definition, origin = rng.choice(ORIGINS)
    files = {"containers.py": CONTAINERS, "seeds.py": f"import jax\n{definition}\n"}
    main = ["import seeds", "from stage0 import receive", f"value = {origin}", *repack(), "value = receive(value)"]
    for stage in range(length):
        statement, name = (each.format(f"stage{stage + 1}") for each in rng.choice(IMPORTS))
        relay = dedent(rng.choice(RELAYS)).strip().replace("NEXT", name)
        files[f"stage{stage}.py"] = f"{HEADER}{statement}\n{relay}\n{_receiver([*repack(), 'return relay(value)'])}"
    last = [*repack(), "return value"] if comes_back else [*reversed(packed), use]
    files[f"stage{length}.py"] = HEADER + _receiver(last)
    files["main.py"] = HEADER + "\n".join([*main, *([*reversed(packed), use] if comes_back else [])]) + "\n"
    return Program(files, looks_inside)


def _receiver(lines):
    return "def receive(value):\n" + "".join(f"    {line}\n" for line in lines)
