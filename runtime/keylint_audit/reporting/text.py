"""Findings in the linter's formats, and the lines that close an audit."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from importlib import metadata

from keylint.findings import Finding
from keylint.report import concise, full, github, json_format, sarif
from keylint.report.text import Palette, counted, visible
from keylint_audit.reporting.outcome import Coverage
from keylint_audit.reporting.places import Files
from keylint_rules import RULES, page


def render(findings: Sequence[Finding], output_format: str, files: Files, palette: Palette) -> str:
    match output_format:
        case "concise":
            return concise.render(findings, palette)
        case "json":
            return json_format.render(findings, files.source)
        case "github":
            return github.render(findings)
        case "sarif":
            return sarif.render(findings, RULES, page, metadata.version("keylint"))
    return full.render(findings, RULES, files.source, palette)


def palette_for(is_terminal: bool) -> Palette:
    on_terminal = is_terminal and os.environ.get("TERM") != "dumb"
    return Palette(not os.environ.get("NO_COLOR") and (bool(os.environ.get("FORCE_COLOR")) or on_terminal))


def totals(findings: Sequence[Finding]) -> str:
    severities = Counter(finding.severity for finding in findings)
    return ", ".join(counted(severities[level], level) for level in ("error", "warning", "note") if severities[level])


def closing(coverage: Coverage, result: str, verb: str = "Watched") -> Iterator[str]:
    yield f"{verb} {coverage.draws:,} draw{'' if coverage.draws == 1 else 's'}: {result or 'no findings'}."
    if not coverage.draws:
        yield "No draw of `jax.random` was seen, so this run shows nothing about keys."
    if coverage.cloned:
        yield f"Left out {counted(coverage.cloned, 'repeat')} that `jax.random.clone` allows."
    if coverage.silenced:
        yield f"Left out {counted(coverage.silenced, 'repeat')} that comments or settings silence."
    if coverage.thinned:
        yield f"Memory was capped: of older keys and wide batches, a sample of 1 in {2**coverage.thinned:,} was kept."
    for where in coverage.unwatched:
        yield f"Not watched: draws {visible(where)}."
    yield from map(visible, coverage.remarks)
