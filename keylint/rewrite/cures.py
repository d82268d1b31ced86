"""The mechanical cures for misuse. They change the random numbers, so they are unsafe fixes."""

import re

from keylint.flow.facts import MixedSeed, Reuse
from keylint.rewrite.imports import Imports
from keylint.rewrite.proposal import Change, Proposal


def keep_successor(reuse: Reuse) -> Proposal | None:
    if reuse.dropped is None:
        return None
    spot, key = reuse.dropped.spot, reuse.dropped.key
    return Proposal("unsafe", f"keep the successor as `{key}`", (Change(spot.start, spot.end, key),))


def fold_index(seed: MixedSeed) -> Proposal | None:
    if seed.parts is None or "#" in seed.seed.text:
        return None
    (base, index), call, module = seed.parts, seed.spot, seed.spot.module
    # `fold_in(key(seed), i)` equals a subkey of `split(key(seed))`, so another key from this seed rules the cure out.
    if len(re.findall(rf"[kK]ey\([^()]*(?<![\w.]){re.escape(base.text)}(?!\w)", module.masked)) > 1:
        return None
    owner, dot, _ = seed.constructor.text.rpartition(".")
    fold = f"{owner}.fold_in" if dot else Imports(module).existing("jax.random.fold_in", call.start, frozenset())
    if fold is None:
        return None
    changes = (
        Change(call.start, seed.seed.end, f"{fold}({module.text[call.start : seed.seed.start]}{base.text}"),
        Change(call.end - 1, call.end, f"), {index.text})"),
    )
    return Proposal("unsafe", f"fold `{index.quote}` into the key", changes)
