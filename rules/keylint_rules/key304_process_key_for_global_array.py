"""KEY304: a per-process key builds a global array."""

from collections.abc import Iterator

from keylint.facts import Facts, Need
from keylint.facts.seeds import ProcessKeyForGlobalArray
from keylint.rule import Report, Rule


def check(facts: Facts) -> Iterator[Report]:
    for key in facts.of(ProcessKeyForGlobalArray):
        if key.drawn:
            message = f"`{key.span.quote}` differs by process, so the copies that `{key.repeater.name}` places disagree"
            advice = "draw this from a key that all processes share, and keep the process index for data and dropout"
        else:
            message = f"`{key.span.quote}` differs by process, but `out_shardings` makes one global array from it"
            advice = "give every process the same key: each then draws its own shard of the same array"
        related = [(key.repeater.span, "expects equal inputs everywhere")]
        related += [(key.mixed, "the process index goes in here")] if key.mixed else []
        yield Report(key, message, advice, "differs by process", related)


RULE = Rule(
    "KEY304",
    "process-key-for-global-array",
    "warning",
    "A per-process key builds a global array.",
    check,
    needs=Need.FORMS,
    claim="key differs by process",
)
