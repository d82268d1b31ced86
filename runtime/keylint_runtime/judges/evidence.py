"""What one run shows about a claim."""

import ast
from dataclasses import dataclass

from keylint_runtime.claims import Outcome


@dataclass(frozen=True)
class Evidence:
    """`fault` is a confirmed or conditional outcome.

    Without one, `clean` says how the sites ran, if they did, and `doubt` why that proves nothing. `compared` means
    that they ran together, so that more passes would show nothing new. A run from a caller can lift a `caller_doubt`.
    A fault that is not `final` may be shown better by running on. It may need the second call that the scenario made
    of the function `repeated`.
    """

    fault: Outcome | None = None
    clean: str = ""
    doubt: str = ""
    compared: bool = False
    caller_doubt: str = ""
    final: bool = True
    repeated: ast.AST | None = None
