"""Repeats across processes as findings, with a record's places found again in today's files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from keylint.findings import Context, Finding, Severity
from keylint.report.text import counted
from keylint.source.file import display_name
from keylint_audit.record.process import Process, code_of
from keylint_audit.record.stacks import Frame, Stack, calls, interned, users_first
from keylint_audit.reporting.across import Kind, Match, Side, compare
from keylint_audit.reporting.places import Files
from keylint_audit.reporting.wording import MAX_CALLS, finding, way_to, with_lineage

CODE = "KEY602"


@dataclass
class Comparison:
    files: Files
    placed: list[tuple[Frame, Finding]] = field(default_factory=list)
    silenced: int = 0
    remarks: list[str] = field(default_factory=list)
    _lost: dict[Frame, str] = field(default_factory=dict)
    _moved: dict[tuple[Frame, Process], Frame] = field(default_factory=dict)

    def add(self, processes: Sequence[Process]) -> None:
        groups: dict[tuple[Kind, Frame | None], list[Match]] = {}
        overlap = 0
        for match, kind in compare(processes):
            if kind == "overlap":
                overlap += match.keys
            elif self.files.silence(CODE, place := self._place(match.later), self._stack(match.later)):
                self.silenced += match.keys
            else:
                groups.setdefault((kind, None if kind == "set-up" else place), []).append(match)
        self.placed += [self._finding(kind, matches) for (kind, _), matches in groups.items()]
        if overlap:
            self.remarks.append(f"Left out {counted(overlap, 'key')} of steps that were run again after a checkpoint.")
        self.remarks += _not_compared(processes)
        if lost := sorted({display_name(Path(frame.path)) for frame in self._lost}):
            self.remarks.append(f"Not found again, and so given as recorded: lines of {', '.join(lost)}.")

    def _finding(self, kind: Kind, matches: list[Match]) -> tuple[Frame, Finding]:
        match = max(matches, key=lambda each: each.keys)
        earlier, later, place = match.earlier, match.later, self._place(match.later)
        sampler, other = f"`{later.origin.sampler.name}`", _name(earlier.process)
        if later.process.record:
            sampler += f" in {_name(later.process)}"
        severity: Severity = "warning"
        match kind:
            case "replay":
                message = f"{sampler} replays {other} from its first step on, as after a resume"
                advice = "save and restore the key or the streams with the checkpoint, or fold in the global step"
                severity = "error"
            case "process":
                message = f"{sampler} draws from the same keys at the same steps as {other}"
                advice = "fold `jax.process_index()`, or the worker's own number, into the key"
            case "sweep":
                there = f"step {earlier.step + 1} there" if match.lead else f"`{earlier.origin.sampler.name}`"
                message = f"{sampler} draws from keys that {other} used at other steps, as in a sweep"
                message += f": step {later.step + 1} here has the key of {there}"
                advice = "make one key from each run's seed, and derive the others by `split` or `fold_in`"
            case _:
                message = f"{sampler} draws from the same keys as {other}, as initialisation or evaluation may"
                advice, severity = "if the runs must be independent, give each a seed of its own", "note"
        message += f" ({counted(sum(each.keys for each in matches), 'key')})"
        notes = [(frame, "drawn here") for frame in self._stack(later)[-1:]]
        notes.append((self._place(earlier), f"the draw of {other}"))
        further = dict.fromkeys(self._place(each.later) for each in matches)
        notes += [(frame, "also repeats") for frame in list(further)[:MAX_CALLS]]
        notes = [note for note in notes if note[0] not in self._lost]
        found = finding(CODE, severity, message, advice, "the same numbers again", place, notes, self.files)
        lineage = []
        for side in (earlier, later):
            way = [replace(s, stack=self._found(s.stack, side.process)) for s in side.process.tree.way(match.key)]
            way[0] = replace(way[0], is_to_blame=kind != "set-up")
            name = "this run" if earlier.process.record and not side.process.record else _name(side.process)
            drawn = way_to(way, replace(side.origin, stack=self._stack(side)), self.files)
            lineage.append((*drawn[:-1], replace(drawn[-1], message=f"{drawn[-1].message}, in {name}")))
        if place in self._lost:
            return place, replace(found, context=Context("", (), self._lost[place], ()))
        return place, with_lineage(found, lineage)

    def _place(self, side: Side) -> Frame:
        return users_first(self._stack(side)[::-1])

    def _stack(self, side: Side) -> Stack:
        return self._found(side.origin.stack, side.process)

    def _found(self, stack: Stack, process: Process) -> Stack:
        for frame in calls(stack):
            if (frame, process) not in self._moved:
                is_stored = process.record and frame.owner == "user"
                self._moved[frame, process] = self._find(frame, process) if is_stored else frame
        return tuple(self._moved[frame, process] for frame in calls(stack))

    def _find(self, frame: Frame, process: Process) -> Frame:
        """The nearest row with the same code, in this checkout or else in the recorded one."""
        path, folder, line = Path(frame.path), process.facts.folder, process.lines[frame]
        for each in [Path.cwd() / path.relative_to(folder), path] if path.is_relative_to(folder) else [path]:
            source = self.files.source(str(each))
            texts = enumerate(source.written.split("\n") if source else (), 1)
            if shifts := [row - frame.row for row, text in texts if code_of(text) == line]:
                shift = min(shifts, key=abs)
                moved = replace(frame, path=str(each), row=frame.row + shift, end_row=frame.end_row + shift)
                return interned(*vars(moved).values())
        self._lost[frame := replace(frame)] = line
        return frame


def _name(process: Process) -> str:
    if process.record:
        return display_name(process.record.absolute())
    if process.facts.host is not None:
        return f"host {process.facts.host}"
    return f"process {process.facts.pid}"


def _not_compared(processes: Sequence[Process]) -> Iterator[str]:
    """Keys of two generators are never equal, which shows nothing."""
    generators: dict[Path | None, set[str]] = {}
    for process in processes:
        generators.setdefault(process.record, set()).update(span.generator for _, span in process.origins)
    for record, own in generators.items():
        others = set().union(*(theirs for other, theirs in generators.items() if other != record))
        name = display_name(record.absolute()) if record else "this run"
        if record and not own:
            yield f"Not compared: {name}, which holds no draws."
        elif others and (alone := sorted(own - others)):
            yield f"Not compared: the draws of {name} with {' and '.join(alone)}, a generator that no other run used."
