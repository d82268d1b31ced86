"""The ways in which code goes unchecked."""


class SourceError(Exception):
    """A file could not be checked. `offset` points into `Source.text`."""

    def __init__(self, message: str, offset: int = 0) -> None:
        super().__init__(message)
        self.message = message
        self.offset = offset


class UnreadableError(SourceError):
    """The file is missing, undecodable or not valid Python: KEY001."""


class NotAnalysedError(SourceError):
    """The file may well be valid, but it is past a limit or it met a fault: KEY002."""


class SkippedUnitError(NotAnalysedError):
    """One statement is valid, but the parser rejects it. The rest of the file is checked, so KEY002 is only a note."""
