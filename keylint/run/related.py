"""Find the faults in other files that have one of their places in the files that were named."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from keylint.config.lookup import Configuration
from keylint.run.batch import Result
from keylint.run.tasks import Outcome, Task, plan
from keylint.source.file import display_name


def related_results(
    named: Sequence[Task], configuration: Configuration, perform_round: Callable[[Sequence[Task]], list[Outcome]]
) -> list[Result]:
    """Check the rest of the current folder, changing nothing. Only files with such a fault give a result."""
    paths = {task.path for task in named}
    filenames = set(map(display_name, paths))
    others = [task for task in plan([Path.cwd()], configuration) if task.path not in paths] if named else []
    results = []
    for task, outcome in zip(others, perform_round(others), strict=True):
        findings = (f for f in outcome.checked.findings if any(place.filename in filenames for place in f.related))
        if kept := tuple(findings):
            results.append(Result(task, replace(outcome.checked, findings=kept)))
    return results
