"""`--confirm` and `--confirm-from`."""

import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from keylint.cli import terminal
from keylint.config.errors import ConfigError
from keylint.config.selection import ALL_CODES, Selection
from keylint.confirm import confirm
from keylint.findings import Finding
from keylint.report.json_reading import FindingsError, read_findings
from keylint.run.check import without_broken_cells
from keylint.source.errors import SourceError
from keylint.source.file import Source, is_notebook
from keylint.source.workspace import Workspace
from keylint_rules import RULES


def earlier_findings(name: str, selection: Selection) -> list[Finding]:
    try:
        data = sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
        findings = read_findings(data, {rule.code: rule for rule in RULES})
    except OSError as error:
        raise ConfigError(f"--confirm-from {name}: {error.strerror}") from error
    except FindingsError as error:
        raise ConfigError(f"--confirm-from {name}: {error}") from error
    codes = selection.over(ALL_CODES)
    return [finding for finding in findings if finding.code in codes]


def with_verdicts(findings: Sequence[Finding], sources: Mapping[str, Source], repro: Path | None) -> list[Finding]:
    sources = dict(sources)
    for filename in {finding.filename for finding in findings} - sources.keys():
        if is_notebook(Path(filename)):
            with suppress(SourceError):  # The verdict will give the cause.
                sources[filename], _ = without_broken_cells(Workspace().source(os.path.abspath(filename)))
    with terminal.progress("Confirming", len(findings), "finding") as step:
        return confirm(findings, RULES, sources, repro, step)
