"""Rebuild frozen dataclasses from the JSON that `asdict` gave, by their annotations, so that no field is forgotten."""

from dataclasses import is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

_fields = cache(get_type_hints)


def rebuilt(kind: Any, data: Any) -> Any:
    """`kind` is made of dataclasses, tuples, optional values and JSON's scalars."""
    if not isinstance(data, dict | list):
        return data
    if isinstance(kind, type) and is_dataclass(kind) and isinstance(data, dict):
        return kind(**{name: rebuilt(_fields(kind)[name], value) for name, value in data.items()})
    parts = get_args(kind)
    if get_origin(kind) in (Union, UnionType):
        [present] = (part for part in parts if part is not NoneType)
        return rebuilt(present, data)
    if get_origin(kind) is tuple:
        kinds = [parts[0]] * len(data) if parts[-1] is ... else parts
        return tuple(rebuilt(part, item) for part, item in zip(kinds, data, strict=True))
    raise TypeError(f"{kind} cannot be rebuilt from JSON")
