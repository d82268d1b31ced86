"""Rendering findings in the format that was asked for."""

import argparse
import os
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from keylint.cli.about import version
from keylint.findings import Finding
from keylint.report import concise, full, github, json_format, statistics
from keylint.report.text import Palette
from keylint.source.errors import SourceError
from keylint.source.file import Source, read_source
from keylint_rules import RULES, page


def render(
    findings: Sequence[Finding], sources: Mapping[str, Source], options: argparse.Namespace, palette: Palette
) -> str:
    @cache
    def source_of(filename: str) -> Source | None:
        if filename in sources or not os.path.isfile(filename):  # Opening a pipe a second time would block.
            return sources.get(filename)
        try:
            return read_source(Path(filename))
        except SourceError:
            return None

    if options.statistics:
        return statistics.render(findings, as_json=options.output_format == "json")
    match options.output_format:
        case "concise":
            return concise.render(findings, palette)
        case "json":
            return json_format.render(findings)
        case "github":
            return github.render(findings)
        case "sarif":
            from keylint.report import sarif

            return sarif.render(findings, RULES, page, version())
    # After --fix, the calls that stayed are the list of work, and each one says why.
    return full.render(findings, RULES, source_of, palette, fold=not options.fix)
