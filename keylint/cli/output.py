"""Rendering findings in the format that was asked for."""

import argparse
import os
from collections.abc import Mapping, Sequence

from keylint.cli.about import version
from keylint.findings import Finding
from keylint.report import concise, full, github, statistics
from keylint.report.text import Palette
from keylint.source.file import Source
from keylint.source.workspace import Workspace
from keylint_rules import RULES, page


def render(
    findings: Sequence[Finding], sources: Mapping[str, Source], options: argparse.Namespace, palette: Palette
) -> str:
    workspace = Workspace()

    def source_of(filename: str) -> Source | None:
        return sources.get(filename) or workspace.find_source(os.path.abspath(filename))

    if options.statistics:
        return statistics.render(findings, as_json=options.output_format == "json")
    match options.output_format:
        case "concise":
            return concise.render(findings, palette)
        case "json":
            from keylint.report import json_format

            return json_format.render(findings, source_of)
        case "github":
            return github.render(findings)
        case "sarif":
            from keylint.report import sarif

            return sarif.render(findings, RULES, page, version())
    # After --fix, the calls that stayed are the list of work, and each one says why.
    return full.render(findings, RULES, source_of, palette, fold=not options.fix)
