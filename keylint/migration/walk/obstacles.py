"""What may stand between a raw key and a typed one, and what to do about it."""

from enum import Enum

_UNWRAP = "take `jax.random.key_data(...)` of the key there"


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
    LOST = "keylint cannot follow it further", "check by hand that nothing needs its raw words"
    SAVED = "it may be saved or logged", "save `jax.random.key_data(...)` and restore with `wrap_key_data`"
    PACKED = (
        "it is packed into a state that leaves keylint's sight and may be checkpointed",
        "check how that state is saved: orbax and pickle take typed keys, `flax.serialization` does not",
    )
    MAPPED = (
        "a dependency may hand it back in a tree, whose leaves are then used",
        "check whether that tree holds a key, and whether what is done to each leaf works on a typed one",
    )

    def __init__(self, reason: str, advice: str) -> None:
        self.reason, self.advice = reason, advice

    @property
    def blocks(self) -> bool:
        """Otherwise it only makes the migration unsafe."""
        return self not in (Hazard.SAVED, Hazard.PACKED, Hazard.MAPPED)
