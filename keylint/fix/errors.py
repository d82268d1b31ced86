"""The error for a change that could not be made."""


class FixError(Exception):
    """A file could not be changed, and is as it was. The message gives the cause."""
