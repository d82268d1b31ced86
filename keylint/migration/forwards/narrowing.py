"""Type narrowing: the arms of an `if` that a bare key never takes, whether it is raw or typed."""

from collections.abc import Iterator
from itertools import pairwise, takewhile

from keylint.migration.walk.access_paths import AccessPath
from keylint.migration.walk.graph import Graph
from keylint.semantic.points_to.values import Library
from keylint.syntax import ir

_NO_ARRAYS = frozenset(
    {
        "int",
        "float",
        "bool",
        "str",
        "bytes",
        "list",
        "tuple",
        "dict",
        "set",
        "Mapping",
        "Sequence",
        "Integral",
        "Number",
    }
)


def rules_out(graph: Graph, write: ir.Node, read: ir.Node, path: AccessPath) -> bool:
    """Whether a test between the write and the read keeps the key from it."""
    if path.steps or path.rank is None or type(read) is not ir.Name:
        return False
    if graph.trees.function_around(write) is not graph.trees.function_around(read):
        return False
    ways = takewhile(lambda pair: pair[1].start > write.start, pairwise([read, *graph.trees.above(read)]))
    conditions = (each for part, whole in ways for each in _conditions(whole, part, read))
    return any(test and _outcome(graph, test, read) is (not needed) for test, needed in conditions)


def _conditions(whole: ir.Node, part: ir.Node, read: ir.Node) -> Iterator[tuple[ir.Node | None, bool]]:
    """The tests that come before this part of a construct, each with the outcome that leads to it."""
    match whole:
        case ir.If(subject=None):
            tested = (each for each in whole.branches if each.test and each.test.end <= read.start)
            yield from ((each.test, each is part) for each in tested)
        case ir.Conditional() if part is not whole.test:
            yield whole.test, part is whole.then
        case ir.Operation(operator="and" | "or"):
            yield from ((each, whole.operator == "and") for each in whole.operands if each.end <= part.start)


def _outcome(graph: Graph, test: ir.Node, read: ir.Name) -> bool | None:
    """None if the test may go either way."""
    match test:
        case ir.Operation(operator="not", operands=[inner]):
            return None if (outcome := _outcome(graph, inner, read)) is None else not outcome
        case ir.Operation(operator="and" | "or"):
            decisive = test.operator == "or"
            return decisive if any(_outcome(graph, each, read) is decisive for each in test.operands) else None
        case ir.Call(callee=ir.Name(name="isinstance"), arguments=[ir.Argument(value=ir.Name(name=read.name)), kinds]):
            parts = kinds.value.items if isinstance(kinds.value, ir.Display) else [kinds.value]
            types = [each for part in parts for each in graph.receivers(part) or [None]]
            return False if all(isinstance(each, Library) and each.last in _NO_ARRAYS for each in types) else None
    return None
