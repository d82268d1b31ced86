"""Cures for one key that all the lanes of a map, or all the leaves of a tree, draw from."""

from contextlib import suppress

from keylint.rewrite.cures.bodies import add_parameter, body_of, item_parameter, length, tree_function
from keylint.rewrite.cures.certainty import Key, may_be_none
from keylint.rewrite.cures.draft import Draft
from keylint.rewrite.cures.keys import folded, own_parent, split_off
from keylint.rewrite.cures.meant import are_parameters
from keylint.rewrite.cures.naming import subkey
from keylint.rewrite.cures.splits import SPLIT
from keylint.rewrite.cures.variables import can_replace, is_read_again, require_same_value
from keylint.rewrite.sites import Site, UnsureError, argument, is_path, names_in, of_kind, require
from keylint.syntax import ir

VMAP = "jax.vmap"


def application(vmap: Site, name: str) -> tuple[Site, ir.Call]:
    """The one call of the mapped function."""
    require(vmap.function == name)
    out_axes = vmap.given("out_axes")
    require(out_axes is None or ("None" not in vmap.of(out_axes).text and not names_in(out_axes)))
    callee, statement = vmap, require(vmap.parent).node
    if isinstance(statement, ir.Assign) and isinstance(statement.targets[0], ir.Name) and vmap.scope:
        reads = vmap.variable(statement.targets[0].name).reads
        require(len(reads) == 1)
        callee = vmap.of(reads[0])
    node = of_kind(require(callee.called).node, ir.Call)
    require(not any(each.keyword in ("*", "**") for each in node.arguments))
    return callee.of(node), node


def axes_of(vmap: Site, call: ir.Call) -> list[ir.Node] | None:
    """`in_axes`, with an item for each positional argument. None where it is left out."""
    axes = vmap.given("in_axes")
    if axes is None:
        return None
    items = of_kind(axes, ir.Display).items
    require(len(items) == sum(not each.keyword for each in call.arguments))
    return items


def unmapped_axis(vmap: Site, call: ir.Call, start: int) -> ir.Node:
    """The None in `in_axes` for the argument that starts there."""
    pairs = zip(axes_of(vmap, call) or [], call.arguments, strict=False)
    return require(next((axis for axis, given in pairs if given.start == start and ir.is_none(axis)), None))


def count_of_lanes(draft: Draft, vmap: Site, node: ir.Call) -> str:
    axes = axes_of(vmap, node) or [ir.Constant(0, 0, 0)] * len(node.arguments)
    mapped = [(i, axis, node.arguments[i]) for i, axis in enumerate(axes) if not ir.is_none(axis)]
    # Lanes that differ only in their parameters are candidates, which are compared on common random numbers.
    require(not all(are_parameters(*names_in(given)) for _, _, given in mapped))
    counts = []
    for position, axis, given in mapped:
        if (number := ir.number_in(axis)) is not None:
            with suppress(UnsureError):
                taken_as = None if given.keyword else item_parameter(vmap, position)
                counts.append(length(draft, vmap.of(given.value), number, taken_as))
    # A pytree may be empty, so an array is the better witness.
    return min(require(counts), key=lambda count: ("leaves(" in count, len(count)))


def _lane_keys(draft: Draft, key: Key, call: Site, count: str) -> str:
    """Put the split above the call, and give the name of the keys."""
    statement = call.statement
    require(call.is_always_run_by(statement))
    require_same_value(key, statement)
    goes_on = is_read_again(key, statement, [key]) and can_replace(draft.project, key, statement)
    parent = split_off(draft, key, statement) if goes_on else key.text
    name = draft.variable(call, *dict.fromkeys([ir.last_name(key.node) + "s", "lane_keys"]))
    keys = f"{draft.spell(SPLIT, statement)}({parent}, {count})"
    guard = f"None if {parent} is None else " * may_be_none(key, statement)
    draft.insert_above(statement, f"{name} = {guard}{keys}")
    return name


def map_over_argument(draft: Draft, key: Key, vmap: Site) -> None:
    """The key is an argument whose axis is None."""
    call, node = application(vmap, VMAP)
    require(key.call == call)
    draft.replace(unmapped_axis(vmap, node, key.node.start), "0")
    draft.replace(key.node, _lane_keys(draft, key, call, count_of_lanes(draft, vmap, node)))


