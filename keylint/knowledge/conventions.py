"""What JAX code at large agrees on, for callees and callers that cannot be seen. Each matches whole words."""

import re
from functools import lru_cache

SAMPLING_METHODS = frozenset({"sample", "sample_and_log_prob"})
DRAWING_METHODS = SAMPLING_METHODS | {"init", "init_with_output", "reset", "step", "reset_env", "step_env"}
"""Linen, haiku and optax models, distributions, and gymnax-style environments."""
INITIALISING_METHODS = frozenset({"init", "init_with_output"})
INSPECTING_METHODS = frozenset(
    {"lower", "trace", "eval_shape", "tabulate", "module_paths", "format", "join", "index", "count", "initialize_carry"}
)
ARRAY_METHODS = frozenset(
    {"sum", "mean", "std", "var", "max", "min", "prod", "argmax", "argmin", "clip", "astype", "flatten", "ravel", "dot"}
)
"""They only compute their result."""
DETERMINISTIC_LAYERS = frozenset({"Linear", "Dense", "Conv", "Embedding", "LayerNorm", "RmsNorm", "RMSNorm"})
"""A library's layers of these classes accept a key only to be called like those that need one."""
LOGGER_METHODS = frozenset({"debug", "info", "warning", "error"})
STREAMS_KEYWORD, SEED_KEYWORD, STREAM_METHOD = "rngs", "seed", "make_rng"
EVALUATION_FLAGS = {"train": False, "training": False, "is_training": False, "deterministic": True, "inference": True}
TEMPERATURE_KEYWORD = "temperature"
PRESENCE_TESTS = frozenset({"hasattr", "has_rng", "isinstance"})
PROCESS_INDEX_PARAMETERS = frozenset({"process_index", "host_id"})
BACKWARD_RULES = frozenset({"defvjp", "def_fwd"})
"""These register the forward half of a custom gradient, which hands its key to the backward half on purpose."""
CACHING_DECORATORS = frozenset({"cached_property", "cache", "lru_cache"})
REPLACERS = frozenset({"replace", "_replace", "tree_at", "setattr", "__setattr__"})

_KEY_TYPES = frozenset({"KeyArray", "PRNGKeyArray", "RNGKey", "RngKey", "PRNG"})
_COLLECTIONS = frozenset({"tuple", "list", "dict", "sequence", "mapping", "callable", "iterator", "iterable", "int"})
_KEY_WORDS = frozenset(f"{start}{word}" for start in ("", "sub", "p", "prng", "rng") for word in ("key", "rng"))
_ABOUT_KEYS_FIRST = frozenset({"has", "use", "is", "num", "n"})
_ABOUT_KEYS_LAST = frozenset({"dim", "size", "shape", "name", "path", "type", "len", "idx", "fn"})
_PREDICATES = frozenset({"is", "has", "check", "validate", "assert", "ensure", "verify"})
_SAVERS = frozenset(
    {"save", "saver", "savez", "dump", "dumps", "serialize", "serialise", "checkpoint", "checkpoints", "write", "print"}
)
_DISPLAYS = frozenset(
    {"plot", "show", "imshow", "scatter", "hist", "display", "render", "visualize", "visualise", "savefig", "animate"}
)
_PROGRESS_BARS = frozenset({"set_postfix", "set_postfix_str", "set_description"})
_REPLICAS = frozenset({"target", "targ", "tgt", "ema", "teacher", "momentum", "old", "ref", "reference", "frozen"})
_LOGGED = frozenset(
    {"metric", "metrics", "scalar", "scalars", "value", "values", "dict", "info", "config", "hparams", "params", "key"}
)
_LOGARITHMS = frozenset({"prob", "probs", "lik", "likelihood", "density", "weight", "weights", "pdf"})
_INITIALISERS = frozenset({"init", "initializer", "initialiser", "initializers"})
_PROGRESS = frozenset({"step", "epoch", "iteration", "iter", "itr"})
_LIMITS = frozenset({"num", "n", "max", "min", "total", "warmup", "per", "every"})
_STARTS = frozenset({"start", "starting", "initial", "init", "first"})
_RESUMED = _STARTS | {"resume", "resumed", "restored", "global"}
_TRAINING = frozenset({"train", "training", "trainer", "fit", "epoch", "epochs", "loss", "grad", "grads", "optimizer"})
_RESTORERS = frozenset({"restore", "resume", "checkpoint", "ckpt", "latest"})
_SWITCHES = frozenset({"use", "with", "add", "apply", "enable", "do"})
_HOSTS = frozenset({"process", "proc", "host", "rank", "shard", "worker"})
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+")


@lru_cache(maxsize=16384)
def words(name: str) -> tuple[str, ...]:
    """The words of a name in snake case or camel case, in lower case."""
    return tuple(word.lower() for word in _WORD.findall(name))


@lru_cache(maxsize=16384)
def is_key_name(name: str) -> bool:
    """Whether a name is one that keys go by. It is never evidence by itself: dict keys go by it too."""
    parts = [word.removesuffix("s") if len(word) > 3 else word for word in words(name)]
    if _KEY_WORDS.isdisjoint(parts) or name == STREAMS_KEYWORD:
        return False
    return parts[-1] not in _ABOUT_KEYS_LAST and not (len(parts) > 1 and parts[-2] in _ABOUT_KEYS_FIRST)


