"""Names for new subkeys: from what each one draws, in the style of the keys around it."""

import builtins
import re
from collections.abc import Sequence
from itertools import takewhile

from keylint.knowledge.conventions import is_key_name, words
from keylint.rewrite.cures.draft import Draft
from keylint.rewrite.sites import Site
from keylint.semantic.index import index_of
from keylint.syntax import ir

LONGEST_STEM = 16
_PART = re.compile(r"(?:[A-Z]+(?![a-z])|[A-Z]?[a-z]+)\d*")
_NOUNS = ("key", "rng", "prng")
_FILLER = re.compile(
    r"(sub|p)?(key|rng)s?\d*|seed|random|fn|func|function|jit(ted)?|partial|split|maybe|new|next|get|make|create"
    r"|build|setup|compute|generate|prepare|choose|apply|run"
)
_VAGUE = frozenset(
    {"state", "states", "params", "variables", "obs", "out", "output", "result", "ret", "stats", "carry"}
)
_PREPOSITIONS = frozenset({"with", "from", "for", "of", "to", "and"})


def subkey(draft: Draft, key: Site, *stems: str) -> str:
    """A name after the first stem that gives a free one. The default is what the key is used for."""
    return draft.variable(key, *(_styled(key, stem) for stem in stems or _purposes(key)), "subkey")


def subkeys(draft: Draft, keys: Sequence[Site], is_kept: bool = False) -> list[str]:
    """A name for each use, from a word that fits only it, or else a number. A key that `is_kept` counts as 1."""
    key, stems = keys[0], [_purposes(each) for each in keys]
    own = ([_styled(key, s) for s in each if sum(s in other for other in stems) == 1] for each in stems)
    names = [next((name for name in each if draft.is_free(name, key)), "") for each in own]
    written = ir.last_name(key.node) or "key"
    common = [s for s in stems[0] if all(s in other for other in stems) and s not in written and len(keys) > 1]
    if names.count("") < (1 if common else 2) and not (is_kept and written[-1].isdigit()):
        return [draft.variable(key, name or "subkey") for name in names]
    base = (_styled(key, common[0]) if common and not is_kept else written).rstrip("0123456789")
    return [draft.variable(key, *(f"{base}{number}" for number in range(1 + is_kept, 20))) for _ in keys]


def _purposes(key: Site) -> list[str]:
    """What the code calls the work that the key is for, best first: its label, what gets the result, the callee."""
    labels = [each.label for each in (key, *key.below(key.statement))]
    given = labels[0] if key.call is None or is_key_name(labels[0]) else ""
    result = next(filter(None, labels[1:]), "")
    # A name that is so like that of the result would be mistaken for it.
    result = "" if is_key_name(result) and not result.endswith("s") else result
    call = key.call.call if key.call and ir.last_name(key.call.node) == "split" else key.nearest_call
    callee = call.callee if call else key
    name = ir.last_name(callee.node).removeprefix("while_").removeprefix("fori_") if call else ""
    if hasattr(builtins, callee.text) or callee.meaning.startswith(("jax.random.", "jax.numpy.", "numpy.")):
        found = [_stem(given), _stem(result)]
    else:
        receiver = ir.last_name(callee.node.value) if isinstance(callee.node, ir.Attribute) else ""
        stem, others = _stem(result, _VAGUE), [_stem(name), _stem(receiver, frozenset({"self", "lax"}))]
        found = [_stem(given), *([stem, *others] if len(stem) > 2 else [others[0], stem, others[1]]), _stem(result)]
    return [*filter(None, found)]


def _stem(name: str, without: frozenset[str] = frozenset()) -> str:
    """What a name is about: `mask` for `make_mask_from_ratios`."""
    parts = takewhile(lambda part: part not in _PREPOSITIONS, map(str.lower, _PART.findall(name)))
    kept = [part for part in parts if part not in without and not _FILLER.fullmatch(part)]
    while len("_".join(kept)) > LONGEST_STEM:
        kept.pop(0)
    return "_".join(kept) if name.isascii() else ""


def _styled(key: Site, stem: str) -> str:
    """`noise_key`, `k_noise` or `noise_rng`: like the key's own name, or else like most of those around it."""
    own = words(ir.last_name(key.node) or key.text)
    if len(own) > 1 and own[0] in ("k", *_NOUNS) and own[-1] not in _NOUNS:
        return f"{own[0]}_{stem}"
    around = index_of(key.module).mentions(ir.Node(key.extent.start, key.extent.stop)).words
    names = [words(name) for name in around if is_key_name(name)]
    said = own if {"key", "rng"}.intersection(own) else [word for name in names for word in name]
    noun = "rng" if said.count("rng") > said.count("key") else "key"
    leading, trailing = (sum(name[end] == noun and name[~end] not in _NOUNS for name in names) for end in (0, -1))
    return f"{noun}_{stem}" if leading > trailing and not (len(own) > 1 and own[-1] == noun) else f"{stem}_{noun}"
