"""The closing lines of a run."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from keylint.findings import Applicability, Finding, Related, Verdict
from keylint.report.text import counted, visible, where

_MEANINGS: dict[Verdict, str] = {
    "confirmed": "it happened when the code was run. Only you know whether it is meant.",
    "conditional": "it happens if the assumption that the finding names is true.",
    "refuted": "it did not happen on any path, so the finding does not fail the run.",
    "inconclusive": "running the code decided nothing, so the finding stands.",
}

_UNTRIED: dict[Applicability, str] = {"safe": "a safe fix (see --diff)", "unsafe": "a cure (see --diff --unsafe-fixes)"}


@dataclass(frozen=True)
class Tally:
    """What a run did. `findings` are those left after it, or that would be left if it was only a `preview`."""

    findings: Sequence[Finding]
    files: int
    left_in_tests: int = 0
    remedy: Literal["fix", "noqa"] | None = None
    preview: bool = False
    mended: int = 0
    mended_files: int = 0
    baselined: int = 0
    skipped_tests: bool = False
    gaps: int = 0
    """The number of places where a bound may have cost a finding."""
    gone: Mapping[str, int] = field(default_factory=dict)
    """For each baseline, the number of its entries that no longer match a finding."""
    untried: Mapping[str, Applicability] = field(default_factory=dict)
    """The codes whose fixes were not looked for, as the format would not show them, and the best that they may have."""


def render(tally: Tally) -> str:
    return "".join(f"{line}\n" for line in _lines(tally))


def render_gaps(gaps: Iterable[Related]) -> str:
    """A line for each place where the analysis met a bound. Several files may have led to the same one."""
    lines = (f"{where(gap)}: gave up at {gap.message}\n" for gap in gaps)
    return "".join(dict.fromkeys(lines))


def _lines(tally: Tally) -> Iterator[str]:
    if tally.remedy:
        done, planned = ("Fixed", "Would fix") if tally.remedy == "fix" else ("Silenced", "Would silence")
        files = f" in {counted(tally.mended_files, 'file')}" if tally.mended else ""
        yield f"{planned if tally.preview else done} {counted(tally.mended, 'finding')}{files}."
    yield _totals(tally)
    if tally.gaps:
        yield f"Gave up on complex code at {counted(tally.gaps, 'place')}, which may hide a fault (see --verbose)."
    for name, count in tally.gone.items():
        entries = f"1 entry of {visible(name)} is" if count == 1 else f"{count:,} entries of {visible(name)} are"
        yield f"{entries} gone; --write-baseline drops what is gone."
    if tally.findings and (tally.remedy == "fix" or any(f.fix or f.code in tally.untried for f in tally.findings)):
        yield _cures(tally)
    verdicts = Counter(finding.confirmation.verdict for finding in tally.findings if finding.confirmation)
    if verdicts:
        yield f"Verdicts: {', '.join(f'{verdicts[v]} {v}' for v in _MEANINGS if verdicts[v])}."
        yield from (f"  {verdict}: {meaning}" for verdict, meaning in _MEANINGS.items() if verdicts[verdict])


def _totals(tally: Tally) -> str:
    severities = Counter(finding.severity for finding in tally.findings)
    found = ", ".join(counted(severities[level], level) for level in ("error", "warning", "note") if severities[level])
    left = (" would be left" if tally.preview else " left") if tally.mended else ""
    line = f"Checked {counted(tally.files, 'file')}: {found or 'no findings'}{left}."
    if tally.skipped_tests:
        line += " Test functions were not checked for reuse (see --include-tests)."
    elif tally.left_in_tests:
        line += f" Left out {counted(tally.left_in_tests, 'finding')} in test functions (see --include-tests)."
    if tally.baselined:
        line += f" Left out {counted(tally.baselined, 'finding')} in the baseline."
    return line


def _cures(tally: Tally) -> str:
    maybe = Counter(tally.untried[f.code] for f in tally.findings if f.code in tally.untried and not f.fix)
    tried = [finding for finding in tally.findings if finding.fix or finding.code not in tally.untried]
    tiers = Counter(finding.fix.applicability if finding.fix else "none" for finding in tried)
    cures = {"safe": "--fix", "unsafe": "--fix --unsafe-fixes", "none": "a person"}
    needs = [f"{tiers[t]} {'needs' if tiers[t] == 1 else 'need'} {cure}" for t, cure in cures.items() if tiers[t]]
    needs += (f"{maybe[tier]} may have {fix}" for tier, fix in _UNTRIED.items() if maybe[tier])
    return f"Of these, {', '.join(needs)}."