def is_random_key_name(name: str) -> bool:
    """Whether a name for keys is one that no other kind of key goes by, as `private_key` or `sort_key` would."""
    return is_key_name(name) and (len(words(name)) == 1 or "rng" in name.lower() or "random" in name.lower())


def is_generator_name(name: str) -> bool:
    """Whether a name for keys is one that a NumPy generator goes by as well."""
    return not any("key" in word for word in words(name))


def is_key_type(name: str) -> bool:
    return name in _KEY_TYPES or name.startswith("PRNGKey")


def is_collection_type(name: str) -> bool:
    """Whether an annotation that has this name in it describes more than a key."""
    return name.lower() in _COLLECTIONS


def is_raw_type(name: str) -> bool:
    return name.lower() == "uint32"


def is_class_name(name: str) -> bool:
    bare = name.lstrip("_")
    return bare[:1].isupper() and not bare.isupper()


def is_private_name(name: str) -> bool:
    return name.startswith("_") and not name.endswith("__")


def is_test_name(name: str) -> bool:
    parts = words(name)
    return parts[:1] == ("test",) or (parts[:2] == ("set", "up") and "setUp" in name)


def is_test_file(stem: str) -> bool:
    parts = words(stem)
    return stem == "conftest" or not {"test", "tests"}.isdisjoint(parts[:1] + parts[-1:])


def mentions_tests(stem: str) -> bool:
    return not {"test", "tests", "testing", "conftest"}.isdisjoint(words(stem))


def is_test_base(name: str) -> bool:
    return words(name)[-2:] == ("test", "case")


def is_test_framework(dotted: str) -> bool:
    return f"{dotted}.".startswith(("pytest.", "unittest.", "absl.testing.", "hypothesis."))


def is_predicate(name: str) -> bool:
    return not _PREDICATES.isdisjoint(words(name)[:1])


def is_assertion(name: str) -> bool:
    return words(name)[:1] == ("assert",)


def is_comparer(name: str) -> bool:
    parts = words(name)
    return not {"allclose", "isclose"}.isdisjoint(parts) or (is_assertion(name) and parts[-1] in ("equal", "close"))


def expects_failure(name: str) -> bool:
    return "raises" in words(name)


def is_initialiser(name: str) -> bool:
    return not _INITIALISERS.isdisjoint(words(name))


def is_dropout(name: str) -> bool:
    return not {"dropout", "dropouts"}.isdisjoint(words(name))


def switches_on(flag: str, stream: str) -> bool:
    """Whether a flag is named for the stream, or for an adjective of it, and nothing in its name negates that."""
    *before, last = words(flag) or ("",)
    return set(before) <= _SWITCHES and last in (stream, stream.removesuffix("e") + "y")


def is_progress(name: str) -> bool:
    """Whether a field or parameter of this name says how far a run has come."""
    return not _PROGRESS.isdisjoint(words(name)[-1:]) and _LIMITS.isdisjoint(words(name))


def is_resumed_step(name: str) -> bool:
    return is_progress(name) and not _RESUMED.isdisjoint(words(name))


def is_first_step(name: str) -> bool:
    """Whether the name says only where a loop begins, and not that a run was stopped there."""
    return is_progress(name) and not _STARTS.isdisjoint(words(name))


def is_about_training(name: str) -> bool:
    return is_restorer(name) or not _TRAINING.isdisjoint(words(name))


def is_restorer(name: str) -> bool:
    return not _RESTORERS.isdisjoint(words(name))


def is_host_number(name: str) -> bool:
    """Whether a field or parameter of this name says which of several processes this is."""
    parts = words(name)
    return not _HOSTS.isdisjoint(parts) and (len(parts) == 1 or parts[-1] in ("rank", "index", "idx", "id", "seed"))


def is_mapper(name: str) -> bool:
    """Whether an unseen decorator of this name hands its function other arguments than it is called with."""
    return not {"map", "vmap", "pmap", "xmap", "smap", "shmap"}.isdisjoint(words(name))


def _after_log(name: str) -> str | None:
    """The word that follows "log": "" if that is the last, and None if it is not there."""
    parts = (*words(name), "")
    return parts[parts.index("log") + 1] if "log" in parts else None


def only_records(name: str) -> bool:
    """Whether a function of this name saves or logs what it is given, and draws nothing."""
    return name in LOGGER_METHODS or not _SAVERS.isdisjoint(words(name)) or _after_log(name) in ("", *_LOGGED)


@lru_cache(maxsize=4096)
def is_display(name: str) -> bool:
    """Whether a function of this name shows or records what it is given, so that nothing is built on that."""
    return only_records(name) or name in _PROGRESS_BARS or not _DISPLAYS.isdisjoint(words(name))


def is_replica(name: str) -> bool:
    """Whether a model of this name is meant to start as the copy of another."""
    return not _REPLICAS.isdisjoint(words(name))


def is_parameters(name: str) -> bool:
    """Whether a value of this name is a model's parameters, other than those that a chain or a search starts from."""
    return not {"params", "theta", "thetas"}.isdisjoint(words(name)) and _RESUMED.isdisjoint(words(name))


def is_evaluation(name: str) -> bool:
    return not {"eval", "evaluate", "evaluation", "validation"}.isdisjoint(words(name))


def may_record(name: str) -> bool:
    return only_records(name) or _after_log(name) not in (None, *_LOGARITHMS)
