"""Giving each misuse finding a verdict, by running its snippet in a worker process."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from keylint.confirm.claims import Documents, SiteGone, claim_for
from keylint.confirm.repro import write_script
from keylint.confirm.worker import Worker
from keylint.findings import Confirmation, Finding
from keylint.rule import Rule
from keylint.source.file import Source
from keylint_runtime.claims import Outcome


def confirm(
    findings: Sequence[Finding],
    rules: Sequence[Rule],
    sources: Mapping[str, Source],
    repro: Path | None = None,
    on_done: Callable[[], None] | None = None,
) -> list[Finding]:
    """The findings in the same order, with `confirmation` set on those whose rule claims something.

    Files that are not in `sources` are read from disk. Each confirmed finding gets a script in the folder `repro`.
    """
    documents, judged, written = Documents(sources), [], set[str]()
    kinds = {rule.code: rule.claim for rule in rules}
    with closing(Worker()) as worker:
        for finding in findings:
            confirmation = None
            if kind := kinds[finding.code]:
                try:
                    outcome = worker.judge(claim_for(kind, finding, documents))
                except SiteGone as error:
                    outcome = Outcome("inconclusive", str(error))
                if repro and outcome.verdict == "confirmed":
                    write_script(repro, finding, outcome, written)
                confirmation = Confirmation(outcome.verdict, outcome.detail)
            judged.append(replace(finding, confirmation=confirmation))
            if on_done:
                on_done()
    return judged
