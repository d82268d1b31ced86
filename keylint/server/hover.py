"""What the editor shows over a key: where it comes from, and what uses it."""

from lsprotocol import types as lsp
from pygls.workspace import PositionCodec

from keylint.facts import Span
from keylint.findings import Position
from keylint.flow.analysis import history
from keylint.report.text import visible
from keylint.rewrite.sites import Site, UnsureError
from keylint.server.checking import Checker
from keylint.server.documents import BOM, Hover, rows_of
from keylint.source.file import is_notebook
from keylint.syntax import ir


def hover(checker: Checker, request: Hover) -> lsp.Hover | None:
    """None unless the cursor is on a key. Raises Cancelled."""
    document = request.about.document
    review = checker.review(document, request.about.others)
    source, project = review.checked.source, review.project
    if not (source and project and review.settings and (module := project.loaded(source))):
        return None
    number, buffer = next((n, each) for n, each in enumerate(document.buffers, 1) if each.uri == request.uri)
    rows = rows_of(buffer.text)
    at = PositionCodec(request.about.encoding).position_from_client_units(rows, request.position)
    if not buffer.is_python or not rows[at.line][at.character : at.character + 1].strip():
        return None
    column = at.character + 1 - (at.line == 0 and rows[0].startswith(BOM))
    offset = source.offset(number if is_notebook(document.path) else None, Position(at.line + 1, column))
    try:
        site = Site.at(Span(module, offset, offset + 1))
    except UnsureError:
        return None
    node = site.node
    if isinstance(node, ir.Parameter):
        node = next(iter(site.variable(node.name).reads_after(node)), node)
    here = Span(module, node.start, node.end)
    lines = [
        line
        for heading, steps in history(project, module, review.settings.custom, node)
        for line in (heading, *(f"- {words}  ({span.line(here)})" for span, words in steps))
    ]
    text = "\n".join(map(visible, lines))
    return lsp.Hover(lsp.MarkupContent(lsp.MarkupKind.PlainText, text)) if text else None
