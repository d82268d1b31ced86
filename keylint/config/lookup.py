"""Finding the configuration file that governs a folder, and laying flags over it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from keylint.config.baseline import Baseline, read_baseline
from keylint.config.errors import ConfigError
from keylint.config.selection import Selection
from keylint.config.settings import Settings, settings_from
from keylint.source.file import display_name


@dataclass(frozen=True)
class Configuration:
    """Where one run's settings come from. `overrides` holds fields of `Settings` that flags have set."""

    file: Path | None = None
    isolated: bool = False
    selection: Selection = field(default_factory=Selection)
    overrides: Mapping[str, Any] = field(default_factory=dict)
    writes_baseline: bool = False
    consulted: set[Path] = field(default_factory=set, init=False, repr=False)
    """The files of settings and the baselines that were read or looked for."""
    _baselines: dict[Path, Baseline] = field(default_factory=dict, init=False, repr=False)
    _by_folder: dict[Path, Settings] = field(default_factory=dict, init=False, repr=False)

    def settings_in(self, folder: Path) -> Settings:
        """The settings for the files in an absolute folder. Raises `ConfigError`."""
        if folder in self._by_folder:
            return self._by_folder[folder]
        passed = []
        for candidate in [Path.cwd()] if self.file or self.isolated else [folder, *folder.parents]:
            passed.append(candidate)
            if settings := self._by_folder.get(candidate) or self._own_settings(candidate):
                break
        else:
            settings = self._with_flags(settings_from({}, Path.cwd()))
        self._by_folder.update(dict.fromkeys([folder, *passed], settings))
        return settings

    def _own_settings(self, folder: Path) -> Settings | None:
        path = self.file or folder / "pyproject.toml"
        self.consulted.add(path)
        if self.isolated or not (self.file or os.path.isfile(path)):
            return None
        try:
            table = _read_table(path)
            settings = None if table is None else settings_from(table, folder)
        except ConfigError as error:
            raise ConfigError(f"{display_name(path)}: {error}") from error
        return settings and self._with_flags(settings)

    def _with_flags(self, settings: Settings) -> Settings:
        codes, named = self.selection.over(settings.codes), settings.named | self.selection.named
        settings = replace(settings, **{"codes": codes, "named": named, **self.overrides})
        if settings.baseline_path is None:
            return settings
        path = Path(os.path.abspath(settings.baseline_path))
        self.consulted.add(path)
        if path not in self._baselines:
            self._baselines[path] = read_baseline(path, must_exist=not self.writes_baseline)
        return replace(settings, baseline=self._baselines[path])


def _read_table(path: Path) -> dict[str, Any] | None:
    """`[tool.keylint]`, or the whole of a file of keylint's own."""
    try:
        text = path.read_text("utf-8-sig")
        if path.name == "pyproject.toml" and "keylint" not in text:
            return None  # Whatever may be wrong with it, as with a template's, is no business of keylint's.
        import tomllib

        document = tomllib.loads(text)
    except OSError as error:
        raise ConfigError(f"cannot read the file: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"not valid TOML in UTF-8: {error}") from error
    if path.name != "pyproject.toml" and "tool" not in document:
        return document
    tools = document.get("tool")
    table = tools.get("keylint") if isinstance(tools, dict) else None
    if table is not None and not isinstance(table, dict):
        raise ConfigError("`tool.keylint` must be a table")
    return table
