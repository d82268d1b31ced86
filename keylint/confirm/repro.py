"""Writing the script that replays a confirmed finding on JAX."""

import re
import textwrap
from itertools import count
from pathlib import Path, PurePosixPath

from keylint.findings import Finding
from keylint_runtime.claims import Outcome, as_comment


def write_script(folder: Path, finding: Finding, outcome: Outcome, written: set[str]) -> None:
    """`written` holds the names given out so far, so that two findings never share a file."""
    cell = f"cell{finding.cell}_" if finding.cell else ""
    source = re.sub(r"\W+", "_", str(PurePosixPath(finding.filename).with_suffix("")), flags=re.ASCII).strip("_")
    stem = f"{finding.code.lower()}_{source[-100:]}_{cell}{finding.location.row}"
    name = next(name for n in count(1) if (name := stem if n == 1 else f"{stem}_{n}") not in written)
    written.add(name)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.py").write_text(_script(finding, outcome), encoding="utf-8")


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
