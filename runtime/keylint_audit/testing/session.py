"""Watching each test of a pytest session."""

from __future__ import annotations  # pytest 7 lacks some of the classes that they name.

from collections.abc import Generator
from contextlib import chdir, nullcontext
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from typing import Any

import pytest

from keylint.config.errors import ConfigError
from keylint.config.lookup import Configuration
from keylint.report.text import Palette, counted
from keylint_audit import hooks
from keylint_audit.hooks import children
from keylint_audit.record import run
from keylint_audit.reporting import text
from keylint_audit.reporting.outcome import Coverage, Outcome, outcome
from keylint_audit.reporting.places import Files
from keylint_audit.selfcheck import Refusal, require_working_hooks
from keylint_audit.testing.scope import OneCall

_OUTCOME = pytest.StashKey[tuple[Outcome, str]]()


def _note_child(command: object, environment: children.Environment) -> children.Environment:
    if run.current:
        run.current.unwatched.add("in the processes that tests started")
    return environment


class Session:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._files = Files(Configuration())
        self._test_files: set[str] = set()
        self._is_support = cache(self._looks_like_support)
        self._watched: list[Coverage] = []
        self._with_findings = 0
        try:
            self._files.configuration.settings_in(Path.cwd())
            if not hasattr(config, "workerinput"):  # xdist's controller has checked for its workers.
                require_working_hooks()
        except (ConfigError, Refusal) as error:
            raise pytest.UsageError(f"--keylint: {error}") from error
        hooks.install()
        children.install(_note_child)

    # The newer `wrapper=True` needs a later pluggy than pytest 7 does.
    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, object, None]:
        if item.get_closest_marker("no_keylint"):
            yield
            return
        if isinstance(item, pytest.Function):  # The file of a doctest is code under test.
            self._test_files.add(str(item.path))
        scope = OneCall(self._is_test_file) if self._config.option.keylint_scope == "call" else None
        run.current = record = run.Record(scope.starts_afresh) if scope else run.Record()
        yield
        run.current = None
        process = record.ended()
        repeats = [repeat for repeat in process.repeats if scope is None or scope.holds(repeat)]
        host_draws = [draw for draw in process.host_draws if scope is None or scope.holds_host_draw(draw)]
        # The test's fixtures may still have it in another folder, and a finding's paths are relative.
        with chdir(self._config.invocation_params.dir) if repeats or host_draws else nullcontext():
            found = outcome([replace(process, repeats=repeats, host_draws=host_draws)], self._files)
            item.stash[_OUTCOME] = found, text.render(found.findings, "full", self._files, Palette()).rstrip()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if report.when == "call" and _OUTCOME in item.stash:
            found, findings = item.stash[_OUTCOME]
            del item.stash[_OUTCOME]
            # xdist carries a report's plain attributes from a worker to the controller.
            report.keylint = {"coverage": asdict(found.coverage), "found": bool(found.findings)}
            if found.fails and report.passed and not hasattr(report, "wasxfail"):
                report.outcome, report.longrepr = "failed", findings
            elif findings:
                report.sections.append(("keylint", findings))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if found := getattr(report, "keylint", None):
            self._watched.append(Coverage(**found["coverage"]))
            self._with_findings += found["found"]

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        watched = self._watched
        total = Coverage(
            draws=sum(each.draws for each in watched),
            cloned=sum(each.cloned for each in watched),
            silenced=sum(each.silenced for each in watched),
            thinned=max((each.thinned for each in watched), default=0),
            unwatched=sorted({where for each in watched for where in each.unwatched}),
        )
        drew = counted(sum(each.draws > 0 for each in watched), "test")
        terminalreporter.section("keylint")
        for line in text.closing(total, f"{drew} drew, and {self._with_findings or 'none'} had findings"):
            terminalreporter.line(line)

    def _is_test_file(self, path: str) -> bool:
        return path in self._test_files or self._is_support(path)

    def _looks_like_support(self, path: str) -> bool:
        """A doctest's example, or a module that tests may take helpers from."""
        file, root = Path(path), self._config.rootpath
        folders = file.parent.relative_to(root).parts if file.parent.is_relative_to(root) else ()
        patterns = ("conftest.py", *self._config.getini("python_files"))
        return path.startswith("<doctest ") or "test" in folders or "tests" in folders or any(map(file.match, patterns))
