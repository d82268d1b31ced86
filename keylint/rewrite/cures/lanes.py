"""Cures for one key that all the lanes of a map, or all the leaves of a tree, draw from."""

from contextlib import suppress

from keylint.rewrite.cures.bodies import add_parameter, body_of, item_parameter, length, tree_function
from keylint.rewrite.cures.draft import Draft
from keylint.rewrite.cures.keys import Key, can_replace, own_parent, split_off
from keylint.rewrite.cures.splits import FOLD, SPLIT
from keylint.rewrite.cures.variables import is_read_again, require_same_value
from keylint.rewrite.sites import Site, UnsureError, argument, is_path, names_in, require
from keylint.syntax import ir

VMAP = "jax.vmap"


def application(draft: Draft, vmap: Site, name: str) -> tuple[Site, ir.Call]:
    """The one call of the mapped function."""
    require(draft.calls(vmap, name) and vmap.parent)
    assert vmap.parent is not None
    out_axes = draft.argument(vmap, "out_axes")
    require(out_axes is None or ("None" not in vmap.of(out_axes).text and not names_in(out_axes)))
    callee, statement = vmap, vmap.parent.node
    if isinstance(statement, ir.Assign) and isinstance(statement.targets[0], ir.Name) and vmap.scope:
        reads = vmap.variable(statement.targets[0].name).reads
        require(len(reads) == 1)
        callee = vmap.of(reads[0])
    call = callee.called
    if call is None or not isinstance(call.node, ir.Call):
        raise UnsureError
    require(not any(each.keyword in ("*", "**") for each in call.node.arguments))
    return call, call.node


def axes_of(draft: Draft, vmap: Site, call: ir.Call) -> list[ir.Node] | None:
    """`in_axes`, with an item for each positional argument. None where it is left out."""
    axes = draft.argument(vmap, "in_axes")
    if axes is None:
        return None
    if not isinstance(axes, ir.Display) or len(axes.items) != sum(not each.keyword for each in call.arguments):
        raise UnsureError
    return axes.items


def count_of_lanes(draft: Draft, vmap: Site, node: ir.Call, axes: list[ir.Node] | None) -> str:
    counts = []
    for position, axis in enumerate(axes or [ir.Constant(0, 0, 0)] * len(node.arguments)):
        if isinstance(axis, ir.Constant) and type(axis.value) is int:
            with suppress(UnsureError):
                taken_as = None if node.arguments[position].keyword else item_parameter(draft, vmap, position)
                counts.append(length(draft, vmap.of(node.arguments[position].value), axis.value, taken_as))
    # A pytree may be empty, so it stands for the count only where no other argument is mapped.
    mapped = len(node.arguments) if axes is None else sum(getattr(axis, "value", 0) is not None for axis in axes)
    counts = [count for count in counts if "leaves(" not in count or mapped == 1] or counts[:1]
    require(counts)
    return min(counts, key=len)


def _lane_keys(draft: Draft, key: Key, call: Site, count: str) -> tuple[str, str]:
    """Put the split above the call. Gives the name of the keys, and the words for it."""
    statement = call.statement
    require(call.is_always_run_by(statement))
    require_same_value(key.site, statement)
    parent, prepared = key.text, ""
    if is_read_again(key.site, statement, [key.site]) and can_replace(draft, key, statement):
        parent, words = split_off(draft, key, statement)
        prepared = f"{words}, then "
    name = draft.variable(call, *dict.fromkeys([ir.last_name(key.site.node) + "s", "lane_keys"]))
    keys = f"{draft.spell(SPLIT, statement)}({parent}, {count})"
    line = f"{name} = None if {parent} is None else {keys}" if key.may_be_none(statement) else f"{name} = {keys}"
    draft.insert_above(statement, line)
    return name, f"{prepared}write `{line}` above {statement.line}, and map over `{name}`"


def map_over_argument(draft: Draft, key: Key, vmap: Site) -> str:
    """The key is an argument whose axis is None."""
    call, node = application(draft, vmap, VMAP)
    axes = axes_of(draft, vmap, node) or []
    axis = next((axis for axis, given in zip(axes, node.arguments, strict=False) if given.value is key.site.node), None)
    if axis is None or not ir.is_none(axis):
        raise UnsureError
    name, words = _lane_keys(draft, key, call, count_of_lanes(draft, vmap, node, axes))
    draft.replace(axis, "0")
    draft.replace(key.site.node, name)
    return words


