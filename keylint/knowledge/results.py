"""What library functions that use no key do with the values that were drawn from one."""

_ARITHMETIC = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "true_divide": "/", "matmul": "@"}
_ARRAYS = _ARITHMETIC | {"dot": "@", "floor_divide": "//", "mod": "%", "power": "**", "equal": "==", "not_equal": "!="}
_SHORT = {"add": "+", "sub": "-", "mul": "*"}

OPERATORS = {
    **{f"{module}.{name}": sign for module in ("jax.numpy", "numpy") for name, sign in _ARRAYS.items()},
    **{f"{module}.{name}": sign for module in ("jax.lax", "operator") for name, sign in _SHORT.items()},
    "operator.truediv": "/",
    "operator.matmul": "@",
}
"""The functions that are a binary operator under another name."""

TOLERANCES = frozenset({"allclose", "isclose"})
COMPARISONS = TOLERANCES | {"==", "!=", "<", "<=", ">", ">=", "max", "min", "array_equal", "tree_equal", "corrcoef"}
"""The operators and functions that only say how two values stand to each other, or pick the better."""

SELECTORS = frozenset(
    {"take", "take_along_axis", "roll", "rot90", "dynamic_slice", "dynamic_slice_in_dim", "dynamic_index_in_dim"}
)
"""These pick from their first argument, or reorder it, as the others say."""

LOADERS = frozenset({"equinox.tree_deserialise_leaves", "flax.serialization.from_bytes"})
"""These replace every number of the tree that they are given by one from a checkpoint."""

LEAF_REPLACER = "equinox.tree_at"
RAVEL = "jax.flatten_util.ravel_pytree"
STRUCTURES = frozenset({"jax.tree.structure", "jax.tree_util.tree_structure"})
