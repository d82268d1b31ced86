"""Find the groups of calls whose migration changes a run, by bisection."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from keylint.config.errors import ConfigError
from keylint.report.text import counted
from keylint.verify.calls import Group
from keylint.verify.runs import Command, Run, difference, place_of
from keylint_audit.retyping import Site
from keylint_audit.watch import Draw

_SLOWDOWN, _SPARE_SECONDS = 5, 20
"""A run is ended once it has taken so many times as long as the first, and so many seconds more."""
_SHOWN_LINES = 15


@dataclass
class Verdicts:
    """`blamed` says what the command did once that group was typed."""

    reached: set[Site] = field(default_factory=set)
    passed: list[Group] = field(default_factory=list)
    blamed: dict[Group, str] = field(default_factory=dict)


class Search:
    def __init__(self, command: Command, say: Callable[[str], None]) -> None:
        self._command, self._say, self._runs = command, say, 0
        self._outcomes: dict[frozenset[Group], str | None] = {}
        self._unsteady: set[tuple[str, int]] | None = None
        """The lines whose draws differ between two plain runs."""

    def verdicts(self, groups: Sequence[Group]) -> Verdicts:
        """The groups that pass have passed together, in one run. Raises ConfigError."""
        self._plain = self._run_plain("the code as it is")
        for where in self._plain.seen.unwatched:
            self._say(f"Not watched: draws {where}.")
        if not self._plain.seen.draws:
            self._say("No draw could be watched, so nothing is verified.")
            return Verdicts()
        found = Verdicts(self._command.reached())
        tried = [g for g in groups if g.has_run(found.reached) or (g.is_allowed and g.sites & found.reached)]
        pending = [tried] if tried else []
        while pending:
            part = pending.pop()
            most = sum(2 * len(each) - 1 for each in (part, *pending)) - 1 + (self._unsteady is None)
            if not (outcome := self._outcome([*found.passed, *part], most)):
                found.passed += part
            elif len(part) == 1:
                found.blamed[part[0]] = outcome
            else:
                pending += part[len(part) // 2 :], part[: len(part) // 2]
        return found

    def _outcome(self, groups: list[Group], most: int) -> str | None:
        """What goes otherwise with these groups typed. A set that was halved is met again if its first half passes."""
        chosen, sites = frozenset(groups), [site for group in groups for site in group.sites]
        if chosen not in self._outcomes:
            self._announce(f"{counted(len(sites), 'call')} migrated; at most {counted(most, 'run')} more")
            trial = self._command.run(sites, _SLOWDOWN * self._plain.seconds + _SPARE_SECONDS)
            self._outcomes[chosen] = trial.failure() or difference(self._plain, trial, self._steady(trial))
        return self._outcomes[chosen]

    def _steady(self, trial: Run) -> list[Draw]:
        """The draws that differ from the plain run's, but for those that would anyway."""
        differing = trial.differing(self._plain)
        if differing and self._unsteady is None:
            unsteady = self._run_plain("the code as it is, to see whether it repeats itself").differing(self._plain)
            self._unsteady = {(draw.path, draw.row) for draw in unsteady}
            if places := sorted(set(map(place_of, unsteady))):
                others = f" and {counted(len(places) - 3, 'other place')}" if places[3:] else ""
                self._say(
                    f"Two plain runs drew differently at {', '.join(places[:3])}{others}, as with a seed from the "
                    "clock. There, only how the command ends is compared."
                )
        return [draw for draw in differing if (draw.path, draw.row) not in (self._unsteady or ())]

    def _run_plain(self, what: str) -> Run:
        self._announce(what)
        run = self._command.run(())
        if failure := run.failure():
            for line in run.tail[-_SHOWN_LINES:]:
                self._say(f"  | {line}")
            raise ConfigError(f"--verify: with no call migrated, the command {failure}; nothing was changed")
        return run

    def _announce(self, what: str) -> None:
        self._runs += 1
        self._say(f"Run {self._runs}: {what}.")
