"""Find, confirm and fix JAX PRNG key misuse.

PYTEST_DONT_REWRITE: a watched process imports this before pytest starts, which would otherwise warn of it.
"""

from __future__ import annotations

import os
from collections.abc import Iterable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from keylint.findings import Finding

__all__ = ["Finding", "check_paths", "check_source"]

# All else, even `typing`, is imported on first use: the rules import this package, and the command cannot catch
# Ctrl-C until it is loaded.


def __getattr__(name: str) -> type[Finding]:
    if name != "Finding":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from keylint.findings import Finding

    return Finding


def check_source(text: str, filename: str | os.PathLike[str] = "-") -> list[Finding]:
    """Check text as if it were the file `filename`, which need not exist. For an `.ipynb`, the text is its JSON.

    The nearest `[tool.keylint]` applies, and a mistake in it raises `ValueError`. A fault in the text is a finding.
    """
    from pathlib import Path

    from keylint.config.lookup import Configuration
    from keylint.run.check import check_text

    path = Path(os.path.abspath(filename))
    return list(check_text(text, path, Configuration().settings_in(path.parent)).findings)


def check_paths(paths: Iterable[str | os.PathLike[str]]) -> list[Finding]:
    """Check files and folders as the command does, but in this process, since a fork hangs once JAX has run."""
    from pathlib import Path

    from keylint.config.lookup import Configuration
    from keylint.run.batch import perform_all
    from keylint.run.check import in_order
    from keylint.run.tasks import plan

    named = [Path(paths)] if isinstance(paths, str | os.PathLike) else map(Path, paths)
    outcomes = perform_all(plan(named, Configuration()), jobs=1, on_done=lambda: None)
    return in_order(finding for outcome in outcomes for finding in outcome.checked.findings)
