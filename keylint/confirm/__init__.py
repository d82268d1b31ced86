"""Giving each misuse finding a verdict, by running its snippet in a worker process."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from keylint.confirm.claims import Documents, SiteGone, claim_for, followed
from keylint.confirm.repro import Scripts
from keylint.confirm.worker import Worker
from keylint.findings import Confirmation, Finding
from keylint.rule import Rule
from keylint.source.file import Source
from keylint_runtime.claims import ClaimKind


def confirm(
    findings: Sequence[Finding],
    rules: Sequence[Rule],
    sources: Mapping[str, Source],
    repro: Path | None = None,
    on_done: Callable[[], None] | None = None,
) -> list[Finding]:
    """The findings in the same order, with `confirmation` set on those whose rule claims something.

    Stored findings are moved to where their code is now. Files that are not in `sources` are read from disk.
    Each confirmed finding gets a script in the folder `repro`.
    """
    documents, judged, scripts = Documents(sources), [], Scripts(repro) if repro else None
    kinds = {rule.code: rule.claim for rule in rules}
    with closing(Worker()) as worker:
        for finding in findings:
            judged.append(_judged(finding, kinds[finding.code], documents, worker, scripts))
            if on_done:
                on_done()
    return judged


def _judged(
    finding: Finding, kind: ClaimKind | None, documents: Documents, worker: Worker, scripts: Scripts | None
) -> Finding:
    try:
        finding = followed(finding, documents)
        if kind is None:
            return finding
        outcome = worker.judge(claim_for(kind, finding, documents))
    except SiteGone as error:
        return replace(finding, confirmation=Confirmation("inconclusive", str(error))) if kind else finding
    if scripts and outcome.verdict == "confirmed":
        scripts.write(finding, outcome)
    return replace(finding, confirmation=Confirmation(outcome.verdict, outcome.detail))
