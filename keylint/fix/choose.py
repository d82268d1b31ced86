"""Choosing the fixes that can be applied together in one pass."""

from bisect import bisect_left, insort
from collections.abc import Iterable

from keylint.findings import Edit, Fix, Position

_Span = tuple[int, Position, Position]


def compatible(fixes: Iterable[Fix]) -> tuple[list[Edit], int]:
    """The edits of each fix that clashes with no earlier one, a shared edit once, and the number of those fixes."""
    edits: set[Edit] = set()
    spans: list[_Span] = []
    count = 0
    for fix in fixes:
        new = set(fix.edits) - edits
        if not fix.edits or any(_clashes(_span(edit), spans) for edit in new):
            continue
        edits |= new
        for edit in new:
            insort(spans, _span(edit))
        count += 1
    return sorted(edits, key=_span), count


def _span(edit: Edit) -> _Span:
    return edit.cell or 0, edit.location, edit.end_location


def _clashes(span: _Span, spans: list[_Span]) -> bool:
    """Spans may touch. Two insertions at one point clash, since their order is unknown."""
    cell, start, end = span
    index = bisect_left(spans, span)
    return any(
        other == span or (other[0] == cell and other[1] < end and start < other[2])
        for other in spans[max(index - 1, 0) : index + 1]
    )