def map_over_captured(draft: Draft, key: Key, vmap: Site) -> str:
    """The mapped function takes the key from the code around it."""
    call, node = application(draft, vmap, VMAP)
    body, function = body_of(vmap, draft.argument(vmap, "function"), key.site)
    require(len(function.parameters) == len(node.arguments) and not any(each.keyword for each in node.arguments))
    axes = axes_of(draft, vmap, node)
    count = count_of_lanes(draft, vmap, node, axes)
    if body.statement == call.statement:
        keys, words = _lane_keys(draft, key, call, count)
    else:
        parent, prepared = own_parent(draft, key, body.statement)
        keys = f"{draft.spell(SPLIT, call)}({parent}, {count})"
        words = f"{prepared}map over `{keys}` too"
    name = draft.subkey(key.site, *key.purposes())
    add_parameter(draft, function, name)
    draft.replace(key.site.node, name)
    draft.append(node, keys)
    if given := draft.argument(vmap, "in_axes"):
        draft.append(given, "0")
    return words


def fold_lane(draft: Draft, key: Key, transform: Site, is_dropout: bool) -> str:
    """Devices that draw alike may be keeping replicas equal, so only their dropout, or a sharded result, is changed."""
    holder = next((each for each in transform.outwards() if isinstance(each.node, ir.Function)), None)
    call = transform if isinstance(transform.node, ir.Call) else transform.parent
    if call is None or not isinstance(call.node, ir.Call):
        raise UnsureError
    if "shard_map" in transform.text:
        axis = argument(call.node, None, "out_specs")
        require(
            isinstance(axis, ir.Call) and ir.last_name(axis) in ("P", "PartitionSpec") and len(ir.children(axis)) == 2
        )
        axis = axis and argument(axis, 0)
    else:
        require(is_dropout and not argument(call.node, None, "out_axes"))
        axis = argument(call.node, None, "axis_name")
    if not isinstance(axis, ir.Constant) or not isinstance(axis.value, str):
        raise UnsureError
    # `axis_index` raises outside the transform, so the function must never run without it.
    is_decorated = holder and holder.holds(key.site) and call.node in getattr(holder.node, "decorators", ())
    require(is_decorated or _needs_axis(draft, key.site.scope, axis.value))
    require(not key.may_be_none(key.site.statement))
    index = f"{draft.spell('jax.lax.axis_index', key.site)}({call.of(axis).text})"
    folded = f"{draft.spell(FOLD, key.site)}({key.text}, {index})"
    draft.replace(key.site.node, folded)
    return f"fold the lane in, with `{folded}` on {key.site.line}"


def _needs_axis(draft: Draft, function: Site | None, axis: str) -> bool:
    """Whether the function, or one around it, always calls a collective over the axis."""
    if function is None or not isinstance(function.node, ir.Function):
        return False
    for node in ir.walk(function.node.body, into_functions=False):
        if isinstance(node, ir.Call) and ir.last_name(node) in ("pmean", "psum", "all_gather"):
            name, call = argument(node, 1, "axis_name"), function.of(node)
            is_always = call.statement.parent == function and call.is_always_run_by(call.statement)
            if isinstance(name, ir.Constant) and name.value == axis and is_always:
                return True
    return _needs_axis(draft, function.scope, axis)


def map_over_leaves(draft: Draft, key: Key, tree_map: Site) -> str:
    node = tree_map.node
    require(draft.calls(tree_map, "jax.tree.map", "jax.tree_map", "jax.tree_util.tree_map"))
    assert isinstance(node, ir.Call)
    require(not any(each.keyword for each in node.arguments))
    body, function = body_of(tree_map, argument(node, 0), key.site)
    tree, statement = tree_map.of(node.arguments[1].value), tree_map.statement
    require(is_path(tree.node) and len(function.parameters) == len(node.arguments) - 1)
    require(tree_map.is_always_run_by(statement))
    require_same_value(tree, statement)
    parent, prepared = own_parent(draft, key, body.statement, "tree")
    noun = "rng" if "rng" in key.text else "key"
    treedef, keys = draft.variable(tree_map, "treedef"), draft.variable(tree_map, f"leaf_{noun}s")
    name = draft.variable(key.site, f"leaf_{noun}")
    split = f"{draft.spell(SPLIT, statement)}({parent}, {treedef}.num_leaves)"
    structure = f"{tree_function(draft, 'structure', statement)}({tree.text})"
    draft.insert_above(statement, f"{treedef} = {structure}", f"{keys} = {treedef}.unflatten({split})")
    add_parameter(draft, function, name)
    draft.replace(key.site.node, name)
    draft.append(node, keys)
    return f"{prepared}split `{parent}` into a tree of keys like `{tree.text}`, and map over that too"
