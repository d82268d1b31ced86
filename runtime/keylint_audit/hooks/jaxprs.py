"""Finding and changing the marks in a traced program, which JAX calls a jaxpr."""

from collections.abc import Callable, Iterator
from typing import Any
from weakref import WeakKeyDictionary

from keylint_audit.hooks.marks import mark_p
from keylint_audit.hooks.notes import Mark

Jaxpr = Any
"""Open or closed: a closed one has its constants with it, and in JAX 0.10 it is of another class."""
Equation = Any

_kinds: WeakKeyDictionary[Jaxpr, frozenset[str]] = WeakKeyDictionary()


def kinds_in(jaxpr: Jaxpr) -> frozenset[str]:
    """The kinds of marks in it, at any depth."""
    if jaxpr not in _kinds:
        _kinds[jaxpr] = frozenset().union(*map(kinds_under, jaxpr.eqns))
    return _kinds[jaxpr]


def kinds_under(equation: Equation) -> frozenset[str]:
    if equation.primitive is mark_p:
        return frozenset([equation.params["mark"].kind])
    return frozenset().union(*(kinds_in(inner) for value in equation.params.values() for inner in _jaxprs(value)))


def opened(jaxpr: Jaxpr) -> Jaxpr:
    return getattr(jaxpr, "jaxpr", jaxpr)


def rebuilt(jaxpr: Jaxpr, change: Callable[[Jaxpr], Jaxpr]) -> Jaxpr:
    """`change` is given the open jaxpr. The constants stay."""
    changed = change(opened(jaxpr))
    return changed if opened(jaxpr) is jaxpr else jaxpr.replace(jaxpr=changed)


def with_equations(jaxpr: Jaxpr, change: Callable[[Equation], Equation]) -> Jaxpr:
    """Change those equations that are marks or hold some."""
    if not kinds_in(jaxpr):
        return jaxpr
    equations = [change(equation) if kinds_under(equation) else equation for equation in jaxpr.eqns]
    return rebuilt(jaxpr, lambda inner: inner.replace(eqns=equations))


def with_bodies(equation: Equation, change: Callable[[Jaxpr], Jaxpr]) -> Equation:
    """Change each jaxpr that the equation holds, such as a loop's body."""

    def changed(value: Any) -> Any:
        if isinstance(value, tuple) and any(True for _ in _jaxprs(value)):
            return getattr(value, "_make", tuple)(map(changed, value))
        return change(value) if _is_jaxpr(value) else value

    return equation.replace(params={name: changed(value) for name, value in equation.params.items()})


def with_marks(equation: Equation, change: Callable[[Mark], Mark]) -> Equation:
    """Change the mark that the equation is, or each that it holds at any depth."""
    if equation.primitive is mark_p:
        return equation.replace(params={"mark": change(equation.params["mark"])})
    return with_bodies(equation, lambda body: with_equations(body, lambda inner: with_marks(inner, change)))


def _jaxprs(value: Any) -> Iterator[Jaxpr]:
    return filter(_is_jaxpr, value if isinstance(value, tuple) else (value,))


def _is_jaxpr(value: Any) -> bool:
    return type(value).__name__ in ("Jaxpr", "ClosedJaxpr")
