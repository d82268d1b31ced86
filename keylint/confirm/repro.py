"""Writing the script that replays a confirmed finding on JAX."""

import re
import textwrap
from itertools import count
from pathlib import Path, PurePosixPath

from keylint.findings import Finding
from keylint_runtime.claims import Outcome, as_comment


class Scripts:
    """A folder of scripts, in which two findings never share a file."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._written: set[str] = set()

    def write(self, finding: Finding, outcome: Outcome) -> None:
        cell = f"cell{finding.cell}_" if finding.cell else ""
        source = re.sub(r"\W+", "_", str(PurePosixPath(finding.filename).with_suffix("")), flags=re.ASCII).strip("_")
        stem = f"{finding.code.lower()}_{source[-100:]}_{cell}{finding.location.row}"
        name = next(name for n in count(1) if (name := stem if n == 1 else f"{stem}_{n}") not in self._written)
        self._written.add(name)
        self._folder.mkdir(parents=True, exist_ok=True)
        (self._folder / f"{name}.py").write_text(_script(finding, outcome), encoding="utf-8")


def _script(finding: Finding, outcome: Outcome) -> str:
    heading = as_comment(f"{finding.code} in {finding.filename}: {outcome.detail}.")
    return "\n".join(
        [
            # The user's text starts on the third line, where it cannot be taken for a coding declaration.
            '"""Replays the key operations of a keylint finding. It needs only JAX, and asserts the fault."""',
            "",
            *(f"# {line}" for line in textwrap.wrap(heading, 100)),
            "",
            "import jax",
            "",
            *outcome.script,
            "",
            f'print("{finding.code} reproduced")',
            "",
        ]
    )
