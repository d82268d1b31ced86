"""The phrases and related places that the rules about reuse have in common."""

from collections.abc import Iterator

from keylint.facts import Facts, KeyUse, MixedSeed, Repeat, Reuse
from keylint.findings import Severity
from keylint.rule import Note
from keylint_rules.stuck_wording import CAUSE_NOTES, mend_cause

_PARTICIPLES = {"draw": "drawn from", "split": "split", "call": "passed on"}


def reuses(facts: Facts, *repeats: Repeat) -> Iterator[Reuse]:
    """The reuses that are evident enough to report by default."""
    return (reuse for reuse in facts.of(Reuse) if reuse.is_plain and (not repeats or reuse.repeat in repeats))


def participle(use: KeyUse) -> str:
    """What happens to the key, to follow "is"."""
    if use.action == "call" or not use.certain:
        return f"passed to `{use.callee}`" if use.callee else "passed on"
    return _PARTICIPLES[use.action] + (f" by `{use.callee}`" if use.inner and use.callee else "")


def inner_note(use: KeyUse) -> list[Note]:
    return [(use.inner, f"{_PARTICIPLES[use.action]} here")] if use.inner else []


def made_at(mixed: MixedSeed) -> list[Note]:
    return [(mixed.inner, "the key is made here")] if mixed.inner else []


def notes(reuse: Reuse) -> list[Note]:
    related: list[Note] = []
    if other := reuse.other:
        when = "in the next iteration" if reuse.carried else "in the previous iteration" if reuse.repeater else "first"
        related.append(
            (other.span, f"first {participle(other)} here" if when == "first" else f"{participle(other)} here {when}")
        )
    for use in reuse.uses:
        related += inner_note(use)
    if reuse.carried:
        related.append((reuse.carried, "carried on to the next iteration here"))
    if reuse.cause:
        related.append((reuse.cause.span, CAUSE_NOTES[reuse.cause.kind]))
    if reuse.repeater:
        unit = "lane" if reuse.repeat is Repeat.LANES else "leaf" if reuse.repeater.name == "tree.map" else "iteration"
        note = "repeated by this" if reuse.other else f"the key is the same in every {unit}"
        related.append((reuse.repeater.span, note))
    return related


def severity(reuse: Reuse) -> Severity:
    return "error" if reuse.certain and reuse.repeat is not Repeat.LANES else "warning"


def advice(reuse: Reuse) -> str:
    """How to give each use its own key, for where there is no cure."""
    use, repeater = reuse.use, reuse.repeater
    key = use.key
    if reuse.cause:
        return mend_cause(reuse.cause, key)
    if use.held:
        return f"`{key}` holds a key that does not change: put a new subkey in it before each use"
    if use.batch:
        return f"split a new array of keys for each use, in place of `{key}`"
    if reuse.other and not repeater and reuse.other.callee in ("scan", "fori_loop", "while_loop"):
        return f"go on with the key from the final carry of `{reuse.other.callee}`, or give the loop a subkey"
    if reuse.repeat is Repeat.LANES:
        return (
            f"map over `jax.random.split({key}, n)`, or name the axis and fold `jax.lax.axis_index(name)` into `{key}`"
        )
    if reuse.repeat is Repeat.LAX_LOOP:
        return f"carry the key, split it in the body and return the unused half, or fold the step's index into `{key}`"
    if repeater and repeater.name == "tree.map":
        return f"split `{key}` into one key a leaf, and map over those too"
    if repeater:
        return (
            f"derive a new key for each iteration: split the one that `{key}` comes from, or fold the counter into it"
        )
    return f"split `{(reuse.other or use).key}` before its first use, and give each use one of the subkeys"


def hand_on_advice(use: KeyUse, verb: str) -> str:
    if use.held:
        return f"`{use.key}` still holds the used key: put a new subkey in it before it is {verb}"
    return f"split `{use.key}` first, use one half, and let the other be {verb} in its place"


def subject(use: KeyUse) -> str:
    """The key, as a message names it."""
    return f"the key in `{use.key}`" if use.held else f"`{use.key}`"


def same(use: KeyUse) -> str:
    return f"the same key in `{use.key}`" if use.held else f"the same `{use.key}`"


def seed_advice(mixed: MixedSeed, index: str) -> str:
    """A fold straight into the seed's key would equal a subkey of any split of that key."""
    base = mixed.parts[0].quote if mixed.parts else "seed"
    return f"split a key for this purpose off `jax.random.key({base})`, and fold {index} into that"
