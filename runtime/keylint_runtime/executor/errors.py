"""The ways in which a snippet stops before its end."""

from typing import Any


class Raised(Exception):
    """The snippet raised `exception`. It is `certain` unless a condition led there."""

    def __init__(self, name: str, exception: Any, certain: bool = True) -> None:
        super().__init__(name)
        self.name, self.exception, self.certain = name, exception, certain


class NotRun(Exception):
    """A callee is given up, and stands in as one that was never seen."""


class Halt(Exception):
    """The path ends here, for the reason given."""
