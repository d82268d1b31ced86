"""The function that a transform is given, and the number of items in what it maps over."""

import re

from keylint.rewrite.cures.draft import Draft
from keylint.rewrite.cures.sites import Site, UnsureError, argument, is_lambda, is_path, require
from keylint.rewrite.cures.variables import last_binding, parameter
from keylint.syntax import ir

ARANGE = "jax.numpy.arange"
_MAKERS_OF_ARRAYS = re.compile(
    r"jax\.(?:numpy\.(?:arange|array|asarray|concatenate|linspace|ones|stack|zeros)|random\.\w+)"
)


def body_of(transform: Site, given: ir.Node | None, key: Site) -> tuple[Site, ir.Function]:
    """The lambda or local `def` around the key, which only this transform calls, so that its parameters may change."""
    for each in key.outwards():
        if isinstance(each.node, ir.Function):
            is_named = isinstance(given, ir.Name) and given.name == each.node.name and each.scope == transform.scope
            is_private = is_named and each.scope is not None and len(each.mentions(each.node.name)) == 2
            if each.node is given or (is_private and not each.node.decorators):
                require(all(p.kind == "positional" and p.default is None for p in each.node.parameters))
                return each, each.node
    raise UnsureError


def add_parameter(draft: Draft, body: ir.Function, name: str) -> None:
    require(body.parameters)
    last = body.parameters[-1]
    end = last.annotation.end if last.annotation else last.end
    require(
        re.match(r"\s*,?\s*[:)]" if is_lambda(body) else r"\s*,?\s*\)\s*(?::|->)", draft.module.masked[end : body.end])
    )
    draft.insert(end, f", {name}")


def tree_function(draft: Draft, name: str, site: Site) -> str:
    """`jax.tree` came late, so it is used only in a file that uses it already."""
    is_modern = re.search(r"\btree\.(?:map|leaves)\(", draft.module.masked) or "tree_" not in draft.module.masked
    return draft.spell(f"jax.tree.{name}" if is_modern else f"jax.tree_util.tree_{name}", site)


def length(draft: Draft, mapped: Site, axis: int = 0) -> str:
    """How many lanes or steps a mapped argument gives. It may be a pytree, unless the code shows an array."""
    if draft.calls(mapped, ARANGE) and isinstance(mapped.node, ir.Call) and len(mapped.node.arguments) == 1:
        count = argument(mapped.node, 0)
        if count and (isinstance(count, ir.Constant) or is_path(count)):
            return mapped.of(count).text
    require(is_path(mapped.node))
    array = mapped.text if _is_array(draft, mapped) else f"{tree_function(draft, 'leaves', mapped)}({mapped.text})[0]"
    return f"{array}.shape[{axis}]"


def _is_array(draft: Draft, site: Site) -> bool:
    origin = last_binding(site, site.text)
    if origin and isinstance(origin.node, ir.Assign) and isinstance(origin.node.targets[0], ir.Name):
        value = origin.node.value
        if isinstance(value, ir.Call) and _MAKERS_OF_ARRAYS.fullmatch(draft.meaning(origin.of(value.callee))):
            return True
    declared = parameter(site, site.text)
    if declared and declared.annotation and not origin:
        if re.fullmatch(r"(?:\w+\.)*(?:Array|ndarray)|\w+\[Array,.*", draft.module.code(declared.annotation)):
            return True
    since = origin.node.end if origin else None
    return any(site.mentions(f"{site.text}.{name}", since, site.node.start) for name in ("shape", "ndim", "dtype"))
