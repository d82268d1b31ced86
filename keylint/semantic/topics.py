"""What a row of the library tables can be about, and sets of such topics as bits.

A module that is handled as a value, as in `xp = numpy`, leads to a topic only if some code takes an attribute that
leads on from it. So beside its own bit, a topic has one for each of those two halves.
"""

from collections.abc import Collection
from enum import IntFlag, auto
from functools import cache, lru_cache

from keylint.knowledge.entry import Effect
from keylint.knowledge.lookup import attributes_towards, canonical, entries_through


class Topic(IntFlag):
    KEYS = auto()
    HOST_RANDOMNESS = auto()
    TRACING = auto()


_EFFECTS = {
    Topic.KEYS: (
        "SEED LEGACY_SEED SPLIT SALTED_SPLIT FOLD CLONE UNWRAP WRAP DRAW SEEDED_DRAW STREAM_DRAW MAKE STREAM RESEED "
        "SEED_HANDLER LIFT NEXT_KEY HAIKU_TRANSFORM CONFIGURE"
    ),
    Topic.HOST_RANDOMNESS: "HOST_RANDOM HOST_GENERATOR",
    Topic.TRACING: (
        "JIT JIT_PARTIAL CHECKPOINT VMAP SHARD_MAP TRACE SOLVE SCAN AXES_SCAN FORI_LOOP WHILE_LOOP LAX_MAP COND SWITCH"
    ),
}
_TOPICS = {Effect[name]: int(topic) for topic, names in _EFFECTS.items() for name in names.split()}
COMPLETE = 1 << len(Topic)
"""Marks a set to which no further search can add."""
_HELD, _ENTERED = len(Topic) + 1, 2 * len(Topic) + 1
"""How far a topic's bit is shifted to give each half."""


@lru_cache(maxsize=8192)
def library_topics(name: str) -> int:
    topics = 0
    for entry, is_deeper in entries_through(canonical(name)):
        topics |= _TOPICS.get(entry.effect, 0) << (_HELD if is_deeper else 0)
    return topics


def entered_by(attributes: Collection[str]) -> int:
    return sum(bit for bit, names in _entrances() if not names.isdisjoint(attributes))


@cache
def _entrances() -> list[tuple[int, set[str]]]:
    effects = ((int(topic), {effect for effect, bit in _TOPICS.items() if bit == topic}) for topic in Topic)
    return [(topic << _ENTERED, attributes_towards(each)) for topic, each in effects]


def with_halves_joined(topics: int) -> int:
    return topics | (topics >> _HELD & topics >> _ENTERED)


def or_held(topic: Topic) -> int:
    return int(topic) | int(topic) << _HELD
