"""Find the faults in other files that have one of their places in the files that were named, or that rest on them."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from keylint.config.selection import FILE_CODES
from keylint.findings import Finding
from keylint.run.batch import Result
from keylint.run.cache import Cache
from keylint.run.check import check
from keylint.run.projects import Projects
from keylint.run.tasks import Outcome, Task
from keylint.source.file import Source, display_name
from keylint.syntax.project import Project


def related_results(
    named: Sequence[Task],
    others: Sequence[Task],
    perform_round: Callable[[Sequence[Task]], list[Outcome]],
    open_cache: Callable[[Sequence[Source]], Cache | None],
) -> list[Result]:
    """Check those of the `others` that are not named, changing nothing. Only files with such a fault give a result."""
    paths = {task.path for task in named}
    filenames = set(map(display_name, paths))
    others = [task for task in others if task.path not in paths]
    outcomes, results = perform_round(others), []
    empty = [Source(display_name(path), path, "", "") for path in paths]
    cache = open_cache(empty)
    emptied = cache.projects if cache else Projects(empty)
    for task, outcome in zip(others, outcomes, strict=True):
        findings = outcome.checked.findings
        placed = {f for f in findings if any(place.filename in filenames for place in f.related)}
        # Notes come in hundreds, and a file that is left here is checked once more if it rests on a named one.
        rest = [f for f in findings if f not in placed and f.severity != "note" and f.code not in FILE_CODES]
        is_apart = not rest or (cache and cache.get(task))
        if kept := placed if is_apart else placed | _missing_in(emptied.around(task.path), task, rest):
            results.append(Result(task, replace(outcome.checked, findings=tuple(f for f in findings if f in kept))))
    return results


def _missing_in(project: Project, task: Task, findings: Sequence[Finding]) -> set[Finding]:
    """A helper that only hands a key on, or hands it back unchanged, causes a fault and holds none of its places."""
    source = project.workspace.find_source(str(task.path))
    if source is None:
        return set()
    left = set(map(_places, check(source, project, task.settings, with_fixes=False).findings))
    return {finding for finding in findings if _places(finding) not in left}


def _places(finding: Finding) -> tuple[object, ...]:
    return finding.code, finding.cell, finding.location, finding.related
