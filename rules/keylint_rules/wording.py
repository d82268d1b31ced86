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
        when = "in the next pass" if reuse.carried else "in the previous pass" if reuse.repeater else "first"
        related.append(
            (other.span, f"first {participle(other)} here" if when == "first" else f"{participle(other)} here {when}")
        )
    for use in reuse.uses:
        related += inner_note(use)
    if reuse.carried:
        related.append((reuse.carried, "carried on to the next pass here"))
    if reuse.cause:
        related.append((reuse.cause.span, CAUSE_NOTES[reuse.cause.kind]))
    if reuse.repeater:
        unit = "lane" if reuse.repeat is Repeat.LANES else "pass"
        related.append((reuse.repeater.span, f"the key is the same in every {unit}"))
    return related


def severity(reuse: Reuse) -> Severity:
    return "error" if reuse.certain and reuse.repeat is not Repeat.LANES else "warning"


def cure(reuse: Reuse) -> str:
    """How to give each use its own key."""
    key = reuse.use.key
    if reuse.cause:
        return mend_cause(reuse.cause, key)
    if reuse.spare:
        return f"`{reuse.spare}` is split off and never used: it is probably the key that was meant"
    if reuse.use.batch:
        return f"split a new array of keys for each use, in place of `{key}`"
    if reuse.other and not reuse.repeater and reuse.other.callee in ("scan", "fori_loop", "while_loop"):
        return f"go on with the key from the final carry of `{reuse.other.callee}`, or give the loop a subkey"
    if reuse.repeat is Repeat.LANES:
        return f"map over `jax.random.split({key}, n)`, or fold `jax.lax.axis_index(...)` into `{key}`"
    if reuse.repeat is Repeat.LAX_LOOP:
        return f"split `{key}` in the body and carry the unused half, or fold the step's index into it"
    if reuse.repeater and reuse.repeater.name == "tree.map":
        return f"split `{key}` into one key a leaf, and map over those too"
    if reuse.repeater:
        return f"{split_line(key)} in each pass, or use `jax.random.fold_in({key}, index)`"
    return f"{split_line(key)} first, and use each half once"


def split_line(key: str) -> str:
    return (
        f"write `{key}, subkey = jax.random.split({key})`"
        if key.removeprefix("self.").isidentifier()
        else f"split `{key}`"
    )
