"""`--fix --verify`: check, run the command, and only then write the files."""

import sys
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from keylint.cli import terminal
from keylint.config.errors import ConfigError
from keylint.findings import Finding
from keylint.fix.choose import compatible
from keylint.fix.errors import FixError
from keylint.fix.splice import apply_edits
from keylint.fix.write import replace_contents
from keylint.report.text import counted, visible
from keylint.run.batch import Result
from keylint.run.check import Checked
from keylint.run.tasks import Outcome, Task
from keylint.source.errors import SourceError
from keylint.source.file import display_name, read_bytes, source_from_bytes
from keylint.verify import calls
from keylint.verify.runs import Command, split
from keylint.verify.search import Search, Verdicts
from keylint_audit.watch import Watch

PerformRound = Callable[[Sequence[Task]], list[Outcome]]


def verified(text: str, tasks: Sequence[Task], perform_round: PerformRound) -> list[Result]:
    """Raises ConfigError, with every file as it was."""
    split(text)
    checks = [replace(task, remedy=None) for task in tasks]
    saved = {task.path: data for task in tasks if (data := _contents(task)) is not None}
    outcomes = zip(tasks, perform_round(checks), strict=True)
    found = [(task, each.checked) for task, each in outcomes if each.checked.findings and task.path in saved]
    raw = {task.path: _raw(checked) for task, checked in found}
    # A fix may hold the edits of calls that the baseline hides, so those must be known too.
    hiding = [replace(t, remedy=None, settings=replace(t.settings, baseline=None)) for t, c in found if c.baselined]
    every = raw | {task.path: _raw(each.checked) for task, each in zip(hiding, perform_round(hiding), strict=True)}
    groups = [
        group
        for task, _ in found
        if raw[task.path]
        for group in calls.groups_in(
            source_from_bytes(saved[task.path], task.path), every[task.path], task.settings.unsafe_fixes
        )
        if any(finding in raw[task.path] for finding in group.findings)
    ]
    verdicts = Verdicts()
    if groups:
        with Watch() as watch:
            command = Command(text, watch, [site for group in groups for site in group.sites])
            verdicts = Search(command, _say).verdicts(groups)
    going = [g for g in groups if g in verdicts.passed or (g.is_allowed and g not in verdicts.blamed)]
    chosen = {finding for group in going for finding in group.findings}

    # The other rules' fixes are made on the migrated text, still in memory.
    drafts = [_draft(task, saved[task.path], every[task.path], chosen) for task, _ in found]
    mended: Counter[object] = Counter()
    changes = []
    for draft, outcome in zip(drafts, perform_round(drafts), strict=True):
        if outcome.failure:
            raise _refusal(draft, outcome.failure)
        after = outcome.change.after if outcome.change else draft.data
        if after is not None and after != saved[draft.path]:
            changes.append((draft, saved[draft.path], after))
            mended[draft.path] = len(chosen.intersection(raw[draft.path]))
            mended[draft.path] += outcome.change.count if outcome.change else 0
    _write_all(changes)
    _say(_summary(sum(map(len, every.values())), going, verdicts))

    blamed = {finding: cause for group, cause in verdicts.blamed.items() for finding in group.findings}
    results = []
    for task, outcome in zip(tasks, perform_round(checks), strict=True):
        causes = (blamed.get(finding) for finding in raw.get(task.path, ()) if finding not in chosen)
        findings = (_kept(f, next(causes, None)) if f.code == calls.CODE else f for f in outcome.checked.findings)
        results.append(Result(task, replace(outcome.checked, findings=tuple(findings)), mended[task.path]))
    return results


def _raw(checked: Checked) -> list[Finding]:
    return [finding for finding in checked.findings if finding.code == calls.CODE]


def _contents(task: Task) -> bytes | None:
    try:
        return read_bytes(task.path) if task.path.is_file() else None
    except SourceError:  # Its check gives the cause.
        return None


def _draft(task: Task, data: bytes, raw: Sequence[Finding], chosen: set[Finding]) -> Task:
    edits, _ = compatible(calls.fixes([finding for finding in raw if finding in chosen], raw))
    try:
        data = apply_edits(data, task.path, edits) if edits else data
    except FixError as error:
        raise _refusal(task, str(error)) from error
    return replace(task, data=data, settings=replace(task.settings, codes=task.settings.codes - {calls.CODE}))


def _write_all(changes: Sequence[tuple[Task, bytes, bytes]]) -> None:
    """All or none, as only the whole was verified."""
    try:
        for task, before, after in changes:
            try:
                replace_contents(task.path, before, after)
            except FixError as error:
                raise _refusal(task, str(error)) from error
    except BaseException:
        for task, before, after in changes:
            with suppress(FixError):  # It does not hold `after`, so it was not written.
                replace_contents(task.path, after, before)
        raise


def _refusal(task: Task, cause: str) -> ConfigError:
    return ConfigError(f"{display_name(task.path)} cannot be fixed: {cause}; nothing was changed")


def _kept(finding: Finding, cause: str | None) -> Finding:
    if cause is None:
        return finding
    return replace(
        finding,
        message=f"this `PRNGKey` stays raw: with a typed key, the command {cause}",
        help="mend what needs the raw key, or add `# noqa: KEY401` so that no later --fix migrates it",
        label="a raw key",
        related=(),
        fix=None,
    )


def _summary(total: int, going: Sequence[calls.Group], verdicts: Verdicts) -> str:
    migrated = sum(len(group.findings) for group in going)
    shown = sum(len(group.sites & verdicts.reached) for group in verdicts.passed)
    blamed = sum(len(group.findings) for group in verdicts.blamed)
    return (
        f"Of {counted(total, '`PRNGKey` call')}, {shown} verified and migrated, {migrated - shown} not seen "
        f"to run and migrated by analysis alone, {total - migrated} left raw ({blamed} by what a run showed)."
    )


def _say(line: str) -> None:
    terminal.write(sys.stderr, f"{visible(line)}\n")
