"""The `keylint-audit` command."""

import argparse
import os
import shutil
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING

from keylint.config.errors import ConfigError
from keylint.config.lookup import Configuration
from keylint.config.settings import OUTPUT_FORMATS, SEVERITIES
from keylint.report.text import Palette, visible
from keylint_audit import family
from keylint_audit.family import member
from keylint_audit.hooks import signals
from keylint_audit.program import run_program
from keylint_audit.record import file
from keylint_audit.reporting import text
from keylint_audit.reporting.outcome import outcome
from keylint_audit.reporting.places import Files
from keylint_audit.selfcheck import Refusal, require_working_hooks
from keylint_audit.watch import Watch

if TYPE_CHECKING:
    from keylint_audit.record.process import Process

_CLEAN, _FOUND, _FAILED, _INTERRUPTED = 0, 1, 2, 130


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parse(arguments)
    overrides = {name: value for name in ("fail_on", "output_format") if (value := getattr(options, name))}
    configuration = Configuration(options.config and options.config.absolute(), options.isolated, overrides=overrides)
    files = Files(configuration)
    if status := _guarded(partial(_prepare, options, configuration)):
        return status
    if not options.program:
        return _guarded(partial(_report, [], options, files))
    watch = Watch(options.max_draws)
    family.join(watch.settings, partial(_end, watch, os.getcwd(), options, files))
    if options.max_draws:
        member.stop_with_children()
    return member.finish(run_program(options.program[0], options.program[1:], options.module, member.is_stopped))


def _guarded(step: Callable[[], int | None]) -> int:
    try:
        return step() or _CLEAN
    except (ConfigError, Refusal, file.RecordError, OSError) as error:
        reason = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) else str(error)
        _tell(f"keylint-audit: error: {visible(reason)}\n")
        return _FAILED
    except KeyboardInterrupt:
        return _INTERRUPTED


def _end(watch: Watch, folder: str, options: argparse.Namespace, files: Files, status: int) -> int:
    """However the program ended, and in whichever folder."""

    def conclude() -> int:
        with watch:
            os.chdir(folder)
            processes, saved = _gather(watch, folder, options.record)
        verdict = _report(processes, options, files)
        if was_stopped:
            _tell(f"Ended the program at --max-draws {options.max_draws}.\n")
        return saved or verdict

    was_stopped = member.is_stopped()
    verdict = _guarded(conclude)
    return verdict if was_stopped else status or verdict


@signals.sheltered(float("inf"))
def _gather(watch: Watch, folder: str, path: Path | None) -> tuple[list["Process"], int]:
    """This run's processes, and the status of writing its record."""
    from keylint_audit.record.process import save, within

    children, unwatched = watch.collect()
    member.record.unwatched.update(unwatched)
    ended = member.record.ended(), *children
    processes = within([replace(each, facts=replace(each.facts, folder=folder)) for each in ended])
    hosts = [host for host in {each.facts.host for each in processes} if host is not None]
    if path and len(hosts) == 1:  # Also where a launcher has started this host's process.
        path = file.for_host(path, hosts[0])
    return processes, _guarded(partial(save, path, processes)) if path else _CLEAN


def _parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="keylint-audit",
        usage="%(prog)s [OPTIONS] SCRIPT [ARGS]\n       %(prog)s [OPTIONS] -m MODULE [ARGS]\n"
        "       %(prog)s [OPTIONS] --against FILE --against FILE ...",
        description="Run a program on its own JAX, and report the draws that shared a key.",
        epilog="exit status: the program's if that is not 0; else 1 for findings, 2 if the audit could not run, or 0.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--version", action="version", version=f"%(prog)s {metadata.version('keylint')}")
    add("-m", dest="module", action="store_true", help="run a module, as `python -m` does")
    add("--record", type=Path, metavar="FILE", help="also write the keys of this run's draws, with their places")
    against = "also report the draws that this record's run made too; with no program, compare the records"
    add("--against", type=Path, metavar="FILE", action="append", default=[], help=against)
    add("--max-draws", type=int, metavar="N", help="end the program as Ctrl-C would after about N draws, and report")
    add("--output-format", choices=OUTPUT_FORMATS, help="default: the setting, or full")
    add("--output-file", type=Path, metavar="FILE", help="write the findings here, and not to standard error")
    add("--fail-on", choices=SEVERITIES, help="the lowest severity that fails the run (default: warning)")
    add("--exit-zero", action="store_true", help="exit with 0 in spite of findings")
    settings = parser.add_mutually_exclusive_group().add_argument
    settings("--config", type=Path, metavar="FILE", help="read the settings from this file")
    settings("--isolated", action="store_true", help="read no settings")
    add("program", nargs=argparse.REMAINDER, help="the script or module, and its own arguments")
    options = parser.parse_args(arguments)
    options.program = options.program[options.program[:1] == ["--"] :]
    if not options.program and (not options.against or options.record or options.max_draws or options.module):
        parser.error("name the script or module to run")
    if options.max_draws is not None and options.max_draws < 1:
        parser.error("--max-draws must be at least 1")
    return options


def _prepare(options: argparse.Namespace, configuration: Configuration) -> None:
    """Meet each mistake now that would otherwise show only after a long run."""
    configuration.settings_in(Path.cwd())
    names = [*options.against, *filter(None, (options.record, options.output_file))]
    options.against = [path.resolve() for name in options.against for path in file.named_by(name)]
    if len({path.resolve() for path in names}) < len(names) or len(set(options.against)) < len(options.against):
        raise ConfigError("--record, --output-file and each --against must name different files")
    for path in options.against:
        file.read(path)
    if not options.program and len(options.against) < 2:
        raise ConfigError("with no program, give --against at least two records to compare")
    if options.record:
        file.require_room(options.record)
        options.record = options.record.resolve()
    if options.program and not options.module:
        name = options.program[0]
        if not os.path.exists(name) and (command := shutil.which(name)):
            advice = "leave it out" if name.startswith("python") else f"if it is a Python script, name {command}"
            raise ConfigError(f"`{name}` is a command, and keylint-audit takes the place of `python`: {advice}")
        script = Path(name).resolve(strict=True)
        configuration.settings_in(script.parent)
        if options.output_file and options.output_file.resolve() == script:
            raise ConfigError("--output-file names the script itself")
    if options.output_file:
        options.output_file.parent.mkdir(parents=True, exist_ok=True)
        options.output_file.write_bytes(b"")  # An earlier report must not pass for that of a run that was killed.
    if options.program:
        require_working_hooks()


def _report(own: list["Process"], options: argparse.Namespace, files: Files) -> int:
    from keylint_audit.record.process import stored

    result = outcome([*stored(options.against), *own], files)
    output_format = files.configuration.settings_in(Path.cwd()).output_format
    if options.output_file:
        report = text.render(result.findings, output_format, files, Palette())
        options.output_file.write_text(report, encoding="utf-8", errors="backslashreplace")
    else:
        _tell(text.render(result.findings, output_format, files, text.palette_for(os.isatty(2))))
    closing = text.closing(result.coverage, text.totals(result.findings), "Watched" if own else "Compared")
    _tell("".join(f"{line}\n" for line in closing))
    return _FOUND if result.fails and not options.exit_zero else _CLEAN


def _tell(message: str) -> None:
    """Write to the process's standard error, after the program's own output and whatever it did to `sys.stderr`."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError, ValueError, AttributeError):
            stream.flush()
    with suppress(OSError), open(2, "w", errors="backslashreplace", closefd=False) as errors:
        errors.write(message)
