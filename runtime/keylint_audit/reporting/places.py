"""From frames to places in files, and what those files' comments and settings say."""

import ast
from dataclasses import dataclass, field
from pathlib import Path

from keylint.config.lookup import Configuration
from keylint.config.settings import Settings
from keylint.findings import Place, Position, Related
from keylint.source.errors import SourceError
from keylint.source.file import Source, display_name, read_source
from keylint_audit.record.stacks import Frame, Stack


@dataclass(frozen=True)
class Files:
    configuration: Configuration
    _sources: dict[Path, Source | None] = field(default_factory=dict)

    def source(self, filename: str) -> Source | None:
        path = Path(filename).resolve()
        if path not in self._sources:
            try:
                self._sources[path] = read_source(Path(filename)) if path.is_file() else None
            except SourceError:
                self._sources[path] = None
        return self._sources[path]

    def settings(self, frame: Frame) -> Settings:
        return self.configuration.settings_in(Path(frame.path).parent if frame.owner == "user" else Path.cwd())

    def place(self, frame: Frame) -> Place:
        source = self.source(frame.path)

        def position(row: int, column: int) -> Position:
            before = source.row_text(None, row).encode()[:column].decode(errors="ignore") if source else " " * column
            return Position(row, len(before) + 1)

        start, end = position(frame.row, frame.column), position(frame.end_row, frame.end_column)
        return Place(display_name(Path(frame.path)), None, start, end)

    def related(self, notes: list[tuple[Frame, str]], but: Frame) -> tuple[Related, ...]:
        """A frame keeps its first note."""
        firsts = {frame: dict(reversed(notes))[frame] for frame, _ in notes if frame is not but}
        return tuple(Related(**vars(self.place(frame)), message=message) for frame, message in firsts.items())

    def call(self, frame: Frame) -> ast.Call | None:
        """The call that the frame is making, if its source can be read."""
        source, place = self.source(frame.path), self.place(frame)
        if source is None:
            return None
        text = source.text[source.offset(None, place.location) : source.offset(None, place.end_location)]
        try:
            expression = ast.parse(f"({text})", mode="eval").body
        except (SyntaxError, ValueError):
            return None
        return expression if isinstance(expression, ast.Call) else None

    def silence(self, code: str, place: Frame, stack: Stack) -> bool:
        """Whether the settings or a comment silence a finding at `place` about the draw at the end of `stack`."""
        settings, path = self.settings(place), Path(place.path)
        if code not in settings.codes_for(path) or self._comment_covers(place, code):
            return True
        # A program that is itself excluded was asked for by name, as when it is named to `keylint`.
        program = next((Path(frame.path) for frame in stack if frame.owner == "user"), path)
        if settings.excludes(path) and (settings.force_exclude or not settings.excludes(program)):
            return True
        # A noqa comment without codes on a call far from the draw is meant for some other tool.
        users = (frame for frame in stack if frame.owner == "user")
        return any(self._comment_covers(frame, code) and not self._comment_covers(frame, "") for frame in users)

    def _comment_covers(self, frame: Frame, code: str) -> bool:
        source = self.source(frame.path)
        rows = range(frame.row, frame.end_row + 1)
        return source is not None and any(source.silences(code, source.offset(None, Position(r, 1))) for r in rows)
