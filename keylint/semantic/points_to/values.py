"""What an expression may be, as far as that decides which code a call of it runs."""

from dataclasses import dataclass
from functools import cached_property

from keylint.knowledge.entry import Effect, Entry
from keylint.knowledge.lookup import library_entry
from keylint.syntax import ir
from keylint.syntax.module import Module

_PLAIN_TYPES = frozenset({"int", "float", "bool", "str", "Array", "ndarray", "ArrayLike"})
_CONTAINERS = ("builtins.list()", "builtins.set()", "collections.", "queue.")

Given = tuple[ir.Argument, ...]
Bindings = tuple[tuple[ir.Function, "Site | Instance"], ...]
"""The calling context: for some of the functions around an expression, the one call that they are in, or `self`."""


@dataclass(frozen=True)
class Site:
    """A call's arguments, and their own context. With `is_bound`, they follow a receiver."""

    given: Given
    is_bound: bool
    bindings: Bindings = ()

    @cached_property
    def depth(self) -> int:
        sites = (each if isinstance(each, Site) else each.made for _, each in self.bindings)
        return 1 + max((each.depth for each in sites if each), default=0)

    @cached_property
    def _hash(self) -> int:
        return hash((self.given, self.bindings))

    def __hash__(self) -> int:
        return self._hash  # contexts nest, and are part of every question


@dataclass(frozen=True, slots=True)
class Function:
    """With `is_bound`, its first parameter is taken."""

    node: ir.Function
    is_bound: bool = False
    bindings: Bindings = ()


@dataclass(frozen=True, slots=True)
class Class:
    """Unless it `is_exact`, it may be any class that inherits from this one."""

    node: ir.Class
    is_exact: bool = True


@dataclass(frozen=True, slots=True)
class Instance:
    """`made` is the call of its class, if that is known."""

    node: ir.Class
    is_exact: bool = True
    made: Site | None = None


@dataclass(frozen=True, slots=True)
class Parent:
    """What `super()` gives in a class."""

    node: ir.Class
    receiver: Instance | None = None


@dataclass(frozen=True, slots=True)
class Namespace:
    module: Module


@dataclass(frozen=True, slots=True)
class Container:
    """A display, a comprehension or a call of `dict`. `*args` and `**kwargs` are their parameter."""

    node: ir.Node
    bindings: Bindings = ()


@dataclass(frozen=True, slots=True)
class Library:
    """Something from outside the project, named as in the tables. `given` is what its makers were handed.

    A name that starts with a dot belongs to something of which not even the library is known.
    """

    name: str
    given: Given = ()
    bindings: Bindings = ()
    owner: ir.Class | None = None
    """The project's class that inherits it."""
    importer: Module | None = None

    @property
    def entry(self) -> Entry | None:
        return library_entry(self.name)

    @property
    def applied_entry(self) -> Entry | None:
        """Its row, or that of the transform which was given its options first, as `jit(static_argnums=0)` is."""
        return self.entry or (library_entry(self.name[:-2]) if self.name.endswith("()") else None)

    @property
    def last(self) -> str:
        return self.name.removesuffix("()").rpartition(".")[2]


@dataclass(frozen=True, slots=True)
class Wrapped:
    """A function under a transform or `partial`. `given` is what that was handed, the function first.

    With no effect, it is the method `name` of a container, or else a wrapped function that is bound to a receiver.
    """

    name: str
    effect: Effect | None
    target: "Value"
    given: Given
    entry: Entry | None = None
    bindings: Bindings = ()
    lowered_at: ir.Call | None = None
    """The call that fixed the signature of a function that is compiled ahead of time."""


@dataclass(frozen=True, slots=True)
class Rules:
    """What `defjvp` or `defvjp` was `given` for the function of this `definition`."""

    definition: ir.Node
    given: Given


@dataclass(frozen=True, slots=True)
class Unknown:
    """It may be anything in the project."""


Value = Function | Class | Instance | Parent | Namespace | Container | Library | Wrapped | Rules | Unknown
Values = tuple[Value, ...]
UNKNOWN, OUTSIDE = Unknown(), Library(".()")
PLAIN = Library(".Plain()")
"""An array, a number or a string."""
ANY = ir.Operation(0, 0, "yield", [])
"""Stands for an expression of which nothing is known."""


def unwrapped(value: Value) -> Value:
    return unwrapped(value.target) if isinstance(value, Wrapped) else value


def is_open(value: Value) -> bool:
    """Whether not even the library that it comes from is known."""
    return value is UNKNOWN or (isinstance(value, Library) and value.name.startswith(OUTSIDE.name))


def is_container(value: Value) -> bool:
    is_standard = isinstance(value, Library) and value.name.startswith(_CONTAINERS) and value.name.endswith("()")
    return is_standard or isinstance(value, Container)


def is_plain_type(annotation: ir.Node | None) -> bool:
    """Whether it is that of a number, a string or an array."""
    match annotation:
        case ir.Name() | ir.Attribute():
            return annotation.name in _PLAIN_TYPES
        case ir.Subscript() if ir.last_name(annotation.value) in ("Optional", "Union"):
            return is_plain_type(annotation.index)
        case ir.Subscript(index=ir.Display(items=[first, ir.Constant(value=str())])):
            return is_plain_type(first)  # jaxtyping's `Float[Array, "n"]`
        case ir.Display(items=parts) | ir.Operation(operator="|", operands=parts):
            return all(ir.is_none(part) or is_plain_type(part) for part in parts)
    return False