def map_over_captured(draft: Draft, key: Key, vmap: Site) -> None:
    """The mapped function takes the key from the code around it."""
    call, node = application(vmap, VMAP)
    body, function = body_of(vmap, vmap.given("function"), key)
    require(len(function.parameters) == len(node.arguments) and not any(each.keyword for each in node.arguments))
    name, count = subkey(draft, key), count_of_lanes(draft, vmap, node)
    if body.statement == call.statement:
        keys = _lane_keys(draft, key, call, count)
    else:
        keys = f"{draft.spell(SPLIT, call)}({own_parent(draft, key, body.statement)}, {count})"
    add_parameter(draft, function, name)
    draft.replace(key.node, name)
    draft.append(node, keys)
    if given := vmap.given("in_axes"):
        draft.append(given, "0")


def fold_lane(draft: Draft, key: Key, transform: Site, is_dropout: bool) -> None:
    """Devices that draw alike may be keeping replicas equal, so only their dropout, or a sharded result, is changed."""
    holder = next((each for each in transform.outwards() if isinstance(each.node, ir.Function)), None)
    call = require(transform if isinstance(transform.node, ir.Call) else transform.parent)
    if "shard_map" in transform.text:
        layout = of_kind(argument(call.node, None, "out_specs"), ir.Call)
        require(ir.last_name(layout) in ("P", "PartitionSpec") and len(layout.arguments) == 1)
        axis = require(argument(layout, 0))
    else:
        require(is_dropout and not argument(call.node, None, "out_axes"))
        axis = require(argument(call.node, None, "axis_name"))
    name = require(ir.text_in(axis))
    # `axis_index` raises outside the transform, so the function must never run without it.
    is_decorated = holder and holder.holds(key) and call.node in getattr(holder.node, "decorators", ())
    require(is_decorated or _needs_axis(key.scope, name))
    require(not may_be_none(key, key.statement))
    index = f"{draft.spell('jax.lax.axis_index', key)}({call.of(axis).text})"
    draft.replace(key.node, folded(draft, key, key.text, index))


def _needs_axis(function: Site | None, axis: str) -> bool:
    """Whether the function, or one around it, always calls a collective over the axis."""
    if function is None or not isinstance(function.node, ir.Function):
        return False
    for node in ir.walk(function.node.body, into_functions=False):
        if isinstance(node, ir.Call) and ir.last_name(node) in ("pmean", "psum", "all_gather"):
            name, call = argument(node, 1, "axis_name"), function.of(node)
            is_always = call.statement.parent == function and call.is_always_run_by(call.statement)
            if ir.text_in(name) == axis and is_always:
                return True
    return _needs_axis(function.scope, axis)


def map_over_leaves(draft: Draft, key: Key, tree_map: Site) -> None:
    node = of_kind(tree_map.node, ir.Call)
    require(tree_map.function in ("jax.tree.map", "jax.tree_map", "jax.tree_util.tree_map"))
    require(not any(each.keyword for each in node.arguments))
    body, function = body_of(tree_map, argument(node, 0), key)
    tree, statement = tree_map.of(node.arguments[1].value), tree_map.statement
    require(is_path(tree.node) and len(function.parameters) == len(node.arguments) - 1)
    require(tree_map.is_always_run_by(statement))
    require_same_value(tree, statement)
    parent = own_parent(draft, key, body.statement, "tree")
    noun = "rng" if "rng" in key.text else "key"
    treedef, keys = draft.variable(tree_map, "treedef"), draft.variable(tree_map, f"leaf_{noun}s")
    name = draft.variable(key, f"leaf_{noun}")
    split = f"{draft.spell(SPLIT, statement)}({parent}, {treedef}.num_leaves)"
    structure = f"{tree_function(draft, 'structure', statement)}({tree.text})"
    draft.insert_above(statement, f"{treedef} = {structure}", f"{keys} = {treedef}.unflatten({split})")
    add_parameter(draft, function, name)
    draft.replace(key.node, name)
    draft.append(node, keys)
