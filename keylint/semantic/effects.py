"""What a piece of code may do, as a set of bits, and which of them each row of the library tables gives."""

from functools import lru_cache

from keylint.knowledge.entry import Effect, Entry
from keylint.knowledge.lookup import entries_through

Effects = int
"""Plain integers, because `enum.Flag` is several times slower to combine."""

# A caller has each of these that its callees have.
KEYS = 1
"""It names a function, an annotation or a convention that has to do with keys."""
MAKES_KEY = 2
HOST_RANDOMNESS = 4
STREAM_DRAW = 8
"""It takes a key from the stream of the model that it runs in."""
TRACES = 16
LIFTS = 32
"""It maps or scans a linen module."""
CONFIGURES = 64
INHERITED = 127

# These depend on its own text, and on what flows through its calls.
HANDLES_KEY = 128
"""It makes, gets or uses a key, or hands on a value that a callee uses as a key or a seed."""
TAKES_KEY = 256
"""It uses something of its caller's as a key or a seed."""
GIVES_KEY = 512
"""It returns or stores a key, a stream, or a function that uses one."""
CONVERTS_KEY = 1024
"""It takes a key's words, or makes a key of some. That uses nothing up, so its callers need not care."""

_MAKING = "SEED LEGACY_SEED SEEDED_DRAW MAKE STREAM RESEED SEED_HANDLER NEXT_KEY"
_ROWS = {
    KEYS: f"{_MAKING} SPLIT SALTED_SPLIT FOLD CLONE DRAW STREAM_DRAW HAIKU_TRANSFORM",
    MAKES_KEY: _MAKING,
    HOST_RANDOMNESS: "HOST_RANDOM HOST_GENERATOR",
    STREAM_DRAW: "STREAM_DRAW NEXT_KEY",
    TRACES: (
        "JIT JIT_PARTIAL CHECKPOINT VMAP SHARD_MAP TRACE SOLVE SCAN AXES_SCAN FORI_LOOP WHILE_LOOP LAX_MAP COND SWITCH"
    ),
    LIFTS: "LIFT",
    CONVERTS_KEY: "WRAP UNWRAP",
    CONFIGURES: "CONFIGURE",
}
_OF_EFFECT = {effect: sum(bit for bit, names in _ROWS.items() if effect.name in names.split()) for effect in Effect}


def row_effects(entry: Entry) -> Effects:
    return _OF_EFFECT[entry.effect] | (STREAM_DRAW if entry.effect is Effect.LAYER and entry.dropout else 0)


@lru_cache(maxsize=8192)
def library_effects(name: str) -> Effects:
    """What this function, its result or a member of either may do."""
    effects = 0
    for entry in entries_through(name):
        effects |= row_effects(entry)
    return effects
