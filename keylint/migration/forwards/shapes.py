"""Uses of a shape that hold for typed and raw keys alike, as they leave the trailing axes to the array itself."""

from keylint.migration.walk.access_paths import AccessPath
from keylint.migration.walk.graph import Graph
from keylint.semantic.points_to.values import Given
from keylint.syntax import ir

_AXIS_AT = {"repeat": 2, "expand_dims": 1, "stack": 1, "concatenate": 1}


def is_alike(graph: Graph, shape: ir.Node, path: AccessPath) -> bool:
    """Whether this `x.shape` only gives the length of a leading axis, or the trailing axes of a new shape for `x`."""
    above = graph.trees.parent[shape]
    if isinstance(above, ir.Subscript) and (axis := ir.number_in(above.index)) is not None:
        return axis < (path.rank or 0)
    call = next((each for each in graph.trees.above(shape) if isinstance(each, ir.Call)), shape)
    return reshaped(call, path) is not None and _split(call)[1] in (shape, above)


def reshaped(call: ir.Node, path: AccessPath) -> AccessPath | None:
    """The result of a call such as `broadcast_to(x, (n, *x.shape))` or `x.reshape((a, b) + x.shape[1:])`."""
    array, shape, added = _split(call)
    dropped: int | None = 0
    if isinstance(shape, ir.Subscript) and getattr(shape.index, "operator", "") == "slice":
        start, *others = ir.children(shape.index)
        shape, dropped = shape.value, ir.number_in(start) if all(map(ir.is_none, others)) else None
    if not isinstance(shape, ir.Attribute) or shape.name != "shape" or path.steps or dropped is None:
        return None
    is_own = type(array) is ir.Name and type(shape.value) is ir.Name and array.name == shape.value.name
    return path.stacked(added - dropped) if is_own and dropped <= (path.rank or 0) else None


def is_leading_axis(name: str, given: Given, rank: int | None) -> bool:
    """Whether the function of `jax.numpy` works along an axis that a typed key has too."""
    if name not in _AXIS_AT or rank is None or any(each.keyword not in (None, "axis", "repeats") for each in given):
        return False
    node = ir.argument(given, _AXIS_AT[name], "axis")
    axis = 0 if node is None and name in ("stack", "concatenate") else ir.number_in(node)
    return axis is not None and axis < rank + (name in ("stack", "expand_dims")) and len(given) <= _AXIS_AT[name] + 1


def _split(call: ir.Node) -> tuple[ir.Node | None, ir.Node | None, int]:
    """The array that is reshaped, the tail of its new shape, and the number of axes before that."""
    if not isinstance(call, ir.Call) or ir.last_name(call) not in ("reshape", "broadcast_to"):
        return None, None, 0
    parts = [ir.Starred(0, 0, each.value) if each.keyword == "*" else each.value for each in call.arguments]
    is_method = len(parts) == 1 or isinstance(parts[-1] if parts else None, ir.Starred)
    array, axes = (getattr(call.callee, "value", None), parts) if is_method or not parts else (parts[0], parts[1:])
    match axes:
        case [ir.Operation(operator="+", operands=[ir.Display(items=leading), tail])]:
            pass
        case [ir.Display(items=[*leading, ir.Starred(value=tail)])] | [*leading, ir.Starred(value=tail)]:
            pass
        case _:
            return None, None, 0
    return array, None if any(isinstance(each, ir.Starred) for each in leading) else tail, len(leading)
