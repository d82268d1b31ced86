"""The `full` format: each finding with its source, laid out like an error of rustc's."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, starmap, takewhile
from operator import attrgetter

from keylint.findings import Finding, Lineage, Place
from keylint.report import concise
from keylint.report.excerpt import Mark, marked_row, width
from keylint.report.text import Palette, counted, footnotes, is_refuted, visible, where
from keylint.rule import Rule
from keylint.source.file import Source

Sources = Callable[[str], Source | None]
_MAX_LISTED_ROWS = 5
_SCREEN_ROWS = 40
_MAX_RECAP = 15


def render(
    findings: Sequence[Finding], rules: Sequence[Rule], sources: Sources, palette: Palette, fold: bool = True
) -> str:
    """The rules that are folded come last, even where `fold` is off, since their findings would bury the bugs."""
    subjects = {rule.code: rule.folded_as for rule in rules if rule.folded_as}
    many = [finding for finding in findings if finding.code in subjects]
    shown = [finding for finding in findings if finding.code not in subjects] + ([] if fold else many)
    blocks = ["\n".join(_block(finding, sources, palette)) + "\n\n" for finding in shown]
    if fold:
        groups = groupby(sorted(many, key=attrgetter("code")), attrgetter("code", "filename"))
        blocks += [_folded(list(in_file), subjects[code], palette) for (code, _), in_file in groups]
    text = "".join(blocks)
    if len(findings) > 1 and text.count("\n") > _SCREEN_ROWS:
        text += "\n" * (not text.endswith("\n\n")) + _recap(findings, palette)
    return text


def _recap(findings: Sequence[Finding], palette: Palette) -> str:
    """The errors in a line each, since the end of a long output is what stays on the screen."""
    errors = sorted((each for each in findings if each.severity == "error" and not is_refuted(each)), key=_harm)
    if not errors:
        return ""
    heading = "The error:" if len(errors) == 1 else f"The {len(errors)} errors, worst first:"
    rest = f"... and {len(errors) - _MAX_RECAP} more, above.\n" if len(errors) > _MAX_RECAP else ""
    return f"{palette.paint('error', heading)}\n{concise.render(errors[:_MAX_RECAP], palette)}{rest}\n"


def _harm(finding: Finding) -> tuple[bool, bool, bool]:
    """Sorts the worst first: misuse before code that went unchecked, a repeat in every step before a single one.

    One use that repeats itself takes the same way twice. Numbers that are frozen while tracing have no way.
    """
    is_single = finding.lineage is not None and len(set(finding.lineage)) > 1
    is_confirmed = finding.confirmation is not None and finding.confirmation.verdict == "confirmed"
    return finding.code.startswith("KEY0"), is_single, not is_confirmed


def _block(finding: Finding, sources: Sources, palette: Palette) -> Iterator[str]:
    marks = [Mark(finding, "^", finding.severity, finding.label)]
    marks += [Mark(site, "-", "frame", site.message) for site in finding.related]
    margin = " " * max(2, *(len(str(mark.place.location.row)) for mark in marks))
    heading = palette.paint(finding.severity, f"{finding.severity}[{finding.code}]")
    yield f"{heading} {palette.paint('strong', visible(finding.message))}"

    by_file: dict[tuple[str, int | None], list[Mark]] = {}
    for mark in marks:
        by_file.setdefault((mark.place.filename, mark.place.cell), []).append(mark)
    for (filename, _), group in by_file.items():
        arrow = "-->" if group[0].place is finding else ":::"
        yield f"{margin}{palette.paint('frame', arrow)} {visible(where(group[0].place))}"
        # A place that still has its context was not found again, so its row now holds other code.
        if not finding.context and (source := sources(filename)):
            yield from _excerpt(source, group, margin, palette)

    def footnote(title: str, text: str) -> str:
        return f"{margin} {palette.paint('frame', '=')} {palette.paint('strong', title)}: {visible(text)}"

    if finding.lineage and not finding.context and not _is_plain_to_see(finding, finding.lineage, sources):
        yield footnote("lineage", "how the uses come by the same key")
        yield from (f"{margin}     {line}" for line in _tree(finding.lineage))
    yield from starmap(footnote, footnotes(finding))


def _is_plain_to_see(finding: Finding, lineage: Lineage, sources: Sources) -> bool:
    """Whether its own excerpt shows every row that the key passes through, and both uses under one name."""

    def code(place: Place) -> str | None:
        source, start, end = sources(place.filename), place.location, place.end_location
        return source.row_text(place.cell, start.row)[start.column - 1 : end.column - 1] if source else None

    shown = {_row(place) for place in (finding, *finding.related) if place.filename == finding.filename}
    is_named_alike = len(set(lineage)) == 1 or code(finding) in map(code, finding.related)
    return is_named_alike and shown.issuperset(_row(step) for way in lineage for step in way[1:-1])


def _row(place: Place) -> str:
    return where(place).rpartition(":")[0]


def _tree(lineage: Lineage) -> Iterator[str]:
    """The steps that the ways have in common, then a branch for each. One use that repeats itself has no branches."""
    ways = list(dict.fromkeys(lineage))
    common = len(list(takewhile(lambda steps: len(set(steps)) == 1, zip(*ways, strict=False))))
    rows = [("", step) for step in ways[0][:common]]
    for way in ways:
        first, rest = ("`- ", "   ") if way is ways[-1] else ("|- ", "|  ")
        rows += [(rest if index else first, step) for index, step in enumerate(way[common:])]
    texts = [branch + visible(step.message) for branch, step in rows]
    widest = max(map(width, texts))
    for text, (_, step) in zip(texts, rows, strict=True):
        yield f"{text}{' ' * (widest - width(text))}  {visible(_row(step))}"


def _excerpt(source: Source, marks: list[Mark], margin: str, palette: Palette) -> Iterator[str]:
    bar = f"{margin} {palette.paint('frame', '|')}"
    yield bar
    marks = sorted(marks, key=lambda mark: mark.place.location)
    for row, on_row in groupby(marks, lambda mark: mark.place.location.row):
        text, *underlines = marked_row(source.row_text(marks[0].place.cell, row), list(on_row), palette)
        yield f"{palette.paint('frame', f'{row:>{len(margin)}} |')} {text}".rstrip()
        yield from (f"{bar} {underline}" for underline in underlines)


def _folded(findings: list[Finding], subject: str, palette: Palette) -> str:
    first = findings[0]
    unit = "line" if first.cell is None else "cell"
    numbers = list(dict.fromkeys(str(finding.cell or finding.location.row) for finding in findings))
    listed = ", ".join(numbers[:_MAX_LISTED_ROWS]) + (", ..." if len(numbers) > _MAX_LISTED_ROWS else "")
    heading = palette.paint(first.severity, f"{first.severity}[{first.code}]")
    uses = f"{counted(len(findings), 'use')} of {subject}"
    return f"{heading} {visible(first.filename)}: {uses} ({unit}{'s' if len(numbers) > 1 else ''} {listed})\n"
