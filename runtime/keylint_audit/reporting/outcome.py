"""What a watched run comes to: its findings, and how much it saw."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from keylint.config.settings import SEVERITIES
from keylint.findings import Finding
from keylint.sites.fingerprint import with_fingerprints
from keylint.source.file import Source
from keylint_audit.record.draws import Repeat
from keylint_audit.record.run import HostDraw, Record
from keylint_audit.record.stacks import Frame, Stack, calls
from keylint_audit.reporting.causes import causes, faults, place_of, users_first
from keylint_audit.reporting.places import Files
from keylint_audit.reporting.wording import HOST, REPEAT, host_finding, repeat_finding


@dataclass(frozen=True)
class Coverage:
    """`cloned` and `silenced` count draws that repeated. One in `2**thinned` older keys was kept."""

    draws: int = 0
    cloned: int = 0
    silenced: int = 0
    thinned: int = 0
    unwatched: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Outcome:
    findings: list[Finding]
    coverage: Coverage
    fails: bool
    """Whether a finding is at or above the `fail-on` of its file."""


def outcome(record: Record, repeats: Iterable[Repeat], host_draws: Iterable[HostDraw], files: Files) -> Outcome:
    """Of those of the record's repeats and host draws that count. Raises `ConfigError`."""
    reported, silenced = [], 0
    for repeat in faults(repeats):
        if files.silence(REPEAT, place_of(repeat), repeat.later.stack):
            silenced += repeat.times
        else:
            reported.append(repeat)
    placed = [(place_of(cause.shown), repeat_finding(cause, files)) for cause in causes(reported)]
    placed += [(place, host_finding(stack, files)) for place, stack in _frozen(host_draws, files).items()]
    fails = any(
        SEVERITIES.index(finding.severity) >= SEVERITIES.index(files.settings(place).fail_on)
        for place, finding in placed
    )
    ledger = record.ledger
    draws, cloned, thinned = (ledger.draws, ledger.cloned, ledger.thinned) if ledger else (0, 0, 0)
    findings = list(_fingerprinted((finding for _, finding in placed), files))
    return Outcome(findings, Coverage(draws, cloned, silenced, thinned, sorted(record.unwatched)), fails)


def _frozen(host_draws: Iterable[HostDraw], files: Files) -> dict[Frame, Stack]:
    stacks: dict[Frame, Stack] = {}
    for draw in host_draws:
        place = users_first(calls(draw.stack)[::-1])
        if _draws(files.call(draw.stack[-1])) and not files.silence(HOST, place, draw.stack):
            stacks.setdefault(place, draw.stack)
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
