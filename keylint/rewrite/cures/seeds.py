"""The cure for a seed that has an index added to it."""

from keylint.facts import MixedSeed
from keylint.rewrite.cures.counts import counter_as_data
from keylint.rewrite.cures.draft import Draft
from keylint.rewrite.cures.splits import FOLD
from keylint.rewrite.sites import Site, UnsureError, require
from keylint.semantic.index import index_of
from keylint.semantic.names import dotted_name
from keylint.syntax import ir

_SEEDING = ("key", "PRNGKey", "Rngs", "PRNGSequence")


def fold_index(draft: Draft, seed: MixedSeed) -> str:
    if seed.parts is None or not seed.is_small or (seed.process and not seed.only_noise):
        raise UnsureError
    (base, index), call = seed.parts, Site.at(seed.span)
    # Other things that take a seed do not give a key.
    require(draft.calls(call, "jax.random.key", "jax.random.PRNGKey") and "#" not in call.text)
    require(not _may_seed_another_key(call, Site.at(base)))
    fold = seed.constructor.text.rpartition(".")[0] + ".fold_in" if "." in seed.constructor.text else None
    has_no_sign = seed.process or isinstance(Site.at(index).node, ir.Constant)
    data = index.text if has_no_sign else counter_as_data(draft, index.text, call)
    folded = f"{fold or draft.spell(FOLD, call)}({seed.constructor.text}({base.text}), {data})"
    draft.replace(call.node, folded)
    return f"write `{' '.join(folded.split())}`"


def _may_seed_another_key(call: Site, base: Site) -> bool:
    """`fold_in(key(seed), i)` equals a subkey of `split(key(seed))`, and the seed may go by any name elsewhere."""
    for handed in (each.call.node for each in base.mentions(base.text) if each.call):
        *owners, name = dotted_name(ir.children(handed)[0]).split(".")
        if name not in ("print", "int", "str") and not "".join(owners[-1:]).startswith(("random", "log")):
            return True
    found = (each for name in _SEEDING for each in index_of(call.module).occurrences(name) if each.role == "call")
    return any(each.call and each.call is not call.node and not _is_apart(call.of(each.call)) for each in found)


def _is_apart(seeding: Site) -> bool:
    """Whether the key cannot be the plain key of a seed, or is only folded into."""
    assert isinstance(seeding.node, ir.Call)
    given = [each.value for each in seeding.node.arguments]
    is_offset = any(isinstance(node, ir.Operation) and node.operator == "+" for node in given)
    is_offset = is_offset or any(ir.last_name(node) == "process_index" for node in given)
    return is_offset or (seeding.call is not None and ir.last_name(seeding.call.node) == "fold_in")
