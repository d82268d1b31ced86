"""The edits of `--add-noqa`."""

import re
from collections import defaultdict
from collections.abc import Iterable

from keylint.findings import Edit, Finding, Fix
from keylint.source.file import Source
from keylint.source.lines import Line
from keylint.source.noqa import LINE_DIRECTIVE

_MUST_COME_FIRST = re.compile(r"#\s*type:")


def noqa_fixes(source: Source, findings: Iterable[Finding]) -> list[Fix]:
    """A fix for each finding. Those on one line share one edit."""
    codes: defaultdict[Line, list[str]] = defaultdict(list)
    for finding in findings:
        codes[source.comments.line_at(source.offset(finding.cell, finding.location))].append(finding.code)
    return [
        Fix("safe", "add a noqa comment", (_edit(source, line, ", ".join(sorted(set(on_line)))),))
        for line, on_line in codes.items()
        for _ in on_line
    ]


def _edit(source: Source, line: Line, codes: str) -> Edit:
    # flake8 reads only a line's first directive, so one that is there already grows.
    directive = LINE_DIRECTIVE.search(source.text, line.comment, line.end)
    if directive and directive["codes"]:
        offset, content = directive.end(), f", {codes}"
    elif line.comment < line.end and not _MUST_COME_FIRST.match(source.text, line.comment):
        # `ruff format` does not wrap a line for the length of a comment that starts with `noqa`.
        offset, content = line.comment, f"# noqa: {codes}  "
    else:
        offset, content = line.start + len(source.text[line.start : line.end].rstrip()), f"  # noqa: {codes}"
    return source.edit(offset, offset, content)
