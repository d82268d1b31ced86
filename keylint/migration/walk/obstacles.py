"""What may stand between a raw key and a typed one, and what to do about it."""

from enum import Enum
from itertools import takewhile

_UNWRAP = "take `jax.random.key_data(...)` of the key there"


_VERIFY = "check that nothing there needs its raw words, or let `--fix --verify COMMAND` run your tests"


class Hazard(Enum):
    INDEXED = "its words are indexed or unpacked", _UNWRAP
    ARITHMETIC = "it is computed with or compared", f"derive keys with `jax.random.fold_in`, or {_UNWRAP}"
    INSPECTED = (
        "its shape, dtype or an array method is used",
        "drop the trailing axis of 2, and test with `jax.dtypes.issubdtype(key.dtype, jax.dtypes.prng_key)`",
    )
    PRINTED = "it is printed or formatted", _UNWRAP
    NUMERIC = "it goes to a function that treats it as numbers", f"{_UNWRAP}, and restore with `wrap_key_data`"
    ANNOTATED_RAW = "it is annotated as uint32", "annotate it as `jax.Array`"
    SIGNATURE = "it must match a fixed signature or sharding", "describe a typed key there, which has no axis of 2"
    MEETS_UNKNOWN = "it meets a value that may be a raw key", "wrap that value with `jax.random.wrap_key_data`"
    NAMES_GENERATOR = "it names a generator, which a raw key forgets", "check that later draws should use it too"
    # The rest only make the fix unsafe.
    SAVED = "it may be saved or logged", "save `jax.random.key_data(...)` and restore with `wrap_key_data`"
    PACKED = (
        "it is packed into a state that leaves keylint's sight and may be checkpointed",
        "check how that state is saved: orbax and pickle take typed keys, `flax.serialization` does not",
    )
    MAPPED = (
        "a dependency may hand it back in a tree, whose leaves are then used",
        "check whether that tree holds a key, and whether what is done to each leaf works on a typed one",
    )
    LOST = "keylint cannot follow it through a function or construct that it has no model of", _VERIFY
    UNKNOWN_CALLEE = "keylint cannot follow it into a call whose function it cannot tell", _VERIFY
    UNKNOWN_HOLDER = "keylint cannot follow it out of a container or object whose other users it cannot find", _VERIFY
    REFLECTION = "keylint cannot follow it through code that reads variables or attributes by a computed name", _VERIFY
    NOT_PARSED = "keylint cannot follow it into code that it cannot parse or decode", _VERIFY
    NOT_READ = "keylint cannot follow it into a file that is too large or cannot be opened", _VERIFY
    TOO_MANY_FILES = "keylint cannot follow it into other files, as the project has too many", _VERIFY
    TOO_DEEP = "keylint cannot follow it through so many nested containers or wrappers", _VERIFY
    TOO_FAR = "keylint cannot follow it to all the places that it may get to, as they are too many", _VERIFY

    def __init__(self, reason: str, advice: str) -> None:
        self.reason, self.advice = reason, advice

    @property
    def blocks(self) -> bool:
        """Whether the code there is known to need a raw key."""
        return self in _BLOCKING

    @property
    def is_lost(self) -> bool:
        return self.advice is _VERIFY


_BLOCKING = frozenset(takewhile(lambda hazard: hazard is not Hazard.SAVED, Hazard))
UNREAD = {
    "not parsed": Hazard.NOT_PARSED,
    "not read": Hazard.NOT_READ,
    "too many files": Hazard.TOO_MANY_FILES,
    "reflection": Hazard.REFLECTION,
}
