"""KEY304: a per-process key builds a global array."""

from collections.abc import Iterator

from keylint.facts import Facts, Need, ProcessKeyForGlobalArray
from keylint.rule import Report, Rule


def check(facts: Facts) -> Iterator[Report]:
    for key in facts.of(ProcessKeyForGlobalArray):
        message = f"`{key.span.quote}` differs by process, but `out_shardings` makes one global array from it"
        advice = "give every process the same key: each then draws its own shard of the same array"
        yield Report(
            key, message, advice, "differs by process", [(key.repeater.span, "expects equal inputs everywhere")]
        )


RULE = Rule(
    "KEY304",
    "process-key-for-global-array",
    "warning",
    "A per-process key builds a global array.",
    check,
    needs=Need.FORMS,
    claim="key differs by process",
)
