"""KEY305: a stream begins again in each epoch, call or resumed run."""

from collections.abc import Iterator

from keylint.facts import Facts
from keylint.facts.seeds import Restart
from keylint.rule import Report, Rule
from keylint_rules.wording import inner_note, participle

_RESUMED = {
    "splits": (
        "this chain of splits",
        "fold the step into the key in place of the split, or save the key and restore it with the step",
    ),
    "count": ("the count that picks this key", "derive the key from the restored step, not from a count of this run"),
    "streams": ("these streams", "save and restore the streams too, as `nnx.state(model)` does without a filter"),
}


def check(facts: Facts) -> Iterator[Report]:
    for restart in facts.of(Restart):
        use, loop, source = restart.use, restart.repeater, restart.source
        related = [(use.span, f"{participle(use)} here"), *inner_note(use)]
        if restart.cause == "resume":
            stream, advice = _RESUMED[restart.stream]
            message = f"a resumed run starts {stream} again, and repeats the numbers of the first steps"
            related += [(span, "saved or restored without it") for span in restart.checkpoints]
            related += [(source, "made afresh in every run")] if source else []
            related += [(loop.span, "goes on from the restored step")] if loop else []
            yield Report(restart, message, advice, "starts again at step 0", related)
            continue
        when = "iteration" if loop else f"call of `{restart.method}`"
        message = f"`{restart.span.quote}` makes the same key in every {when}, so the numbers never change"
        count = "the loop's index" if loop else "a count of the calls, such as the epoch,"
        advice = f"fold {count} into the key, or make the key once and split it each time"
        related += [(loop.span, "repeated by this")] if loop else [(source, "set only here")] if source else []
        yield Report(restart, message, advice, "the same key each time", related)


RULE = Rule(
    "KEY305",
    "stream-restarts",
    "warning",
    "A stream begins again in each epoch, call or resumed run.",
    check,
    quiet_in_tests=True,
    has_cures=True,
    claim="stream restarts",
)
