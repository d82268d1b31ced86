"""The mechanical cures for misuse. They change the random numbers, so they are unsafe fixes."""

import re

from keylint.facts import MixedSeed, Reuse, Span
from keylint.knowledge.lookup import canonical
from keylint.rewrite.imports import Imports, Spelling
from keylint.rewrite.proposal import Change, Proposal


def keep_successor(reuse: Reuse) -> Proposal | None:
    if reuse.dropped is None:
        return None
    span, key = reuse.dropped.span, reuse.dropped.key
    # `*_` collects a list, which is no key.
    if span.module.masked[: span.start].rstrip().endswith("*"):
        return None
    return Proposal("unsafe", f"keep the successor as `{key}`", (Change(span.start, span.end, key),))


def fold_index(seed: MixedSeed) -> Proposal | None:
    if seed.parts is None or "#" in seed.seed.text:
        return None
    (base, index), call, module = seed.parts, seed.span, seed.span.module
    fold = _spell_fold_in(seed.constructor)
    if fold is None or _seeds_another_key(base, call):
        return None
    changes = (
        *fold.imports,
        Change(call.start, seed.seed.end, f"{fold.text}({module.text[call.start : seed.seed.start]}{base.text}"),
        Change(call.end - 1, call.end, f"), {index.text})"),
    )
    return Proposal("unsafe", f"fold `{index.quote}` into the key", changes)


def _spell_fold_in(constructor: Span) -> Spelling | None:
    """None unless the constructor is JAX's own: other things that take a seed do not give a key."""
    head, dot, rest = constructor.text.partition(".")
    imports = Imports(constructor.module)
    imported = imports.scopes.meaning(head, constructor.start).target
    if imported is None or canonical(imported + dot + rest) not in ("jax.random.key", "jax.random.PRNGKey"):
        return None
    if dot:
        return Spelling(constructor.text.rpartition(".")[0] + ".fold_in")
    return imports.spell("jax.random.fold_in", head, constructor.start)


def _seeds_another_key(base: Span, call: Span) -> bool:
    """`fold_in(key(seed), i)` equals a subkey of `split(key(seed))`, so such a key would collide with the cure."""
    seeding = re.compile(rf"(?:[kK]ey|Rngs|Sequence)\([^()]*(?<![\w.]){re.escape(base.text)}(?!\w)")
    return any(not call.start <= match.start() < call.end for match in seeding.finditer(call.module.masked))
