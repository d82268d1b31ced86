"""The user's functions, classes, instances and modules, as data."""

import ast
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from types import GeneratorType

from keylint_runtime.executor.bindings import FunctionNode, positional
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.scopes import MISSING, Scope
from keylint_runtime.executor.values import StandIn, Value

_FROZEN_BASES = ("NamedTuple", "equinox.Module", "linen.Module", "struct.PyTreeNode", "train_state.TrainState")


@dataclass(frozen=True, eq=False)
class Function:
    node: FunctionNode
    scope: Scope
    defaults: dict[str, Value]

    @property
    def name(self) -> str:
        if isinstance(self.node, ast.Lambda):
            return "lambda"
        return (
            f"{self.scope.node.name}.{self.node.name}" if isinstance(self.scope.node, ast.ClassDef) else self.node.name
        )


@dataclass(frozen=True, eq=False)
class Partial:
    """A callee with some of its arguments, which is also what a bound method is."""

    function: Value
    args: tuple[Value, ...]
    kwargs: dict[str, Value] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Transformed:
    """A function under `jit`, `vmap` or the like. `apply` takes a list and a dict of arguments."""

    function: Value
    apply: Callable[[list[Value], dict[str, Value]], Value]


@dataclass(frozen=True, eq=False)
class Descriptor:
    """A `property`, `staticmethod` or `classmethod`."""

    kind: str
    function: Value
    setter: Value = None


@dataclass(frozen=True, eq=False)
class Field:
    """What `dataclasses.field` and its kin return."""

    default: Value = MISSING
    factory: Value = MISSING


@dataclass(eq=False)
class Class:
    """`fields` are the annotated names of its own body. Bases that are not classes of the user's are stand-ins."""

    name: str
    bases: tuple[Value, ...] = ()
    scope: Scope | None = None
    fields: dict[str, ast.expr | None] = field(default_factory=dict)
    decorated: bool = False
    frozen: bool = False

    @cached_property
    def order(self) -> list["Class"]:
        """The method resolution order: depth first, with a shared base after all that derive from it."""
        inherited = [cls for base in self.bases if isinstance(base, Class) for cls in base.order]
        return [self, *reversed(dict.fromkeys(reversed(inherited)))]

    @cached_property
    def all_fields(self) -> list[str]:
        return list(dict.fromkeys(name for cls in reversed(self.order) for name in cls.fields))

    @cached_property
    def unseen_bases(self) -> list[str]:
        return [base.name for cls in self.order for base in cls.bases if isinstance(base, StandIn)]

    @cached_property
    def is_tuple(self) -> bool:
        return any(name.endswith("NamedTuple") for name in self.unseen_bases)

    @cached_property
    def is_frozen(self) -> bool:
        """Whether nothing can assign to the fields of an instance."""
        return any(cls.frozen for cls in self.order) or any(name.endswith(_FROZEN_BASES) for name in self.unseen_bases)

    def has_initialiser(self, run: Run) -> bool:
        """False for a record. A decorator makes one of a class with fields, in place of any inherited `__init__`."""
        for cls in self.order:
            if cls.scope and cls.scope.get(run, "__init__") is not MISSING:
                return True
            if cls.decorated and cls.fields:
                break
        return False

    def find(self, run: Run, name: str, after: "Class | None" = None) -> Value:
        for cls in self.order[self.order.index(after) + 1 if after in self.order else 0 :]:
            if cls.scope and (value := cls.scope.get(run, name)) is not MISSING:
                return value
        return MISSING


RECORD = Class("record")


@dataclass(eq=False)
class Instance:
    """`rest` supplies the attributes that are not in `fields`. A stand-in `self` is not `constructed`."""

    cls: Class
    fields: dict[str, Value]
    rest: Value = None
    constructed: bool = True


@dataclass(frozen=True, eq=False)
class Super:
    after: Class
    receiver: Value


@dataclass(frozen=True, eq=False)
class Module:
    """A module of the project, at `stem` plus a suffix. It is not read until a name is taken from it."""

    name: str
    stem: Path


class Stateful:
    """An object of a library that changes as it is used."""


OWN_CALLABLES = (Function, Partial, Transformed)


def bind_member(member: Value, receiver: Value, cls: Class) -> Value:
    """A class's member as seen through an instance, or through the class if `receiver` is None."""
    if isinstance(member, Descriptor) and member.kind != "property":
        return member.function if member.kind == "staticmethod" else Partial(member.function, (cls,))
    if isinstance(member, Function | Transformed) and receiver is not None:
        return Partial(member, (receiver,))
    return member


def underlying(callee: Value) -> Function | None:
    """The function at the bottom of some partials and transforms."""
    while isinstance(callee, Partial | Transformed | Descriptor):
        callee = callee.function
    return callee if isinstance(callee, Function) else None


def is_code(value: Value) -> bool:
    """Whether whoever gets it can run some of the project's code through it."""
    return underlying(value) is not None or isinstance(value, GeneratorType)


def open_parameters(callee: Value) -> list[ast.arg]:
    """The positional parameters that a call still has to fill."""
    if isinstance(callee, Partial):
        left = open_parameters(callee.function)[len(callee.args) :]
        return [parameter for parameter in left if parameter.arg not in callee.kwargs]
    if isinstance(callee, Transformed | Descriptor):
        return open_parameters(callee.function)
    return positional(callee.node) if isinstance(callee, Function) else []


def holds_site(run: Run, callee: Value) -> bool:
    function = underlying(callee)
    return function is not None and bool(run.named_rows(function.scope.file, function.node))


def name_of(value: Value) -> str:
    while isinstance(value, Partial | Transformed):
        value = value.function
    if isinstance(value, Instance):
        return name_of(value.cls if value.rest is None else value.rest)
    if isinstance(value, StandIn | Function | Class | Module):
        return value.name
    return str(getattr(value, "__name__", type(value).__name__))
