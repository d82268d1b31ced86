"""Look a dotted name up in the tables and in the user's settings."""

import re
from functools import cache, lru_cache

from keylint.knowledge import deepmind, equinox, flax, jax, probabilistic, python
from keylint.knowledge.custom import CustomFunctions
from keylint.knowledge.entry import Effect, Entry, Table

TABLE: Table = jax.TABLE | python.TABLE | flax.TABLE | equinox.TABLE | deepmind.TABLE | probabilistic.TABLE
CATCH_ALL = frozenset({Effect.NUMERIC, Effect.IGNORE})

_SPELLINGS = {
    "jax._src.random.": "jax.random.",
    "flax.experimental.nnx.": "flax.nnx.",
    "tensorflow_probability.python.experimental.substrates.": "tensorflow_probability.substrates.",
}
_GLOB = {"**": ".*", "*": r"\w*", "{": "(?:", "}": ")", ",": "|", ".": r"\.", "(": r"\(", ")": r"\)"}


@cache
def _matcher(library: str) -> tuple[re.Pattern[str], list[Entry]]:
    """One pattern for the rows that mention `library`, as compiling them all would slow every start."""
    mention = re.compile(rf"(?:^|[{{,]){re.escape(library)}[.,}}]")
    rows = {glob: entry for glob, entry in TABLE.items() if library in glob and mention.search(glob)}
    patterns = (re.sub(r"\*\*|[*{},.()]", lambda token: _GLOB[token[0]], glob) for glob in rows)
    return re.compile("|".join(f"({pattern})" for pattern in patterns)), list(rows.values())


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
    pattern, entries = _matcher(library)
    match = pattern.fullmatch(name)
    return entries[match.lastindex - 1] if match and match.lastindex else None


def custom_entry(custom: CustomFunctions, name: str) -> Entry | None:
    settings = (
        (custom.consumers, Effect.DRAW),
        (custom.ignorers, Effect.IGNORE),
        (custom.makers, Effect.MAKE),
        (custom.jit_wrappers, Effect.JIT),
    )
    for names, effect in settings:
        if any(f".{name}".endswith(f".{listed}") for listed in names):
            return Entry(effect, position=None, keywords=())
    return None
