"""The phrases and related places that the rules about reuse have in common."""

from keylint.facts import KeyUse, Repeat, Reuse
from keylint.facts.seeds import MixedSeed
from keylint.rule import Note
from keylint_rules.stuck_wording import CAUSE_NOTES, mend_cause

_PARTICIPLES = {"draw": "drawn from", "split": "split", "call": "passed on"}


def participle(use: KeyUse) -> str:
    """What happens to the key, to follow "is"."""
    if use.action == "call" or not use.certain:
        return f"passed to `{use.callee}`" if use.callee else "passed on"
    return _PARTICIPLES[use.action] + (f" by `{use.callee}`" if use.inner and use.callee else "")


def inner_note(use: KeyUse) -> list[Note]:
    return [(use.inner, f"{_PARTICIPLES[use.action]} here")] if use.inner else []


def made_at(mixed: MixedSeed) -> list[Note]:
    made: list[Note] = [(mixed.inner, "the key is made here")] if mixed.inner else []
    sum_ = mixed.arithmetic
    return made + ([(sum_, "the arithmetic")] if sum_ and not mixed.span.start <= sum_.start < mixed.span.end else [])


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


def advice(reuse: Reuse) -> str:
    """How to give each use its own key. Nothing has tried it out, so it promises only what holds in any code."""
    return _parting(reuse) + ("; if the keys are meant to be equal, say so with `# noqa`" if reuse.is_tied else "")


def _parting(reuse: Reuse) -> str:
    use, first, repeater = reuse.use, reuse.other or reuse.use, reuse.repeater
    key = use.key
    if reuse.repeat is Repeat.LANES:
        return _for_lanes(use)
    if reuse.cause:
        return mend_cause(reuse.cause, key)
    if use.from_rngs:
        return "take a new key from the stream for each use, or pass the `nnx.Rngs` itself"
    if holder := next((each for each in (first, use) if each.held or _lies_in_argument(each)), None):
        if holder.inner and holder.inner.text.startswith("self."):
            split = f"`{holder.inner.quote}, subkey = jax.random.split({holder.inner.quote})`"
            return f"keep a successor on {holder.inner.line(use.span)}, as in {split}, and use the subkey"
        who = f"have `{holder.callee}` split" if holder.callee and holder.inner else "split"
        return f"{who} {subject(holder)}, use one half, and put the other back in its place"
    if use.batch:
        return f"split a new array of keys for each use, in place of `{key}`"
    if reuse.other and not repeater and first.callee in ("scan", "fori_loop", "while_loop"):
        return f"go on with the key from the final carry of `{first.callee}`, or give the loop a subkey"
    if reuse.repeat is Repeat.LAX_LOOP:
        if reuse.carried:
            return f"split `{key}` in the body, use one half, and return the other in the carry"
        return f"carry a key and split it in the body, or fold the step's index into `{key}`"
    if repeater and repeater.name == "tree.map":
        return f"split `{key}` into one key a leaf, and map over those too"
    if first.key == key and key.removeprefix("self.").isidentifier() and first.action == "split" and not first.inner:
        line = first.span.line(use.span)
        if first.drops_successor:
            return f"write `{key}` in place of `_` on {line}"
        return f"keep a successor from the split on {line}, as in `{key}, subkey = jax.random.split({key})`"
    if repeater:
        return f"use `jax.random.fold_in({key}, i)`, where `i` counts the iterations; or split off a new key in each"
    halves = f"`key1, key2 = jax.random.split({first.key})`"
    return f"write {halves} before the first use, on {first.span.line(use.span)}, and give each use its own subkey"


def _lies_in_argument(use: KeyUse) -> bool:
    """Whether a callee takes the key out of a state that it is handed."""
    return use.key.startswith((use.span.text + ".", use.span.text + "["))


def _for_lanes(use: KeyUse) -> str:
    if use.from_rngs:
        return (
            "give each lane a stream of its own: call the mapped function under `nnx.split_rngs(splits=n)`, "
            "and pass the module as an argument with the axes `nnx.StateAxes({nnx.RngState: 0, ...: None})`"
        )
    fold = f"name the axis and fold `jax.lax.axis_index(name)` into {subject(use)}"
    return fold if use.held else f"map over `jax.random.split({use.key}, n)`, or {fold}"


def hand_on_advice(use: KeyUse, verb: str) -> str:
    if use.held:
        return f"`{use.key}` still holds the used key: put a new subkey in it before it is {verb}"
    return f"split `{use.key}` first, use one half, and let the other be {verb} in its place"


def subject(use: KeyUse) -> str:
    """The key, as a message names it."""
    return f"the key in `{use.key}`" if use.held else f"`{use.key}`"


def equality(use: KeyUse, other: KeyUse) -> str:
    """Of a key from which a callee derives another, only that other one need be equal to anything."""
    own, theirs = "a subkey of " * use.derived + subject(use), "a subkey of the key" if other.derived else "the key"
    return f"{own} equals {theirs} used on {other.span.line(use.span)}"


def same(use: KeyUse) -> str:
    return f"the same key in `{use.key}`" if use.held else f"the same `{use.key}`"


def seed_advice(mixed: MixedSeed, index: str) -> str:
    """A fold straight into the seed's key would equal a subkey of any split of that key."""
    base = f"`jax.random.key({mixed.parts[0].quote})`" if mixed.parts else "the key of one base seed"
    return f"split a key for this purpose off {base}, and fold {index} into that"
