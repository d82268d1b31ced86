"""Where a library function takes each argument that matters to keys.

A signature is written like the function's own, with each parameter's role as its annotation: "rng: key". One that is
named after its role needs none, `_` stands for a name that does not matter, and `fun|f` for either keyword.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Generic, Literal, NamedTuple, TypeAlias, TypeVar, get_args

Role = Literal[
    # Keys
    "key", "seed", "num", "data", "salt", "impl", "dtype", "tag", "rate",
    # What is carried along
    "value", "layers",
    # Transforms
    "function", "in_axes", "out_axes", "axis_name", "axis_size", "static_argnums", "static_argnames", "has_aux",
    "primals", "split_rng",
    # Control flow
    "carry", "xs", "length", "lower", "upper", "condition", "selector", "true_fun", "false_fun", "branches",
]  # fmt: skip

Parameter: TypeAlias = tuple[int | None, *tuple[str, ...]]
"""A position, or None if it has none, and then the keywords."""

T = TypeVar("T")


class Bound(NamedTuple, Generic[T]):
    """A call's arguments by role, those past the last parameter, and the keywords that have no role."""

    roles: dict[Role, T]
    rest: list[T]
    options: dict[str, T]


class Signature(NamedTuple):
    parameters: Mapping[Role, Parameter]
    arity: int
    """How many parameters have a position. Any later arguments are passed on, as the operands of `cond` are."""

    def bind(self, args: Sequence[T], kwargs: Mapping[str, T]) -> Bound[T]:
        roles, options = dict[Role, T](), dict(kwargs)
        for role, (position, *keywords) in self.parameters.items():
            if position is not None and position < len(args):
                roles[role] = args[position]
            elif keyword := next((keyword for keyword in keywords if keyword in options), None):
                roles[role] = options.pop(keyword)
        return Bound(roles, list(args[self.arity :]), options)


@cache
def parse(text: str) -> Signature:
    roles: dict[str, Role] = {role: role for role in get_args(Role)}
    by_position, by_keyword = ([*filter(None, part.replace(" ", "").split(","))] for part in text.partition("*")[::2])
    parameters: dict[Role, Parameter] = {}
    for position, parameter in (*enumerate(by_position), *((None, each) for each in by_keyword)):
        names, _, role = parameter.partition(":")
        if parameter != "_":
            parameters[roles[role or names]] = (position, *(name for name in names.split("|") if name != "_"))
    return Signature(parameters, len(by_position))
