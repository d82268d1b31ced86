"""Numbers that depend on a loop's pass. The first passes speak for the rest only if none of them decides a key."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from keylint_runtime.executor.values import StandIn, Value, plain

# What gives different results for different counts.
_ONE_TO_ONE = (operator.add, operator.sub, operator.mul, operator.truediv, operator.neg, operator.lshift, operator.xor)


class Counted:
    """A number that is an ordinary one to the snippet. One that `wraps` may come back in a later pass."""

    wraps = False
    # The length of its loop, if that is known.
    passes = 0
    # The values that its loop gives it, if those are known.
    domain: Sequence[int] | None = None


class _Whole(Counted, int):
    pass


class _Fraction(Counted, float):
    pass


def counted(value: Value, passes: int = 0) -> Value:
    if isinstance(value, Counted) or not isinstance(value, int | float):
        return value
    number = _Whole(value) if isinstance(value, int) else _Fraction(value)
    number.passes = passes
    return number


def one_of(domain: Sequence[int], value: Value) -> Value:
    if not isinstance(value, int) or isinstance(value, bool):
        return value
    number = _Whole(value)
    number.domain = domain
    return number


def computed(function: Callable[..., Any], operands: Value, result: Value) -> Value:
    """The result of an operation, which depends on the pass if an operand does."""
    counts = [operand for operand in operands if isinstance(operand, Counted)]
    if not counts or not isinstance(result, int | float):
        return result
    number = counted(int(result) if isinstance(result, int) else float(result), max(count.passes for count in counts))
    # Two counts, as in `epoch * 50 + step`, can make one number in two ways.
    number.wraps = function not in _ONE_TO_ONE or len(counts) > 1 or any(count.wraps for count in counts)
    return number


def wraps(value: Value, depth: int = 6) -> bool:
    """Whether a count, in Python or in a trace, may have the same value again."""
    if isinstance(number := plain(value), Counted) and (number.wraps or isinstance(number, float)):
        return True  # a fraction is cut off when it goes into a key
    if not (isinstance(value, StandIn) and value.formula and depth):
        return False
    function, operands = value.formula
    return function not in (*_ONE_TO_ONE, int) or any(wraps(operand, depth - 1) for operand in operands)
