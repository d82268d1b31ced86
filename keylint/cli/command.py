"""One run of the command, from flags to exit status."""

import argparse
import os
import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from keylint.cli import about, output, terminal
from keylint.cli.batches import without_repeats
from keylint.cli.options import configuration, parse
from keylint.config.errors import ConfigError
from keylint.config.lookup import Configuration
from keylint.config.selection import FILE_CODES
from keylint.config.settings import SEVERITIES
from keylint.findings import Finding, Severity
from keylint.report import concise, summary
from keylint.report.text import counted, is_refuted, visible
from keylint.run import baselines
from keylint.run.batch import Result, once_changed, perform_all, settle
from keylint.run.cache import FOLDER_NAME, Cache
from keylint.run.check import in_order, unchecked, untried_fixes
from keylint.run.related import related_results
from keylint.run.tasks import Outcome, Task, is_forced_out, plan
from keylint.source.errors import SourceError
from keylint.source.file import Source, display_name, read_stream

_CLEAN, _FOUND, _FAILED = 0, 1, 2


def run(arguments: Sequence[str] | None) -> int:
    try:
        return _dispatch(parse(arguments))
    except ConfigError as error:
        terminal.complain(str(error))
    except OSError as error:
        terminal.complain(f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error))
    return _FAILED


def _dispatch(options: argparse.Namespace) -> int:
    if options.version or options.explain is not None:
        terminal.write(
            sys.stdout, f"keylint {about.version()}\n" if options.version else about.explain(options.explain)
        )
        return _CLEAN
    config = configuration(options)
    here = config.settings_in(Path.cwd())
    options.output_format, options.baseline = here.output_format, here.baseline
    shows_fixes = options.output_format in ("json", "sarif") or options.statistics
    options.with_fixes = shows_fixes or options.remedy == "fix" or here.unsafe_fixes
    if options.statistics and options.output_format in ("github", "sarif"):
        raise ConfigError(f"--statistics cannot be printed in the {options.output_format} format")
    if options.confirm_from:
        return _judge_again(options, config)
    if options.stdin:
        return _check_standard_input(options, config)
    tasks = plan(map(Path, options.paths or ["."]), config, options.remedy)
    if options.write_baseline and not (here.baseline or any(task.settings.baseline for task in tasks)):
        raise ConfigError("--write-baseline needs --baseline FILE, or the setting `baseline`")
    perform_round = partial(_perform_round, options)

    def related() -> list[Result]:
        if not (options.include_related and tasks):
            return []
        others = [replace(task, with_fixes=options.with_fixes) for task in plan([Path.cwd()], config)]
        return related_results(tasks, others, perform_round, partial(_open_cache, options))

    if options.diff:
        outcomes, others = perform_round(tasks), related()
        outcomes += [Outcome(other.checked) for other in others]
        return _preview([*tasks, *(other.task for other in others)], outcomes, options)
    started = time.time()
    if options.verify is None:
        results = settle(tasks, perform_round) + related()
    else:
        from keylint.cli.verifying import verified

        results = verified(options.verify, tasks, perform_round) + related()
    if options.include_related:
        results = without_repeats(results, options.paths, options.cache_dir or Path(FOLDER_NAME), started)
    return _report(_write_baselines(results, options) if options.write_baseline else results, options)


def _write_baselines(results: Sequence[Result], options: argparse.Namespace) -> list[Result]:
    for baseline, group in baselines.by_baseline(results, options.baseline).items():
        count = counted(baselines.write(baseline, group), "finding")
        terminal.write(sys.stderr, f"Wrote {count} to {visible(display_name(baseline.path))}.\n")
    return list(map(baselines.once_written, results))


def _open_cache(options: argparse.Namespace, unsaved: Sequence[Source] = ()) -> Cache | None:
    return None if options.no_cache or options.stdin else Cache(options.cache_dir, unsaved)


def _perform_round(options: argparse.Namespace, tasks: Sequence[Task]) -> list[Outcome]:
    cache = _open_cache(options)
    tasks = [replace(task, with_fixes=options.with_fixes) for task in tasks]
    with terminal.progress("Checking", len(tasks), "file") as step:
        return perform_all(tasks, options.jobs, step, cache)


