"""Find the faults in other files that have one of their places in the files that were named, or that rest on them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from keylint.config.lookup import Configuration
from keylint.config.selection import FILE_CODES
from keylint.findings import Finding
from keylint.run.batch import Result
from keylint.run.check import check
from keylint.run.projects import new_project
from keylint.run.tasks import Outcome, Task, plan
from keylint.source.file import Source, display_name
from keylint.source.workspace import Workspace
from keylint.syntax.project import Project


def related_results(
    named: Sequence[Task], configuration: Configuration, perform_round: Callable[[Sequence[Task]], list[Outcome]]
) -> list[Result]:
    """Check the rest of the current folder, changing nothing. Only files with such a fault give a result."""
    paths = {task.path for task in named}
    filenames = set(map(display_name, paths))
    others = [task for task in plan([Path.cwd()], configuration) if task.path not in paths] if named else []
    emptied = new_project(Workspace(Source(display_name(path), path, "", "") for path in paths))
    results = []
    for task, outcome in zip(others, perform_round(others), strict=True):
        findings = outcome.checked.findings
        placed = {f for f in findings if any(place.filename in filenames for place in f.related)}
        # Notes come in hundreds, and each file that is left here is checked once more, with no cache.
        rest = [f for f in findings if f not in placed and f.severity != "note" and f.code not in FILE_CODES]
        if kept := placed | _missing_in(emptied, task, rest):
            results.append(Result(task, replace(outcome.checked, findings=tuple(f for f in findings if f in kept))))
    return results


def _missing_in(project: Project, task: Task, findings: Sequence[Finding]) -> set[Finding]:
    """A helper that only hands a key on, or hands it back unchanged, causes a fault and holds none of its places."""
    source = project.workspace.find_source(str(task.path)) if findings else None
    if source is None:
        return set()
    left = set(map(_places, check(source, project, task.settings, with_fixes=False).findings))
    return {finding for finding in findings if _places(finding) not in left}


def _places(finding: Finding) -> tuple[object, ...]:
    return finding.code, finding.cell, finding.location, finding.related
