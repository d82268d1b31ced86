"""One run of a long body for all the claims about it, since a run for each would take quadratic time.

Any path on which the fault happens is a witness, so such a run may confirm a claim. It is steered towards no site, so
it never refutes one.
"""

from bisect import bisect_left
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache

from keylint_runtime.claims import Claim, Document, Site
from keylint_runtime.entry_points import EntryPoint, enter
from keylint_runtime.executor.choices import Choices
from keylint_runtime.executor.errors import Halt, NotRun, Raised
from keylint_runtime.executor.events import Settings
from keylint_runtime.executor.project import Project
from keylint_runtime.executor.run import Run, Scenario
from keylint_runtime.executor.values import KeyValue, ancestry
from keylint_runtime.models.foreign import INTERPRETER

# How many generations of subkeys, and how many of their uses, are shown with a site's own events.
_GENERATIONS, _MAX_LATER = 4, 24


@dataclass(frozen=True)
class _Recording:
    """A run, with the numbers of its events by row, and by the keys from which theirs come."""

    run: Run
    by_row: dict[tuple[str, int], list[int]]
    by_ancestor: dict[KeyValue, list[int]]


def shared_run(claim: Claim, project: Project, entry: EntryPoint, settings: Settings) -> Run:
    """The entry's one run, with only the events that bear on the claim."""
    recording = _record(project, claim.documents[0], entry, settings)
    events = recording.run.events
    own = {number for site in claim.sites for number in recording.by_row.get((site.path, site.row), ())}
    splits = [events[number].values[0] for number in own if events[number].kind == "split"]
    later = [recording.by_ancestor.get(key, []) for key in splits]
    numbers = sorted(own.union(*(found[:_MAX_LATER] for found in later)))
    assumed = [replace(each, moment=bisect_left(numbers, each.moment)) for each in recording.run.assumptions]
    caveats = [(bisect_left(numbers, since), text) for since, text in recording.run.caveats]
    shown = [events[number] for number in numbers]
    return replace(recording.run, claim=claim, events=shown, assumptions=assumed, caveats=caveats, partial=bool(splits))


@lru_cache(maxsize=2)
def _record(project: Project, document: Document, entry: EntryPoint, settings: Settings) -> _Recording:
    # The entry counts as holding a site, so that it is not given up for its length.
    head = Site(entry.file.path, entry.nesting[-1].lineno if entry.nesting else 0)
    run = Run(Claim("two uses", head, (), (document,)), Scenario(), project, INTERPRETER, Choices(), settings=settings)
    with suppress(Raised, Halt, NotRun, RecursionError):
        enter(run, entry)
    recording = _Recording(run, {}, {})
    for number, event in enumerate(run.events):
        for row in {(step.file.path, row) for step in event.path for row in range(step.first, step.last + 1)}:
            recording.by_row.setdefault(row, []).append(number)
        if event.kind in ("draw", "handoff"):
            for key in (value for value in event.values if isinstance(value, KeyValue)):
                for ancestor in ancestry(key)[1 : _GENERATIONS + 1]:
                    recording.by_ancestor.setdefault(ancestor, []).append(number)
    return recording
