"""The shape of a call's arguments: what a callee can tell about them, apart from which values they are."""

from collections import abc
from collections.abc import Hashable
from typing import NamedTuple

from keylint.flow.domain import bounds
from keylint.flow.domain.stack import Argument, Arguments
from keylint.flow.domain.structure import is_container, origins_of
from keylint.flow.domain.terms import Terms
from keylint.flow.domain.values import (
    Callable,
    Class,
    Constant,
    Form,
    Origins,
    Record,
    RecordKind,
    Symbol,
    Value,
    text_of,
)


class Literal(NamedTuple):
    kind: type
    value: Hashable


class Leaf(NamedTuple):
    """`is_exact` is false where the value has more to it than this says, as a function or a choice does."""

    is_key: bool
    may_be_key: bool
    form: Form
    library: str
    cls: Hashable
    is_exact: bool


class Tree(NamedTuple):
    kind: RecordKind
    is_whole: bool
    items: tuple["Shape", ...]
    fields: tuple[tuple[str | None, "Shape"], ...]


Shape = Literal | Leaf | Tree
_UNKNOWN = Leaf(False, False, Form(), "", None, False)


class CallShape(NamedTuple):
    positional: tuple[Shape, ...]
    keywords: tuple[tuple[str, Shape], ...]
    loose: tuple[Shape, ...]
    open: bool

    @property
    def is_exact(self) -> bool:
        """Whether a callee does the same for all arguments of this shape."""
        shapes = (*self.positional, *(shape for _, shape in self.keywords), *self.loose)
        return all(type(shape) is Literal or (type(shape) is Leaf and shape.is_exact) for shape in shapes)


def shape_of_call(arguments: Arguments) -> CallShape:
    return CallShape(
        tuple(_shape(argument.value) for argument in arguments.positional),
        tuple((name, _shape(argument.value)) for name, argument in arguments.keywords.items()),
        tuple(_shape(argument.value) for argument in arguments.loose),
        arguments.open,
    )


def with_origins(shape: CallShape, change: abc.Callable[[Hashable, Origins], Origins]) -> CallShape:
    """The same shape with other origins for its keys, each worked out from where it lies and what it had."""

    def changed(part: Shape, path: tuple[Hashable, ...]) -> Shape:
        if isinstance(part, Tree):
            items = tuple(changed(item, (*path, position)) for position, item in enumerate(part.items))
            return part._replace(items=items, fields=tuple((n, changed(held, (*path, n))) for n, held in part.fields))
        if isinstance(part, Leaf) and part.form.origins:
            return Leaf(False, True, Form(part.form.rank, origins=change(path, part.form.origins)), "", None, False)
        return _UNKNOWN if isinstance(part, Leaf) or type(part.value) in (int, float) else part

    return CallShape(
        tuple(changed(part, (position,)) for position, part in enumerate(shape.positional)),
        tuple((name, changed(part, (name,))) for name, part in shape.keywords),
        tuple(changed(part, ("*",)) for part in shape.loose),
        shape.open,
    )


def arguments_of(shape: CallShape, terms: Terms) -> Arguments:
    """Unknown arguments of this shape."""

    def value_of(part: Shape) -> Value:
        if isinstance(part, Literal):
            return terms.constant(part.value)
        if isinstance(part, Leaf):
            leaf = Symbol()
            if part.may_be_key:
                leaf.suspect(part.form)
            return leaf
        record = Record(0, part.kind, list(map(value_of, part.items)), part.is_whole)
        for name, held in part.fields:
            record.put(Symbol() if name is None else terms.constant(name), value_of(held))
        return record

    positional, loose = ([Argument(value_of(part)) for part in parts] for parts in (shape.positional, shape.loose))
    return Arguments(positional, {name: Argument(value_of(part)) for name, part in shape.keywords}, loose, shape.open)


def _shape(value: Value, depth: int = bounds.NESTING.limit) -> Shape:
    if type(value) is Constant:
        return Literal(type(value.value), value.value)
    if type(value) is Record and depth and origins_of(value):
        items = tuple(_shape(item, depth - 1) for item in value.items)
        fields = tuple((text_of(step), _shape(held, depth - 1)) for step, held in value.fields.values())
        return Tree(value.kind, value.exact, items, fields)
    is_plain = not is_container(value)
    form = value.form if is_plain else Form(origins=origins_of(value))
    is_exact = is_plain and value.number is None and not isinstance(value, Callable | Class)
    cls = value.type.cls and value.type.cls.node
    return Leaf(value.is_key, value.may_be_key, form, value.type.library, cls, is_exact)
