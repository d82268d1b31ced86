"""Look a dotted name up in the tables and in the user's settings."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

from keylint.knowledge import deepmind, equinox, flax, jax, keras, probabilistic, python
from keylint.knowledge.custom import CustomFunctions
from keylint.knowledge.entry import Effect, Entry, Table

TABLE: Table = (
    jax.TABLE | python.TABLE | flax.TABLE | equinox.TABLE | deepmind.TABLE | probabilistic.TABLE | keras.TABLE
)
KEY_LIBRARIES = frozenset(glob.partition(".")[0] for glob in TABLE.keys() - python.TABLE.keys())
CATCH_ALL = frozenset({Effect.NUMERIC, Effect.IGNORE})

_SPELLINGS = {
    "jax._src.random.": "jax.random.",
    "flax.experimental.nnx.": "flax.nnx.",
    "flax.nnx.compat.": "flax.nnx.",
    "flax.nnx.rnglib.": "flax.nnx.",
    "tensorflow_probability.python.experimental.substrates.": "tensorflow_probability.substrates.",
}
_GLOB = {"**": ".*", "*": r"\w*", "{": "(?:", "}": ")", ",": "|", ".": r"\.", "(": r"\(", ")": r"\)"}


@cache
def _rows(library: str) -> dict[str, Entry]:
    """The rows that mention `library`. Compiling them all would slow every start."""
    mention = re.compile(rf"(?:^|[{{,]){re.escape(library)}[.,}}]")
    return {glob: entry for glob, entry in TABLE.items() if library in glob and mention.search(glob)}


def _pattern(glob: str) -> str:
    return re.sub(r"\*\*|[*{},.()]", lambda token: _GLOB[token[0]], glob)


@cache
def _matcher(glob: str) -> re.Pattern[str]:
    return re.compile(_pattern(glob))


@cache
def _by_prefix(library: str) -> list[tuple[str, str, Entry]]:
    """Each row after its literal start, so that only those that may match are compiled."""
    return [(re.split(r"[*{]", glob)[0], glob, entry) for glob, entry in _rows(library).items()]


def spelled_out(glob: str) -> list[str]:
    """The glob once for each choice among its braces."""
    braces = re.search(r"\{([^{}]*)\}", glob)
    if braces is None:
        return [glob]
    choices = (glob[: braces.start()] + choice + glob[braces.end() :] for choice in braces[1].split(","))
    return [spelling for choice in choices for spelling in spelled_out(choice)]


@cache
def _ways_in(library: str) -> list[tuple[str, Entry]]:
    """Each row by the importable name that it starts from: "a.B" for "a.B().c"."""
    rows = _rows(library).items()
    return [(name.partition("()")[0], entry) for glob, entry in rows for name in spelled_out(glob)]


def entries_through(name: str) -> Iterator[Entry]:
    """The rows that code can get to from this importable name: its own, its result's, and its members'."""
    own = library_entry(name)
    if own and own.effect not in CATCH_ALL:
        yield own
        return
    for start, entry in _ways_in(name.partition(".")[0]):
        if entry.effect not in CATCH_ALL and (start.startswith(name + ".") or _starts(name, start)):
            yield entry


def _starts(name: str, glob: str) -> bool:
    return name == glob or ("*" in glob and _matcher(glob).fullmatch(name) is not None)


@lru_cache(maxsize=8192)
def canonical(name: str) -> str:
    for spelling, usual in _SPELLINGS.items():
        if name.startswith(spelling):
            return usual + name.removeprefix(spelling)
    return name


@lru_cache(maxsize=8192)
def library_entry(name: str) -> Entry | None:
    library = name.partition(".")[0]
    if not library.isidentifier():
        return None
    rows = ((glob, entry) for prefix, glob, entry in _by_prefix(library) if name.startswith(prefix))
    return next((entry for glob, entry in rows if _matcher(glob).fullmatch(name)), None)


def overrules_source(entry: Entry) -> bool:
    return entry.effect not in CATCH_ALL and not entry.yields_to_source


def custom_entry(custom: CustomFunctions, name: str) -> Entry | None:
    settings = (
        (custom.consumers, Effect.DRAW),
        (custom.ignorers, Effect.IGNORE),
        (custom.makers, Effect.MAKE),
        (custom.jit_wrappers, Effect.JIT),
    )
    for names, effect in settings:
        if any(f".{name}".endswith(f".{listed}") for listed in names):
            return Entry(effect, "" if effect is Effect.DRAW else None)
    return None
