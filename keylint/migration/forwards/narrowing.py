"""Type narrowing: the arms of an `if` that a bare key never takes, whether it is raw or typed."""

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
    for above in graph.trees.above(read):
        if above.start <= write.start or type(above) is ir.Function:
            break
        if type(above) is ir.If and above.subject is None:
            arms = [(each.test, each.body) for each in above.branches]
        else:
            arms = [(above.test, [above.then])] if type(above) is ir.Conditional else []
        for test, body in arms:
            if body and test and not test.start <= read.start < test.end:
                is_taken = body[0].start <= read.start < body[-1].end
                is_passed = read.start >= test.end and not is_taken
                if (is_taken or is_passed) and _outcome(graph, test, read) is is_passed:
                    return graph.trees.function_around(write) is graph.trees.function_around(read)
    return False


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
