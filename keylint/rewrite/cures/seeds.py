"""The cure for a seed that has an index added to it."""

import re

from keylint.facts import MixedSeed
from keylint.rewrite.cures.counts import counter_as_data
from keylint.rewrite.cures.draft import Draft
from keylint.rewrite.cures.keys import FOLD
from keylint.rewrite.cures.sites import Site, UnsureError, require
from keylint.syntax import ir

_SEEDING = re.compile(r"\b(?:key|PRNGKey|Rngs|PRNGSequence)\(")


def fold_index(draft: Draft, seed: MixedSeed) -> str:
    if seed.parts is None or not seed.is_small or (seed.process and not seed.only_noise):
        raise UnsureError
    (base, index), call = seed.parts, Site.at(seed.span)
    # Other things that take a seed do not give a key.
    require(draft.calls(call, "jax.random.key", "jax.random.PRNGKey") and "#" not in call.text)
    require(not _may_seed_another_key(call, base.text))
    fold = seed.constructor.text.rpartition(".")[0] + ".fold_in" if "." in seed.constructor.text else None
    has_no_sign = seed.process or isinstance(Site.at(index).node, ir.Constant)
    data = index.text if has_no_sign else counter_as_data(draft, index.text, call)
    folded = f"{fold or draft.spell(FOLD, call)}({seed.constructor.text}({base.text}), {data})"
    draft.replace(call.node, folded)
    return f"write `{' '.join(folded.split())}`"


def _may_seed_another_key(call: Site, base: str) -> bool:
    """`fold_in(key(seed), i)` equals a subkey of `split(key(seed))`, and the seed may go by any name elsewhere."""
    for at in call.mentions(base):
        handed = call.of(ir.Node(at, at + len(base))).call
        if handed and not re.search(
            r"^(?:print|int|str)\(|\b(?:random|log\w*)\.\w+\(", handed.text.partition("(")[0] + "("
        ):
            return True
    for match in _SEEDING.finditer(call.module.masked):
        site = call.of(ir.Node(*match.span()))
        if isinstance(site.node, ir.Call) and site != call and not _is_apart(site):
            return True
    return False


def _is_apart(seeding: Site) -> bool:
    """Whether the key cannot be the plain key of a seed, or is only folded into."""
    assert isinstance(seeding.node, ir.Call)
    given = [each.value for each in seeding.node.arguments]
    is_offset = any(isinstance(node, ir.Operation) and node.operator == "+" for node in given)
    return is_offset or (seeding.call is not None and ir.last_name(seeding.call.node) == "fold_in")
