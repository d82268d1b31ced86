"""How the rules put it when the keys that repeat come from a stream."""

from collections.abc import Iterator

from keylint.facts import Facts
from keylint.facts.streams import EqualStreams
from keylint.rule import Note, Report

_CURES = {
    "each iteration": "make the stream once, before the loop, and use that one in every iteration",
    "same seed": "make one stream and hand it to both, or `fork` it",
    "one call": "give each stream a seed of its own, or use one default stream",
    "rewound": "start the new stream from a key that the old one hands out, or `fork` it",
    "copied": "build each one from the same `Rngs`, or `reseed` each copy with a key of its own",
    "shared": "use the library's own `vmap` and let it split the stream, or take one key outside and split that",
    "lanes": "pass the `Rngs` as a mapped argument, and call the mapped function under `nnx.split_rngs(splits=n)`",
}


def equal_streams(facts: Facts) -> Iterator[Report]:
    for fact in facts.of(EqualStreams):
        related: list[Note] = [(span, "drawn from here") for span in fact.draws]
        related += [(fact.other, "the first stream starts here")] if fact.other else []
        related += [(fact.repeater.span, "repeated by this")] if fact.repeater else []
        advice = _CURES.get(fact.cause, f'set `"{fact.name}": True` in `split_rngs`')
        label = "the weights are equal" if fact.weights else "the numbers repeat"
        yield Report(fact, _message(fact), advice, label, related, "error" if fact.certain else "warning")


def _message(fact: EqualStreams) -> str:
    stream, around = f"`{fact.span.quote}`", fact.repeater.name if fact.repeater else ""
    match fact.cause:
        case "each iteration":
            return f"{stream} starts the same stream again in every iteration"
        case "same seed":
            return f"{stream} hands out the same keys as the stream on {(fact.other or fact.span).line(fact.span)}"
        case "one call":
            return f"two streams of {stream} start from the same key"
        case "rewound":
            return f"{stream} starts again from another stream's own key, and repeats what that handed out"
        case "copied":
            return f"every copy that {stream} makes hands out the same keys"
        case "shared":
            return f"the model's stream gives one key to every lane of `{around}`"
        case "lanes":
            return f"every lane of `{around}` builds its weights from the same stream"
    return f'`{around}` does not split the stream "{fact.name}", so every lane or step gets the same key'
