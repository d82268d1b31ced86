"""What a watched run comes to: its findings, and how much it saw."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from keylint.config.settings import SEVERITIES
from keylint.findings import Finding
from keylint.sites.fingerprint import with_fingerprints
from keylint.source.file import Source
from keylint_audit.record.stacks import Frame, Stack, calls, users_first
from keylint_audit.reporting.causes import causes, faults, place_of
from keylint_audit.reporting.places import Files
from keylint_audit.reporting.wording import HOST, REPEAT, host_finding, repeat_finding

if TYPE_CHECKING:
    from keylint_audit.record.process import Process


@dataclass(frozen=True)
class Coverage:
    """`cloned` and `silenced` count draws that repeated. One in `2**thinned` older keys was kept."""

    draws: int = 0
    cloned: int = 0
    silenced: int = 0
    thinned: int = 0
    unwatched: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Outcome:
    findings: list[Finding]
    coverage: Coverage
    fails: bool
    """Whether a finding is at or above the `fail-on` of its file."""


def outcome(processes: Sequence["Process"], files: Files) -> Outcome:
    """Of this run's processes and of those in records. Raises `ConfigError`."""
    from keylint_audit.reporting.across_wording import Comparison  # NumPy must wait for the program to import it.

    own = [process for process in processes if not process.record]
    comparison = Comparison(files)
    comparison.add(processes)
    reported, silenced = [], comparison.silenced
    for repeat in (repeat for process in own for repeat in faults(process.repeats)):
        if files.silence(REPEAT, place_of(repeat), repeat.later.stack):
            silenced += repeat.times
        else:
            reported.append(repeat)
    placed = [(place_of(cause.shown), repeat_finding(cause, files)) for cause in causes(reported)]
    frozen = _frozen((draw for process in own for draw in process.host_draws), files)
    placed += [(place, host_finding(stack, files)) for place, stack in frozen.items()] + comparison.placed
    fails = any(
        SEVERITIES.index(finding.severity) >= SEVERITIES.index(files.settings(place).fail_on)
        for place, finding in placed
    )
    counted = [process.facts for process in own or processes]
    coverage = Coverage(
        draws=sum(facts.draws for facts in counted),
        cloned=sum(process.facts.cloned for process in own),
        silenced=silenced,
        thinned=max((process.facts.thinned for process in processes), default=0),
        unwatched=sorted({where for facts in counted for where in facts.unwatched}),
        remarks=comparison.remarks,
    )
    return Outcome(list(_fingerprinted((finding for _, finding in placed), files)), coverage, fails)


def _frozen(host_draws: Iterable[Stack], files: Files) -> dict[Frame, Stack]:
    stacks: dict[Frame, Stack] = {}
    for stack in host_draws:
        place = users_first(calls(stack)[::-1])
        if _draws(files.call(stack[-1])) and not files.silence(HOST, place, stack):
            stacks.setdefault(place, stack)
    return stacks


def _draws(call: ast.Call | None) -> bool:
    """NumPy also locks a generator to seed it or copy its state, and `RandomState(0)` asks for unused entropy."""
    name = call and ast.unparse(call.func).rpartition(".")[2]
    return name not in ("seed", "get_state", "set_state") and not (
        call and name == "RandomState" and (call.args or call.keywords)
    )


def _fingerprinted(findings: Iterable[Finding], files: Files) -> Iterator[Finding]:
    ordered = sorted(findings, key=lambda finding: (finding.filename, finding.location, finding.code))
    for filename, in_file in groupby(ordered, lambda finding: finding.filename):
        source = files.source(filename) or Source(filename, Path(filename).absolute(), "", "")
        yield from with_fingerprints(source, list(in_file))[0]
