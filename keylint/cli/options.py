"""The command's flags."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from keylint.config.errors import ConfigError
from keylint.config.lookup import Configuration
from keylint.config.patterns import patterns
from keylint.config.selection import Selection, prefixes
from keylint.config.settings import OUTPUT_FORMATS, SEVERITIES
from keylint.source.discovery import SUFFIXES

_EXIT_STATUS = """exit status: 1 if a finding at or above --fail-on remains; 2 for a wrong flag or setting, or a change
that could not be written; else 0. Settings are read from [tool.keylint] in the nearest pyproject.toml."""
_CONFLICTS = {
    "add_noqa": ("fix", "confirm", "ignore_noqa"),
    "config": ("isolated",),
    "confirm_from": ("fix", "diff", "add_noqa", "stdin_filename", "include_related"),
    "diff": ("confirm", "statistics"),
    "write_baseline": ("diff", "add_noqa", "confirm", "confirm_from", "include_related"),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ConfigError(f"{message} (see `keylint --help`)")


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    """Raises `ConfigError` for flags that are wrong, or wrong together."""
    options = parser().parse_intermixed_args(list(map(_as_argument, sys.argv[1:] if arguments is None else arguments)))
    for first, others in _CONFLICTS.items():
        for other in others:
            if getattr(options, first) and getattr(options, other):
                raise ConfigError(f"--{first} cannot be used with --{other}".replace("_", "-"))
    if options.repro and not (options.confirm or options.confirm_from):
        raise ConfigError("--repro needs --confirm or --confirm-from")
    if options.verify is not None and (not options.fix or options.diff):
        raise ConfigError("--verify needs --fix, and cannot be used with --diff")
    if options.confirm_from and options.paths:
        raise ConfigError("--confirm-from takes no paths: the findings name their own files")
    options.stdin = "-" in options.paths or bool(options.stdin_filename)
    if options.stdin and set(options.paths) - {"-"}:
        raise ConfigError("standard input (`-` or --stdin-filename) cannot be checked together with other paths")
    for name in ("include_related", "verify", "write_baseline"):
        if options.stdin and getattr(options, name) not in (None, False):
            raise ConfigError(f"--{name} cannot be used with standard input".replace("_", "-"))
    options.remedy = "noqa" if options.add_noqa else "fix" if options.fix or options.diff else None
    return options


def _as_argument(word: str) -> str:
    """pre-commit and the shell's `*` put no `--` before names, so a source file may look like a flag."""
    is_source = word.startswith("-") and word.lower().endswith(SUFFIXES) and os.path.isfile(word)
    return os.path.join(os.curdir, word) if is_source else word


def configuration(options: argparse.Namespace) -> Configuration:
    names = (
        "force_exclude",
        "include_tests",
        "unsafe_fixes",
        "fail_on",
        "output_format",
        "baseline_path",
        "ignore_noqa",
    )
    overrides = {name: getattr(options, name) for name in names if getattr(options, name) is not None}
    if options.exclude is not None:
        overrides["exclude"] = patterns(Path.cwd(), options.exclude)
    select = None if options.select is None else tuple(options.select)
    selection = Selection(select, tuple(options.extend_select or ()), tuple(options.ignore or ()))
    return Configuration(options.config, options.isolated, selection, overrides, options.write_baseline)


def parser() -> argparse.ArgumentParser:
    command = _Parser(
        prog="keylint",
        usage="keylint [OPTIONS] [PATH ...]",
        description="Find, confirm and fix JAX PRNG key misuse.",
        epilog=_EXIT_STATUS,
        allow_abbrev=False,
    )
    switch = argparse.BooleanOptionalAction
    add = command.add_argument
    add("paths", nargs="*", metavar="PATH", help="files and folders (default: .), or - for standard input")
    add("--explain", nargs="?", const="", metavar="CODE", help="print a rule's page, or list the rules")
    add("--version", action="store_true", help="print the version")

    add = command.add_argument_group("rules").add_argument
    for flag, text in [
        ("--select", "check only these: codes, prefixes, names or ALL, with commas between"),
        ("--extend-select", "check these as well"),
        ("--ignore", "do not check these"),
    ]:
        add(flag, action="extend", type=_selectors, metavar="CODES", help=text)
    add("--include-tests", action=switch, help="report KEY1xx, KEY2xx and KEY901 inside test functions too")
    add("--ignore-noqa", action="store_true", help="report as if there were no `# noqa` comments")
    add("--baseline", dest="baseline_path", type=Path, metavar="FILE", help="leave out the findings in this file")
    add("--write-baseline", action="store_true", help="accept today's findings into the baseline")

    add = command.add_argument_group("files").add_argument
    add("--exclude", action="extend", type=_items, metavar="PATTERNS", help="skip the files and folders that match")
    add("--force-exclude", action=switch, help="skip excluded paths even when they are named")
    add("--include-related", action="store_true", help="also report faults elsewhere that involve a named file")
    add("--stdin-filename", metavar="NAME", help="check standard input as if it were this file")
    add("--config", type=Path, metavar="FILE", help="read settings from this TOML file")
    add("--isolated", action="store_true", help="read no settings from any file")
    add("--jobs", type=_positive, default=_cores(), metavar="N", help="processes to use (default: one a core)")
    add("--no-cache", action="store_true", help="neither read nor write the cache")
    add(
        "--cache-dir",
        type=Path,
        default=os.environ.get("KEYLINT_CACHE_DIR") or None,
        metavar="DIR",
        help="where the cache is (default: KEYLINT_CACHE_DIR, or .keylint_cache in the project's root)",
    )

    add = command.add_argument_group("output").add_argument
    add("--output-format", choices=OUTPUT_FORMATS, help="default: full")
    add("--statistics", action="store_true", help="print a count for each rule instead of the findings")
    add("--verbose", action="store_true", help="also say, on standard error, where the analysis gave up")
    add("--fail-on", choices=SEVERITIES, help="the lowest severity that fails the run (default: warning)")
    add("--exit-zero", action="store_true", help="exit with 0 whatever is found")

    add = command.add_argument_group("changing files").add_argument
    add("--fix", action="store_true", help="apply the fixes that change no random number")
    add("--unsafe-fixes", action=switch, help="also apply fixes that change numbers or what a checkpoint holds")
    add("--verify", metavar="COMMAND", help="with --fix, migrate each PRNGKey that runs of this command show harmless")
    add("--diff", action="store_true", help="print the changes as a patch, and write nothing")
    add("--add-noqa", action="store_true", help="silence each finding with a comment on its line")

    add = command.add_argument_group("confirmation (executes parts of the checked code)").add_argument
    add("--confirm", action="store_true", help="confirm or refute each finding by running its snippet")
    add("--confirm-from", metavar="FINDINGS.json", help="judge earlier findings against the files as they are now")
    add("--repro", type=Path, metavar="DIR", help="write a JAX script for each confirmed finding into this folder")
    return command


def _items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def _selectors(text: str) -> tuple[str, ...]:
    try:
        return prefixes(_items(text) or [text])
    except ConfigError as error:
        raise argparse.ArgumentTypeError(error) from error


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1, not {text!r}")
    return int(text)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
