"""The values that JAX would trace: keys, arrays along their first axis, and stand-ins for all others."""

from collections.abc import Callable
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any, TypeAlias

from keylint_runtime import prng
from keylint_runtime.executor.events import Path, Settings

# Whatever a snippet can hold: these classes, those of `objects`, and Python's own plain data.
Value: TypeAlias = Any

# How many passes, lanes, leaves or elements there are where the number is unknown or large.
FEW = 3
# The longest loop that runs in full.
MANY = 16
# The most passes of a loop whose later passes may differ from its first.
LONG = 256
# Different arrays often agree in these.
_LAYOUT = ("shape", "size", "ndim")
_LONGEST_NAME = 60
_LONGEST_LINE = 40


def digest(*parts: object) -> int:
    """A token that is the same in every process."""
    return int.from_bytes(blake2b(ascii(parts).encode(), digest_size=8).digest())


@dataclass(frozen=True, slots=True, order=True)
class Mark:
    """One call of an unseen callee that may have changed an object."""

    serial: int
    callee: str


@dataclass(frozen=True, slots=True, eq=False)
class Dynamic:
    """Equal tokens mean equal values, unless the `marks` differ. A trace tells values apart by identity instead."""

    token: int
    marks: frozenset[Mark] = field(default=frozenset(), kw_only=True)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Dynamic) and self.token == other.token

    def __hash__(self) -> int:
        return self.token


@dataclass(frozen=True, slots=True)
class Test:
    """A condition on the unknown value with token `subject`, such as `> 0`."""

    subject: int
    relation: str = "truth"
    constant: Any = None
    negated: bool = False
    about: "StandIn | None" = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class StandIn(Dynamic):
    """A value that is not computed. Anything can be done to it, and gives another stand-in.

    `number` is its value where that is known after all, as for a loop counter. A `library` stand-in is an import,
    named in full. A `guessed` one came out of code that was not run, so it may equal anything. `formula` is the
    arithmetic that made it, as a function and its operands. `typical` is a likely value of a clock or the like.
    A `copy` equals its original, but what is stored in it is its own.
    """

    name: str
    number: float | None = None
    library: bool = False
    guessed: bool = False
    formula: tuple[Callable[..., Any], tuple[Value, ...]] | None = None
    test: Test | None = None
    typical: float | None = None
    copy: int = 0

    @property
    def address(self) -> int:
        return self.token + self.copy

    def child(self, selector: object, suffix: str) -> "StandIn":
        """An attribute or an element."""
        name = self.name + suffix if self.library else shorten(self.name + suffix)
        is_guessed = self.guessed or selector in _LAYOUT
        return StandIn(digest(self.token, selector), name, library=self.library, guessed=is_guessed)

    def __repr__(self) -> str:
        return self.name


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class KeyValue(Dynamic):
    """A single key. `recipe` is the JAX expression that made it at `path`, with `{}` for its `parent`.

    `root` is the stand-in that it descends from, if not from a seed. Nothing then says whether it is typed or raw.
    `data` is the unknown value that was its seed or was folded in. `index` is its place in a split, or a known fold.
    """

    key: prng.Key
    recipe: str
    path: Path
    settings: Settings
    parent: "KeyValue | None" = None
    root: StandIn | None = None
    data: StandIn | None = None
    index: int | None = None

    def __repr__(self) -> str:
        return str(self.key)


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Batch(Dynamic):
    """An array by its first few elements; `more` computes later ones. With `tree`, the leaves of an unknown pytree."""

    items: tuple[Value, ...]
    length: int | None = None
    more: Callable[[int], Value] | None = None
    tree: bool = False

    def __repr__(self) -> str:
        return "an array"


def ancestry(key: KeyValue) -> list[KeyValue]:
    """The key, its parent, and so on up, but only the nearest of a long line."""
    line = [key]
    while (parent := line[-1].parent) and len(line) < _LONGEST_LINE:
        line.append(parent)
    return line


def shorten(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else "..." + name[-_LONGEST_NAME:]


def library(name: str) -> StandIn:
    return StandIn(digest("library", name), name, library=True)


def known(number: float, name: str = "") -> StandIn:
    return StandIn(digest(number), name or repr(number), number)


def plain(value: Value) -> Value:
    """The number of a stand-in that has one, and any other value as it is."""
    return value.number if isinstance(value, StandIn) and value.number is not None else value


def is_setting(value: Value) -> bool:
    """Whether it is the kind of value that a flag, a counter or an option starts with."""
    return isinstance(value, int | float | str | None)


def word_for(value: StandIn) -> int:
    """The integer that an unknown value has as a seed or as folded data. It is far from any small constant."""
    return 2**30 + value.token % 2**30


def batch(
    items: list[Value], length: int | None = None, more: Callable[[int], Value] | None = None, tree: bool = False
) -> Batch:
    tokens = [item.token if isinstance(item, Dynamic) else type(item).__name__ for item in items]
    return Batch(digest("batch", tokens, length), tuple(items), length, more, tree)


def first_element(value: Value) -> Value:
    """The innermost first element of an array."""
    while isinstance(value, Batch) and value.items:
        value = value.items[0]
    return value
