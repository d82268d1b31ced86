"""The `keylint-audit` command."""

import argparse
import os
import shutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from keylint.config.errors import ConfigError
from keylint.config.lookup import Configuration
from keylint.config.settings import OUTPUT_FORMATS, SEVERITIES
from keylint.report.text import Palette, visible
from keylint_audit import hooks
from keylint_audit.program import run_program
from keylint_audit.record import run
from keylint_audit.reporting import text
from keylint_audit.reporting.outcome import outcome
from keylint_audit.reporting.places import Files
from keylint_audit.selfcheck import Refusal, require_working_hooks

_CLEAN, _FOUND, _FAILED, _INTERRUPTED = 0, 1, 2, 130


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parse(arguments)
    overrides = {name: value for name in ("fail_on", "output_format") if (value := getattr(options, name))}
    configuration = Configuration(options.config and options.config.absolute(), options.isolated, overrides=overrides)
    folder, process, status = Path.cwd(), os.getpid(), 0
    try:
        _prepare(options, configuration)
        hooks.install()
        run.current = record = run.Record()
        status = run_program(options.program[0], options.program[1:], is_module=options.module)
        if os.getpid() != process:  # A child that the program forked has run to its end.
            return status
        run.current = None
        os.chdir(folder)
        fails = _report(record, options, Files(configuration))
    except (ConfigError, Refusal, OSError) as error:
        reason = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) else str(error)
        _tell(f"keylint-audit: error: {visible(reason)}\n")
        return status or _FAILED
    except KeyboardInterrupt:
        return _INTERRUPTED
    return status or (_FOUND if fails and not options.exit_zero else _CLEAN)


def _parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="keylint-audit",
        usage="%(prog)s [OPTIONS] SCRIPT [ARGS]\n       %(prog)s [OPTIONS] -m MODULE [ARGS]",
        description="Run a program on its own JAX, and report the draws that shared a key.",
        epilog="exit status: the program's if that is not 0; else 1 for findings, 2 if the audit could not run, or 0.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--version", action="version", version=f"%(prog)s {metadata.version('keylint')}")
    add("-m", dest="module", action="store_true", help="run a module, as `python -m` does")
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
    if not options.program:
        parser.error("name the script or module to run")
    return options


def _prepare(options: argparse.Namespace, configuration: Configuration) -> None:
    """Meet each mistake now that would otherwise show only after a long run."""
    configuration.settings_in(Path.cwd())
    if not options.module:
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
    require_working_hooks()


def _report(record: run.Record, options: argparse.Namespace, files: Files) -> bool:
    result = outcome(record, record.repeats(), record.host_draws, files)
    output_format = files.configuration.settings_in(Path.cwd()).output_format
    if options.output_file:
        report = text.render(result.findings, output_format, files, Palette())
        options.output_file.write_text(report, encoding="utf-8", errors="backslashreplace")
    else:
        _tell(text.render(result.findings, output_format, files, text.palette_for(os.isatty(2))))
    _tell("".join(f"{line}\n" for line in text.closing(result.coverage, text.totals(result.findings))))
    return result.fails


def _tell(message: str) -> None:
    """Write to the process's standard error, after the program's own output and whatever it did to `sys.stderr`."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError, ValueError, AttributeError):
            stream.flush()
    with suppress(OSError), open(2, "w", errors="backslashreplace", closefd=False) as errors:
        errors.write(message)
