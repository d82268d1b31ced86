"""The words for a key that stays as it is for some other reason than that nobody replaces it."""

from keylint.facts import Cause, StuckKey

CAUSE_NOTES = {
    "bound late": "reads the variable when it is called, and so gets its last value",
    "same data": "the same value is folded in each time",
    "not counted": "the count that is folded in comes back unchanged",
    "named twice": "folds in the same data as an earlier call",
    "kept twice": "another object, or a copy of this one, keeps the same key",
    "returned": "the used key comes back unchanged",
    "copied": "makes copies of one key",
    "repeated": "repeats each key",
}


def mend_cause(cause: Cause, key: str) -> str:
    return {
        "bound late": f"bind the key when the function is defined, as a default: `{key}={key}`",
        "same data": f"have the loop change `{cause.span.quote}`, or also fold in a count of its iterations",
        "not counted": f"add one to `{(cause.count or cause.span).quote}` in what {cause.span.line()} returns",
        "named twice": f"give `{cause.span.quote}` other data than the earlier call has",
        "kept twice": "split the key first, and give each object a subkey of its own",
        "returned": "return the key's successor, and not the key that was passed in",
    }[cause.kind]


def stuck_wording(stuck: StuckKey, split_first: str) -> tuple[str, str, str]:
    """The message, the help, and the note on the place where the attribute is written."""
    key, repeats = stuck.use.key, f"so every call of `{stuck.method}` repeats"
    return {
        "not here": (
            f"`{stuck.method}` uses `{key}` and does not replace it, so its calls repeat until another method does",
            split_first,
            "replaced only here",
        ),
        "counter": (
            f"`{stuck.written.quote}` is folded into `{key}` but never changes, {repeats}",
            f"add one to `{stuck.written.quote}` in each call, or fold in a step that is passed in",
            "set only here",
        ),
        "bound": (
            f"the constructor binds one key into what `{key}` calls, {repeats}",
            "leave the key unbound, and pass a new subkey in each call",
            "bound once, here",
        ),
        "class": (
            f"`{key}` is set on the class and advanced on the instance, so every instance replays one stream",
            "store the successor on the class, or give each instance a subkey of its own",
            "set on the class here",
        ),
    }[stuck.cause]
