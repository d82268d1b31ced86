"""Print a finding once when pre-commit cuts a long list of files into several runs, one after another.

A fault with places in two batches is found by both. Nothing tells a run that it is a batch, so one whose list is long
enough to have been cut leaves a note in the cache's folder for the next.
"""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from keylint.run.batch import Result

_SHORTEST_CUT_LIST = 28_000
"""In characters. pre-commit cuts at about 30,000 on Windows, and at 131,072 elsewhere."""
_SECONDS_TO_NEXT_BATCH = 30


def without_repeats(results: list[Result], paths: Sequence[str], folder: Path, started: float) -> list[Result]:
    """Leave out what earlier batches printed. They have already failed the hook for it."""
    if os.environ.get("PRE_COMMIT") != "1":
        return results
    note = folder / f"keylint-{os.getppid():032x}.tmp"
    named, printed = [], []
    with suppress(OSError, ValueError):
        earlier_named, earlier_printed = json.loads(note.read_bytes())
        # Batches share no file, so an overlap is another hook of the same run.
        if started - note.stat().st_mtime < _SECONDS_TO_NEXT_BATCH and set(earlier_named).isdisjoint(paths):
            named, printed = earlier_named, earlier_printed
        note.unlink()
    seen = set(printed)
    if sum(map(len, paths)) + len(paths) >= _SHORTEST_CUT_LIST:
        printed += (finding.fingerprint for result in results for finding in result.checked.findings)
        with suppress(OSError):
            note.write_text(json.dumps([[*named, *paths], printed]), "ascii")

    def unprinted(result: Result) -> Result:
        findings = tuple(finding for finding in result.checked.findings if finding.fingerprint not in seen)
        return replace(result, checked=replace(result.checked, findings=findings))

    return list(map(unprinted, results)) if seen else results
