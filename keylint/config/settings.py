"""The settings that hold for a file, and how a `[tool.keylint]` table becomes them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from keylint.config.baseline import Baseline
from keylint.config.errors import ConfigError, unknown
from keylint.config.patterns import Patterns, patterns
from keylint.config.selection import DEFAULT_CODES, Selection, prefixes
from keylint.findings import Severity
from keylint.knowledge.custom import CustomFunctions

SEVERITIES: tuple[Severity, ...] = ("note", "warning", "error")
OUTPUT_FORMATS = ("full", "concise", "json", "github", "sarif")


@dataclass(frozen=True)
class FileIgnore:
    """One entry of `per-file-ignores`. A negated one applies wherever its pattern does not."""

    files: Patterns
    negated: bool
    prefixes: tuple[str, ...]


@dataclass(frozen=True)
class Settings:
    codes: frozenset[str]
    named: frozenset[str]
    """The codes that were selected one by one."""
    per_file_ignores: tuple[FileIgnore, ...]
    exclude: Patterns
    extend_exclude: Patterns
    force_exclude: bool
    include_tests: bool
    unsafe_fixes: bool
    fail_on: Severity
    output_format: str
    custom: CustomFunctions
    baseline_path: Path | None
    baseline: Baseline | None = None
    """What is at `baseline_path`. It is read once flags have had their say."""
    ignore_noqa: bool = False

    def codes_for(self, path: Path) -> frozenset[str]:
        entries = (entry for entry in self.per_file_ignores if entry.files.cover(path) != entry.negated)
        ignored = tuple(prefix for entry in entries for prefix in entry.prefixes)
        return frozenset(code for code in self.codes if not code.startswith(ignored)) if ignored else self.codes

    def excludes(self, path: Path) -> bool:
        """Whether the path is excluded, itself or through a folder that holds it."""
        return self.exclude.cover(path) or self.extend_exclude.cover(path)


def settings_from(table: Mapping[str, Any], root: Path) -> Settings:
    """Check a `[tool.keylint]` table, whose patterns start from `root`. The empty table gives the defaults."""
    values = {name: _checked(name, value) for name, value in table.items()}
    selection = Selection(values.get("select"), values.get("extend-select", ()), values.get("ignore", ()))
    return Settings(
        codes=selection.over(DEFAULT_CODES),
        named=selection.named,
        per_file_ignores=tuple(
            FileIgnore(patterns(root, [pattern.removeprefix("!")]), pattern.startswith("!"), ignored)
            for pattern, ignored in values.get("per-file-ignores", {}).items()
        ),
        exclude=patterns(root, values.get("exclude", ())),
        extend_exclude=patterns(root, values.get("extend-exclude", ())),
        force_exclude=values.get("force-exclude", False),
        include_tests=values.get("include-tests", False),
        unsafe_fixes=values.get("unsafe-fixes", False),
        fail_on=values.get("fail-on", "warning"),
        output_format=values.get("output-format", "full"),
        baseline_path=root / values["baseline"] if "baseline" in values else None,
        custom=CustomFunctions(
            consumers=values.get("key-consumers", ()),
            ignorers=values.get("key-ignorers", ()),
            makers=values.get("key-makers", ()),
            jit_wrappers=values.get("jit-wrappers", ()),
        ),
    )


def _checked(name: str, value: object) -> Any:
    if name.startswith("confirm"):
        raise ConfigError(f"`{name}` is not a setting: it executes code, so only the --confirm flag turns it on")
    if name not in READERS:
        raise unknown("setting", name, READERS)
    try:
        return READERS[name](value)
    except ConfigError as error:
        raise ConfigError(f"`{name}`: {error}") from error


def _strings(value: object) -> tuple[str, ...]:
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise ConfigError(f"expected a list of strings, not {value!r}")
    return tuple(value)


def _selectors(value: object) -> tuple[str, ...]:
    return prefixes(_strings(value))


def _selectors_by_pattern(value: object) -> dict[str, tuple[str, ...]]:
    if not isinstance(value, dict):
        raise ConfigError(f"expected a table from file patterns to lists of codes, not {value!r}")
    return {pattern: _selectors(selectors) for pattern, selectors in value.items()}


def _dotted_names(value: object) -> tuple[str, ...]:
    names = _strings(value)
    for name in names:
        if not all(part.isidentifier() for part in name.split(".")):
            raise ConfigError(f"expected a dotted name such as `mylib.sample`, not {name!r}")
    return names


def _path(value: object) -> str:
    if not isinstance(value, str) or not value or "\0" in value:
        raise ConfigError(f"expected a file's path, not {value!r}")
    return value


def _boolean(value: object) -> bool:
    if not isinstance(value, bool):
        raise ConfigError(f"expected true or false, not {value!r}")
    return value


def _one_of(choices: Sequence[str], value: object) -> object:
    if value not in choices:
        raise ConfigError(f"expected one of {', '.join(choices)}, not {value!r}")
    return value


READERS: dict[str, Callable[[object], object]] = {
    "select": _selectors,
    "extend-select": _selectors,
    "ignore": _selectors,
    "per-file-ignores": _selectors_by_pattern,
    "exclude": _strings,
    "extend-exclude": _strings,
    "force-exclude": _boolean,
    "include-tests": _boolean,
    "unsafe-fixes": _boolean,
    "fail-on": lambda value: _one_of(SEVERITIES, value),
    "output-format": lambda value: _one_of(OUTPUT_FORMATS, value),
    "baseline": _path,
    "key-consumers": _dotted_names,
    "key-ignorers": _dotted_names,
    "key-makers": _dotted_names,
    "jit-wrappers": _dotted_names,
}
