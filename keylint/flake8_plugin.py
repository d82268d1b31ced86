"""The flake8 plugin, which gives the command's findings at the same places."""

import argparse
import ast
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

from keylint.config.errors import ConfigError
from keylint.config.lookup import Configuration
from keylint.config.selection import FILE_CODES, Selection, names_only_opt_in_rules
from keylint.findings import Finding
from keylint.report.text import visible
from keylint.run.check import check_text
from keylint.run.projects import Projects
from keylint.source.file import Source, is_notebook


class Plugin:
    configuration: ClassVar[Configuration] = Configuration()
    projects: ClassVar[Projects] = Projects()
    reads_noqa: ClassVar[bool] = True

    def __init__(self, tree: ast.AST, lines: list[str], filename: str) -> None:
        # Asking for `tree` is what makes flake8 run a plugin once a file. On standard input only `lines` has the text.
        self.text = "".join(lines)
        self.path = Path(os.path.abspath(filename))

    @staticmethod
    def add_options(parser: Any) -> None:
        for flag, action, text in [
            ("--keylint-config", "store", "Read keylint's settings from this TOML file."),
            ("--keylint-isolated", "store_true", "Ignore [tool.keylint] in pyproject.toml."),
            ("--keylint-include-tests", "store_true", "Report shared keys in test functions too."),
        ]:
            parser.add_option(flag, action=action, parse_from_config=True, help=text)

    @classmethod
    def parse_options(cls, options: argparse.Namespace) -> None:
        # flake8's own default-off list is undone by any --ignore, so KEY9xx runs only if it is asked for by name.
        asked_for = (*(options.select or ()), *(options.extend_select or ()))
        cls.projects = Projects()
        cls.reads_noqa = not options.disable_noqa
        cls.configuration = Configuration(
            file=Path(options.keylint_config) if options.keylint_config else None,
            isolated=options.keylint_isolated,
            selection=Selection(extend_select=tuple(filter(names_only_opt_in_rules, asked_for))),
            overrides={"named": Selection(asked_for).named}
            | ({"include_tests": True} if options.keylint_include_tests else {}),
        )

    def run(self) -> Iterator[tuple[int, int, str, type]]:
        try:
            settings = self.configuration.settings_in(self.path.parent)
        except ConfigError as error:
            # Raising would end flake8's whole run, and an editor would show nothing.
            yield 1, 0, visible(f"KEY002 not checked, because the configuration is wrong: {error}"), type(self)
            return
        # flake8 has no way to name a cell.
        if is_notebook(self.path) or settings.excludes(self.path):
            return
        checked = check_text(self.text, self.path, settings, self.projects, line_noqa=False, with_fixes=False)
        for finding in checked.findings:
            if self.reads_noqa and checked.source and _is_silenced_unknown_to_flake8(finding, checked.source):
                continue
            message = visible(f"{finding.code} {finding.message}")
            yield finding.location.row, finding.location.column - 1, message, type(self)


def _is_silenced_unknown_to_flake8(finding: Finding, source: Source) -> bool:
    """What flake8 can silence is left to it, so that its plugins see that the comment is needed."""
    code, offset = finding.code, source.offset(None, finding.location)
    return (
        code not in FILE_CODES and source.silences(code, offset) and not source.comments.silence_in_flake8(code, offset)
    )