def _check_standard_input(options: argparse.Namespace, config: Configuration) -> int:
    if sys.stdin is None:
        raise ConfigError("standard input is closed")
    path = Path(os.path.abspath(options.stdin_filename or "-"))
    task = Task(path, config.settings_in(path.parent), options.remedy)
    try:
        # An editor replaces its buffer with what comes back, so all of the text goes back, whatever else happens.
        data = sys.stdin.buffer.read() if _echoes_source(options) else read_stream(sys.stdin.buffer, path)
    except SourceError as error:
        return _report([Result(task, unchecked(path, task.settings, error))], options)
    tasks = [] if is_forced_out(path, config) else [replace(task, data=data)]
    outcomes = _perform_round(options, tasks)
    if options.diff:
        return _preview(tasks, outcomes, options)
    if _echoes_source(options):
        terminal.write(sys.stdout, next((outcome.change.after for outcome in outcomes if outcome.change), data))
    return _report(list(map(once_changed, tasks, outcomes)), options)


def _echoes_source(options: argparse.Namespace) -> bool:
    return bool(options.stdin and options.remedy and not options.diff)


def _report(results: Sequence[Result], options: argparse.Namespace) -> int:
    findings = in_order(finding for result in results for finding in result.checked.findings)
    sources = {source.filename: source for result in results if (source := result.checked.source)}
    if options.confirm:
        from keylint.cli.confirming import with_verdicts

        findings = with_verdicts(findings, sources, options.repro)
    stream = sys.stderr if options.stdin and options.remedy else sys.stdout
    terminal.write(stream, output.render(findings, sources, options, terminal.palette(stream)))
    _close(results, findings, options)
    return _status(results, findings, options)


def _preview(tasks: Sequence[Task], outcomes: Sequence[Outcome], options: argparse.Namespace) -> int:
    from keylint.fix.diff import patch

    changes = ((task.path, outcome.change) for task, outcome in zip(tasks, outcomes, strict=True))
    terminal.write_patch(b"".join(patch(path, change.before, change.after) for path, change in changes if change))
    results = list(map(once_changed, tasks, outcomes))
    findings = [finding for outcome in outcomes for finding in outcome.checked.findings]
    skipped = [finding for finding in findings if finding.code in FILE_CODES]
    terminal.write(sys.stderr, concise.render(skipped, terminal.palette(sys.stderr)))
    _close(results, [finding for result in results for finding in result.checked.findings], options)
    return _status(results, findings, options)  # Nothing was written, so every finding remains.


def _judge_again(options: argparse.Namespace, config: Configuration) -> int:
    from keylint.cli.confirming import earlier_findings, unless_moved, with_verdicts

    stored = in_order(earlier_findings(options.confirm_from, config.selection))
    findings = unless_moved(stored, with_verdicts(stored, {}, options.repro), config)
    terminal.write(sys.stdout, output.render(findings, {}, options, terminal.palette(sys.stdout)))
    terminal.write(sys.stderr, summary.render(summary.Tally(findings, len({f.filename for f in findings}))))
    fail_on = config.settings_in(Path.cwd()).fail_on
    return _FOUND if not options.exit_zero and any(_fails(finding, fail_on) for finding in findings) else _CLEAN


def _close(results: Sequence[Result], findings: Sequence[Finding], options: argparse.Namespace) -> None:
    for result in results:
        if result.failure:
            terminal.complain(f"{display_name(result.task.path)} was left as it was: {result.failure}")
    gaps = dict.fromkeys(gap for result in results for gap in result.checked.gaps)
    if options.verbose:
        terminal.write(sys.stderr, summary.render_gaps(gaps))
    groups = {} if options.write_baseline else baselines.by_baseline(results, options.baseline)
    gone = {display_name(baseline.path): len(baselines.gone(baseline, group)) for baseline, group in groups.items()}
    tally = summary.Tally(
        findings,
        files=len(results),
        left_in_tests=sum(result.checked.left_in_tests for result in results),
        skipped_tests=any(result.checked.skipped_tests for result in results),
        gaps=len(gaps),
        remedy=options.remedy,
        preview=options.diff,
        mended=sum(result.mended for result in results),
        mended_files=sum(bool(result.mended) for result in results),
        baselined=sum(len(result.checked.baselined) for result in results),
        gone={name: count for name, count in gone.items() if count},
        untried={} if options.with_fixes else untried_fixes(result.task.settings for result in results),
    )
    terminal.write(sys.stderr, summary.render(tally))


def _status(results: Sequence[Result], findings: Sequence[Finding], options: argparse.Namespace) -> int:
    if any(result.failure for result in results):
        return _FAILED
    tasks = (result.task for result in results if result.checked.findings or result.mended)
    fail_on = {display_name(task.path): task.settings.fail_on for task in tasks}
    failing = any(_fails(finding, fail_on[finding.filename]) for finding in findings)
    return _FOUND if failing and not options.exit_zero else _CLEAN


def _fails(finding: Finding, fail_on: Severity) -> bool:
    return SEVERITIES.index(finding.severity) >= SEVERITIES.index(fail_on) and not is_refuted(finding)
