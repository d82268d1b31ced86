"""Operations on dynamic values. While a trace is under way each goes on its tape, to be replayed."""

from collections.abc import Callable
from dataclasses import replace

from keylint_runtime.executor.errors import Raised
from keylint_runtime.executor.objects import Instance, Stateful, is_code, name_of
from keylint_runtime.executor.run import Equation, Run
from keylint_runtime.executor.trees import leaves
from keylint_runtime.executor.values import Dynamic, StandIn, Value, digest, shorten

# What a stand-in causes where a real value would not.
_MISMATCHES = (TypeError, AttributeError, LookupError, ValueError)
# The latest marks are enough to tell two readings of a field apart.
_MAX_MARKS = 8


def bind(run: Run, operation: Callable[..., Value], *operands: Value, effect: bool = False) -> Value:
    """`operation(run, *operands)`, on the tape if there is one."""
    result = operation(run, *operands)
    if run.exposed and isinstance(result, Dynamic) and not (effect and isinstance(result, StandIn)):
        marks = result.marks.union(*(operand.marks for operand in operands if isinstance(operand, Dynamic)))
        if len(marks) > len(result.marks):
            result = replace(result, marks=frozenset(sorted(marks)[-_MAX_MARKS:]))
    if run.tape is not None:
        if isinstance(result, Dynamic):
            # A replay finds a result by its identity, so no two equations may share one.
            result = replace(result)
        run.tape.append(Equation(operation, operands, result, run.path, effect, run.guards))
    return result


def identity(run: Run, value: Value) -> Value:
    return value


def copy_of(run: Run, value: Value) -> Value:
    """A shallow copy of an unknown container or object. Anything else stays as it is."""
    return bind(run, _copy, value) if isinstance(value, StandIn) and not value.library else value


def _copy(run: Run, value: Value) -> Value:
    if not isinstance(value, StandIn):
        return value
    copy = replace(value, copy=run.serial())
    run.stored[copy.address] = dict(run.stored.get(value.address, {}))
    return copy


def pure(run: Run, name: str, *operands: Value) -> Value:
    """The result of a function that is not computed, but is known to depend on its operands alone."""
    flat = list(leaves(operands))
    if any(map(is_code, flat)):
        run.unmodelled.append(f"`{name}` was not computed, and may run code that it is given")
    if any(isinstance(leaf, Instance | Stateful) for leaf in flat):
        # It may have changed since it was last given.
        return bind(run, _fresh, name, effect=True)
    dynamic = [leaf for leaf in flat if isinstance(leaf, Dynamic)]
    fixed = digest(name, [_fingerprint(leaf) for leaf in flat if not isinstance(leaf, Dynamic)])
    return bind(run, _combine, name, fixed, *dynamic) if dynamic else _combine(run, name, fixed)


def _fresh(run: Run, name: str) -> StandIn:
    return run.fresh(name)


def _combine(run: Run, name: str, fixed: int, *operands: Value) -> StandIn:
    return StandIn(digest(fixed, [_fingerprint(leaf) for leaf in leaves(operands)]), shorten(name), guessed=True)


def _fingerprint(leaf: Value) -> object:
    if isinstance(leaf, Dynamic):
        return leaf.token
    if isinstance(leaf, slice):
        return [_fingerprint(part) for part in (leaf.start, leaf.stop, leaf.step)]
    if isinstance(leaf, int):
        return hex(leaf)
    return leaf if isinstance(leaf, str | float | bytes | range | None) else name_of(leaf)


def attempt(run: Run, function: Callable[..., Value], *operands: Value) -> Value:
    """Apply one of Python's own operations. Where it may have failed only for a stand-in, the result is one too."""
    try:
        return function(*operands)
    except _MISMATCHES as error:
        if not any(isinstance(leaf, Dynamic) for leaf in leaves(operands)):
            if run.trying:
                raise Raised(type(error).__name__, error) from error
            if run.allowance is None and not run.aside:
                run.gaps.append(f"the snippet may raise {type(error).__name__}")
        return pure(run, f"{name_of(function)}()", *operands)
    except (ArithmeticError, StopIteration) as error:
        raise Raised(type(error).__name__, error) from error
