"""The shape of a call's arguments: what a callee can tell about them, apart from which values they are."""

from collections.abc import Hashable
from typing import NamedTuple

from keylint.flow.domain.stack import Arguments
from keylint.flow.domain.structure import is_container
from keylint.flow.domain.values import Callable, Class, Constant, Form, Value


class Literal(NamedTuple):
    kind: type
    value: Hashable


class Leaf(NamedTuple):
    is_key: bool
    may_be_key: bool
    form: Form
    library: str
    cls: Hashable


class CallShape(NamedTuple):
    """`shapes` has the positional arguments, then those by keyword, then the unpacked ones."""

    shapes: tuple[Literal | Leaf, ...]
    positional: int
    keywords: tuple[str, ...]
    open: bool


def shape_of_call(arguments: Arguments) -> CallShape | None:
    """None where an argument has more to it than a shape says, as a container or a function does."""
    shapes = []
    for argument in (*arguments.positional, *arguments.keywords.values(), *arguments.loose):
        if (shape := _shape(argument.value)) is None:
            return None
        shapes.append(shape)
    return CallShape(tuple(shapes), len(arguments.positional), tuple(arguments.keywords), arguments.open)


def _shape(value: Value) -> Literal | Leaf | None:
    if type(value) is Constant:
        return Literal(type(value.value), value.value)
    if is_container(value) or value.number is not None or isinstance(value, Callable | Class):
        return None
    return Leaf(value.is_key, value.may_be_key, value.form, value.type.library, value.type.cls and value.type.cls.node)
