"""Compare a run's results with their baselines, and write those anew."""

import os
from collections.abc import Sequence
from dataclasses import replace

from keylint.config.baseline import Baseline, Entry, render
from keylint.config.errors import ConfigError
from keylint.config.selection import FILE_CODES
from keylint.fix.errors import FixError
from keylint.fix.write import replace_contents
from keylint.run.batch import Result
from keylint.run.tasks import rests_on_broken_code
from keylint.sites.fingerprint import within_file
from keylint.source.file import display_name


def by_baseline(results: Sequence[Result], own: Baseline | None) -> dict[Baseline, list[Result]]:
    """`own` is the current folder's, which counts even if no file was checked."""
    groups: dict[Baseline, list[Result]] = {own: []} if own else {}
    for result in results:
        if baseline := result.task.settings.baseline:
            groups.setdefault(baseline, []).append(result)
    return groups


def gone(baseline: Baseline, results: Sequence[Result]) -> set[Entry]:
    """The entries whose file no longer exists, or was checked whole for their rule and did not give them."""
    return _without_file(baseline, results).union(*(_not_given(baseline, result) for result in results))


def _without_file(baseline: Baseline, results: Sequence[Result]) -> set[Entry]:
    unchecked = baseline.by_file.keys() - {baseline.name_of(r.task.path) for r in results if r.checked.is_whole}
    missing = (name for name in unchecked if not os.path.lexists(baseline.path.parent / name))
    return {entry for name in missing for entry in baseline.by_file[name]}


def _not_given(baseline: Baseline, result: Result) -> set[Entry]:
    in_file = baseline.by_file.get(baseline.name_of(result.task.path), ()) if result.checked.is_whole else ()
    codes, met = result.task.settings.codes_for(result.task.path), set(map(within_file, result.checked.baselined))
    return {each for each in in_file if each.code in codes and within_file(each.fingerprint) not in met}


def write(baseline: Baseline, results: Sequence[Result]) -> int:
    """Add the findings and drop what is gone. Entries that this run had no say on stay. Gives the number of entries."""
    entries = {entry for in_file in baseline.by_file.values() for entry in in_file}
    for result in results:
        # A fault may only have gone out of sight, in a helper that cannot be read just now.
        if (missing := _not_given(baseline, result)) and not rests_on_broken_code(result.task):
            entries -= missing
    entries -= _without_file(baseline, results)
    for result in results:
        name = baseline.name_of(result.task.path)
        entries |= {Entry(name, f.code, f.fingerprint) for f in result.checked.findings if f.code not in FILE_CODES}
    data = render(entries)
    if baseline.data is None:
        baseline.path.parent.mkdir(parents=True, exist_ok=True)
        baseline.path.touch()
    try:
        if data != baseline.data:
            replace_contents(baseline.path, baseline.data or b"", data)
    except FixError as error:
        raise ConfigError(f"the baseline {display_name(baseline.path)} was left as it was: {error}") from error
    return len(entries)


def once_written(result: Result) -> Result:
    """How a file stands once its findings are in its baseline. That code went unchecked is never accepted."""
    checked = result.checked
    if result.task.settings.baseline is None:
        return result
    left = tuple(finding for finding in checked.findings if finding.code in FILE_CODES)
    added = (finding.fingerprint for finding in checked.findings if finding.code not in FILE_CODES)
    return replace(result, checked=replace(checked, findings=left, baselined=(*checked.baselined, *added)))
