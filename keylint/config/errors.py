"""The error for a wrong flag, setting or code."""

from collections.abc import Iterable


class ConfigError(ValueError):
    """A flag, a setting or a rule code is wrong. The message names it."""


def unknown(kind: str, word: str, known: Iterable[str]) -> ConfigError:
    from difflib import get_close_matches

    spellings = {name.lower(): name for name in known}
    close = get_close_matches(word.lower(), spellings, n=1, cutoff=0.85)
    return ConfigError(f"unknown {kind} `{word}`" + (f"; did you mean `{spellings[close[0]]}`?" if close else ""))
