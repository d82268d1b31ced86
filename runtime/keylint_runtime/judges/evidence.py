"""What one run shows about a claim."""

from dataclasses import dataclass

from keylint_runtime.claims import Outcome


@dataclass(frozen=True)
class Evidence:
    """`fault` is a confirmed or conditional outcome.

    Without one, `clean` says how the sites ran, if they did, and `doubt` why that proves nothing. `compared` means
    that they ran together, so that more passes would show nothing new.
    """

    fault: Outcome | None = None
    clean: str = ""
    doubt: str = ""
    compared: bool = False
