"""What JAX code at large agrees on, for callees and values that no table names."""

import re
from functools import lru_cache

DRAWING_METHODS = frozenset(
    {"init", "init_with_output", "sample", "sample_and_log_prob", "reset", "step", "reset_env", "step_env"}
)
"""Linen, haiku and optax models, distributions, and gymnax-style environments."""
INITIALISING_METHODS = frozenset({"init", "init_with_output"})
EVALUATION_FLAGS = {"train": False, "training": False, "is_training": False, "deterministic": True, "inference": True}
PROCESS_INDEX_NAMES = frozenset({"process_index", "host_id"})
CONSTRUCTORS = ("__init__", "__post_init__", "setup")

KEY_TYPE = re.compile(r"\b(?:PRNGKey\w*|KeyArray|RNGKey|RngKey|PRNG)\b|\bKey\[")
RAW_TYPE = re.compile(r"(?i)uint32")
PREDICATE = re.compile(r"_*(?:is|has|check|validate|assert|ensure|verify)(?:_|[A-Z]|$)")
SAVES_OR_LOGS = re.compile(r"(?i)save|dump|serial|checkpoint|write|(?:^|_)log(?:_(?!prob|lik|dens|weig|pdf)|$)|^print")
LOGGER_METHODS = frozenset({"debug", "info", "warning", "error"})
INITIALISER = re.compile(r"(?:^|_)init(?:_|$)|initiali[sz]er")

_KEY_NAME = re.compile(r"(?:^|_|sub|p)(?:key|rng)s?\d*(?:_|$)|prngkey|rngkey")
_ABOUT_KEYS = re.compile(r"(?:^|_)(?:has|use|is|num|n)_(?:key|rng)s?$|_(?:dim|size|shape|name|path|type|len|idx|fn)s?$")


@lru_cache(maxsize=4096)
def is_key_name(name: str) -> bool:
    """Whether a name is one that keys go by. It is never evidence by itself: dict keys go by it too."""
    return _KEY_NAME.search(name.lower()) is not None and _ABOUT_KEYS.search(name.lower()) is None


def is_class_name(name: str) -> bool:
    bare = name.lstrip("_")
    return bare[:1].isupper() and not bare.isupper()


def is_test_name(name: str) -> bool:
    return name.lstrip("_").startswith(("test", "setUp"))
