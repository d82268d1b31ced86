"""Patterns that find a word in a long text."""

import re


def starting(text: str, not_after: str = r"\w") -> str:
    """A pattern for `text` where no such character precedes it. A leading `\\b` would keep `re` from leaping to it."""
    escaped = re.escape(text)
    return f"{escaped}(?<!{not_after}{escaped})"


def whole(word: str, not_after: str = r"\w") -> str:
    return starting(word, not_after) + r"\b"
