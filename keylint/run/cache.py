"""Reuse a file's result while its settings, keylint, and every path that its check consulted are unchanged."""

import hashlib
import os
import sys
from collections.abc import Iterable
from dataclasses import asdict, replace
from functools import cache
from importlib import metadata
from pathlib import Path

import keylint
import keylint_rules
from keylint.run.check import CURABLE_CODES, MIGRATED_CODES, Checked
from keylint.run.codec import rebuilt
from keylint.run.projects import takes_shortcuts
from keylint.run.store import Store
from keylint.run.tasks import Outcome, Task
from keylint.source.workspace import Workspace, still_holds
from keylint.syntax.layout import Layout

FOLDER_NAME = ".keylint_cache"
# These choose files, act on a finished result, or count only for what they say of the one file. Any other setting,
# also one that is added later, keys the cache as it is.
_NOT_KEYS = frozenset(
    {
        *("exclude", "extend_exclude", "force_exclude"),
        *("fail_on", "output_format"),
        *("codes", "named", "per_file_ignores", "baseline", "baseline_path"),
    }
)


class Cache:
    """For one round of checks, during which no file is written. `folder` replaces the one in each project's root."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._layout = Layout(Workspace())
        self._root = cache(self._root_of)
        self._stores: dict[tuple[str, frozenset[str], str], Store] = {}
        self._still_holds = cache(still_holds)

    def get(self, task: Task) -> Outcome | None:
        stored = self._store(task).get(_name(task, is_fixable=False)) or self._store(task).get(_name(task, True))
        if stored is None:
            return None
        fields, notebook_text = stored
        checked: Checked = rebuilt(Checked, fields)
        if notebook_text is not None and (source := Workspace().find_source(str(task.path))):
            checked = replace(checked, source=replace(source, text=notebook_text))
        return None if task.remedy and checked.findings else Outcome(checked)

    def put(self, task: Task, outcome: Outcome) -> None:
        if outcome.stamps:
            # A report can read any other source again, but a notebook's check blanks the cells that do not parse.
            source = outcome.checked.source
            notebook_text = source.text if source and source.is_notebook else None
            stored = asdict(replace(outcome.checked, source=None)), notebook_text
            is_fixable = any(finding.code in CURABLE_CODES | MIGRATED_CODES for finding in outcome.checked.findings)
            self._store(task).put(_name(task, is_fixable), stored, outcome.stamps)

    def save(self) -> None:
        for store in self._stores.values():
            store.save()

    def _store(self, task: Task) -> Store:
        settings = repr([value for name, value in vars(task.settings).items() if name not in _NOT_KEYS])
        key = root, codes, _ = self._root(os.path.dirname(task.path)), task.settings.codes_for(task.path), settings
        if key not in self._stores:
            # Findings name files by their paths from the current folder.
            name = _digest([root, os.getcwd(), settings, *sorted(codes), str(takes_shortcuts())])[:32]
            path = (self._folder or Path(root, FOLDER_NAME)) / f"keylint-{name}.json"
            self._stores[key] = Store(path, _build(), self._still_holds)
        return self._stores[key]

    def _root_of(self, folder: str) -> str:
        """The current folder's project, so that the projects nested in it get no caches of their own."""
        here = self._layout.project_root(os.getcwd())
        if here and os.path.join(folder, "").startswith(os.path.join(here, "")):
            return here
        return self._layout.project_root(folder) or os.getcwd()


def _name(task: Task, is_fixable: bool) -> str:
    """A result with nothing to fix serves every format. Of the others, one with fixes and one without are kept."""
    baseline, named = task.settings.baseline, not MIGRATED_CODES.isdisjoint(task.settings.named)
    work = "" if not is_fixable else "fixes" if task.with_fixes else "migration" if named else "plain"
    return "\0".join([str(task.path), work, *sorted(baseline.fingerprints(task.path) if baseline else ())])


@cache
def _build() -> str:
    """The code is part of it, since an editable install or one from git changes without a new version."""
    folders = (Path(package.__path__[0]) for package in (keylint, keylint_rules))
    code = (path.read_text("utf-8") for folder in folders for path in sorted(folder.rglob("[!.]*.py")))
    return _digest([sys.version, metadata.version("keylint"), metadata.version("libcst"), *code])


def _digest(parts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="backslashreplace")).hexdigest()
