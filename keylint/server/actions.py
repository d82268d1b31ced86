"""The code actions: a finding's own fix, sharing on purpose, a noqa comment, and all safe fixes at once."""

from collections.abc import Iterator
from dataclasses import replace

from lsprotocol import types as lsp

from keylint.config.selection import FILE_CODES
from keylint.findings import Finding, Fix
from keylint.fix.choose import compatible
from keylint.fix.errors import FixError
from keylint.fix.noqa import noqa_fixes
from keylint.run.check import Checked
from keylint.run.mend import MAX_PASSES, fixes_for
from keylint.server.checking import Checker, Review
from keylint.server.documents import FIX_ALL, Buffer, Document, Offer
from keylint.server.sharing import cloning
from keylint.server.translation import Translator
from keylint_rules import RULES

# What tests do on purpose is what other code may do on purpose.
_ABOUT_SHARING = frozenset(rule.code for rule in RULES if rule.quiet_in_tests)


def actions(checker: Checker, offer: Offer) -> list[lsp.CodeAction]:
    """Raises Cancelled, and FixError if the safe fixes break the code or never settle."""
    review = checker.review(offer.about.document, offer.about.others, with_fixes=True)
    translator = Translator(offer.about, review)
    chosen = [f for f in review.checked.findings if f.fingerprint in offer.fingerprints and f.code not in FILE_CODES]
    found = [
        lsp.CodeAction(
            f"{finding.code}: {fix.message}{' (unsafe)' if fix.applicability == 'unsafe' else ''}",
            kind=lsp.CodeActionKind.QuickFix,
            diagnostics=[translator.diagnostic(finding)],
            is_preferred=fix is finding.fix and fix.applicability == "safe",
            edit=_workspace_edit(translator.text_edits(compatible([fix])[0]), offer),
        )
        for finding in chosen
        for fix in _quick_fixes(checker, offer, review, finding)
    ]
    if offer.fixes_all and (edits := translator.differences(_with_safe_fixes(checker, offer, review))):
        found.append(lsp.CodeAction("keylint: apply all safe fixes", kind=FIX_ALL, edit=_workspace_edit(edits, offer)))
    return found


def _quick_fixes(checker: Checker, offer: Offer, review: Review, finding: Finding) -> Iterator[Fix]:
    source = review.checked.source
    assert source and review.project
    if finding.fix and finding.fix.edits:
        yield finding.fix

    def check_after(fix: Fix) -> Checked:
        return checker.review(review.document.edited(compatible([fix])[0]), offer.about.others).checked

    module = review.project.loaded(source)
    if module and finding.code in _ABOUT_SHARING and (clone := cloning(module, finding, review.checked, check_after)):
        yield clone
    yield from noqa_fixes(source, [finding])


def _with_safe_fixes(checker: Checker, offer: Offer, review: Review) -> Document:
    """An editor may apply these on every save, so the setting `unsafe-fixes` does not widen them."""
    if review.settings is None:
        return review.document
    settings = replace(review.settings, unsafe_fixes=False)
    for _ in range(MAX_PASSES):
        edits, _ = compatible(fixes_for(review.checked, settings, "fix"))
        if not edits:
            return review.document
        before, review = review, checker.review(review.document.edited(edits), offer.about.others, with_fixes=True)
        if review.checked.is_whole < before.checked.is_whole:
            raise FixError("the result of the fixes would not parse, which is a fault in keylint")
    raise FixError(f"the fixes had not settled after {MAX_PASSES} passes, which is a fault in keylint")


def _workspace_edit(edits: dict[Buffer, list[lsp.TextEdit]], offer: Offer) -> lsp.WorkspaceEdit:
    if not offer.has_versioned_edits:
        return lsp.WorkspaceEdit(changes={buffer.uri: own for buffer, own in edits.items()})
    return lsp.WorkspaceEdit(
        document_changes=[
            lsp.TextDocumentEdit(lsp.OptionalVersionedTextDocumentIdentifier(buffer.uri, buffer.version), own)
            for buffer, own in edits.items()
        ]
    )
