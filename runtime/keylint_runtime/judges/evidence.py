"""What one run shows about a claim."""

from dataclasses import dataclass

from keylint_runtime.claims import Outcome


@dataclass(frozen=True)
class Evidence:
    """`fault` is a confirmed or conditional outcome.

    Without one, `clean` says how the sites ran, if they did, and `doubt` why that proves nothing. `compared` means
    that they ran together, so that more passes would show nothing new. A `proviso` is a doubt that a run from a caller
    can lift. A fault that is not `final` may be shown better by running on.
    """

    fault: Outcome | None = None
    clean: str = ""
    doubt: str = ""
    compared: bool = False
    proviso: str = ""
    final: bool = True
