"""`--confirm` and `--confirm-from`."""

import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from keylint.cli import terminal
from keylint.config.errors import ConfigError
from keylint.config.lookup import Configuration
from keylint.config.selection import ALL_CODES, Selection
from keylint.confirm import confirm
from keylint.findings import Confirmation, Finding
from keylint.report.json_reading import FindingsError, read_findings
from keylint.report.text import is_refuted
from keylint.run.batch import perform_all
from keylint.run.check import without_broken_cells
from keylint.run.tasks import plan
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


def unless_moved(stored: Sequence[Finding], judged: Sequence[Finding], config: Configuration) -> list[Finding]:
    """Take back each refutation that may be about other code.

    A report that kept no source is matched by row. If its rule now fires on a row that the report does not have, the
    fault may only have moved there.
    """
    by_row = [old.context is None and is_refuted(new) for old, new in zip(stored, judged, strict=True)]
    paths = sorted({Path(finding.filename) for finding, is_open in zip(judged, by_row, strict=True) if is_open})
    known = {(_rule_in_file(finding), finding.cell, finding.location.row) for finding in judged}
    elsewhere = {
        _rule_in_file(now)
        for outcome in perform_all(plan(paths, config), jobs=1, on_done=lambda: None)
        for now in outcome.checked.findings
        if (_rule_in_file(now), now.cell, now.location.row) not in known
    }
    doubt = Confirmation(
        "inconclusive", "the report kept no source, and this rule now fires on another row of the file"
    )
    return [
        replace(finding, confirmation=doubt) if is_open and _rule_in_file(finding) in elsewhere else finding
        for finding, is_open in zip(judged, by_row, strict=True)
    ]


def _rule_in_file(finding: Finding) -> tuple[str, str]:
    return finding.code, os.path.abspath(finding.filename)
