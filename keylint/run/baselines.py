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
    checked = {baseline.name_of(result.task.path): result for result in results}
    entries: set[Entry] = set()
    for filename, in_file in baseline.by_file.items():
        if (result := checked.get(filename)) and result.checked.is_whole:
            codes = result.task.settings.codes_for(result.task.path)
            met = set(map(within_file, result.checked.baselined))
            entries |= {each for each in in_file if each.code in codes and within_file(each.fingerprint) not in met}
        elif not os.path.lexists(baseline.path.parent / filename):
            entries |= in_file
    return entries


def write(baseline: Baseline, results: Sequence[Result]) -> int:
    """Add the findings and drop what is gone. Entries that this run had no say on stay. Gives the number of entries."""
    entries = {entry for in_file in baseline.by_file.values() for entry in in_file} - gone(baseline, results)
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
