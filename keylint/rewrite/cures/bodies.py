"""The function that a transform is given, and the number of items in what it maps over."""

from keylint.rewrite.cures.draft import Draft
from keylint.rewrite.cures.variables import last_binding, parameter
from keylint.rewrite.sites import Site, UnsureError, argument, is_path, require
from keylint.semantic.index import index_of
from keylint.syntax import ir

_OF_ARRAYS = ("shape", "ndim", "dtype", "astype", "reshape", "at")
_MAKE_ARRAYS = ("array", "asarray", "ones", "zeros", "full", "eye", "arange", "linspace", "stack", "concatenate")
"""Other functions of NumPy, such as `meshgrid`, may give several."""
_ARITHMETIC = ("+", "-", "*", "/", "@", "**", "neg")


def body_of(transform: Site, given: ir.Node | None, key: Site) -> tuple[Site, ir.Function]:
    """The lambda or local `def` around the key, which only this transform calls, so that its parameters may change."""
    for each in key.outwards():
        if isinstance(each.node, ir.Function):
            is_named = isinstance(given, ir.Name) and given.name == each.node.name and each.scope == transform.scope
            is_private = is_named and each.scope is not None and len(each.variable(each.node.name).reads) == 1
            if each.node is given or (is_private and not each.node.decorators):
                require(all(p.kind == "positional" and p.default is None for p in each.node.parameters))
                return each, each.node
    raise UnsureError


def add_parameter(draft: Draft, body: ir.Function, name: str) -> None:
    require(body.parameters)
    last = body.parameters[-1]
    end = last.annotation.end if last.annotation else last.end
    require(draft.module.masked.count("(", body.start, end) - draft.module.masked.count(")", body.start, end) < 2)
    draft.insert(end, f", {name}")


def tree_function(draft: Draft, name: str, site: Site) -> str:
    """`jax.tree` came late, so it is used only in a file that uses it already."""
    paths = index_of(draft.module).mentions(ir.Node(0, len(draft.module.text))).paths
    is_modern = any(path.endswith(("tree.map", "tree.leaves")) for path in paths) or "tree_" not in " ".join(paths)
    return draft.spell(f"jax.tree.{name}" if is_modern else f"jax.tree_util.tree_{name}", site)


def arange_count(steps: Site) -> ir.Node | None:
    """The `n` of `arange(n)`, unless it is written with a float, which neither `split` nor `fold_in` takes."""
    if steps.function != "jax.numpy.arange" or len(ir.children(steps.node)) != 2:
        return None
    is_float = any(
        type(getattr(node, "value", None)) is float or getattr(node, "operator", "") == "/"
        for node in ir.walk([steps.node])
    )
    return None if is_float else argument(steps.node, 0)


def length(draft: Draft, mapped: Site, axis: int = 0, taken_as: Site | None = None) -> str:
    """How many lanes or steps an argument gives. It may be a pytree, unless it or its parameter acts as an array."""
    if (count := arange_count(mapped)) and (isinstance(count, ir.Constant) or is_path(count)):
        return mapped.of(count).text
    require(is_path(mapped.node))
    if not any(_is_array(each) for each in (mapped, taken_as) if each):
        return f"{tree_function(draft, 'leaves', mapped)}({mapped.text})[0].shape[{axis}]"
    return f"{mapped.text}.shape[{axis}]" if axis or mapped.variable("len").writes else f"len({mapped.text})"


def item_parameter(transform: Site, position: int) -> Site | None:
    """The parameter at this position of the function that the transform is given, if that is in this file."""
    given = transform.given("function")
    writes = transform.variable(given.name).writes if isinstance(given, ir.Name) else [given] if given else []
    function = transform.of(writes[0]).node if len(writes) == 1 else None
    taken = function.parameters[position:] if isinstance(function, ir.Function) and not function.decorators else []
    return transform.of(taken[0]) if taken and taken[0].kind == "positional" else None


def _is_array(site: Site) -> bool:
    path = site.node.name if isinstance(site.node, ir.Parameter) else site.text
    origin, declared = last_binding(site, path), parameter(site, path)
    match origin and origin.node, declared and declared.annotation:
        case ir.Assign(targets=[ir.Name()], value=ir.Call(callee=callee)), _:
            module, _, name = site.of(callee).meaning.rpartition(".")
            if module in ("jax.random", "jax.nn") or (module.endswith("numpy") and name in _MAKE_ARRAYS):
                return True
        case ir.Assign(targets=[ir.Name()], value=ir.Operation(operator=operator)), _ if operator in _ARITHMETIC:
            return True
        case None, ir.Subscript(index=ir.Display(items=[kind, ir.Constant()])) | (ir.Name() | ir.Attribute() as kind):
            if ir.last_name(kind) in ("Array", "ndarray"):
                return True
    return any(_is_used_as_array(each) and last_binding(each, path) == origin for each in site.mentions(path))


def _is_used_as_array(mention: Site) -> bool:
    match mention.parent and mention.parent.node:
        case ir.Attribute(name=name):
            return name in _OF_ARRAYS
        case ir.Operation(operator=operator):
            return operator in _ARITHMETIC
    return False
