"""Find the groups of calls whose migration changes a run, by bisection."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from keylint.config.errors import ConfigError
from keylint.report.text import counted
from keylint.verify.calls import Group
from keylint.verify.runs import Command, Run, line_of
from keylint_audit.retyping import Site

_SLOWDOWN, _SPARE_SECONDS = 5, 20
"""A run is ended once it has taken so many times as long as the first, and so many seconds more."""


@dataclass
class Verdicts:
    """`blamed` says what the command did once that group was typed."""

    reached: set[Site] = field(default_factory=set)
    passed: list[Group] = field(default_factory=list)
    blamed: dict[Group, str] = field(default_factory=dict)


class Search:
    def __init__(self, command: Command, say: Callable[[str], None]) -> None:
        self._command, self._say, self._runs = command, say, 0
        self._trials: dict[frozenset[Group], Run] = {}

    def verdicts(self, groups: Sequence[Group]) -> Verdicts:
        """The groups that pass have passed together, in one run. Raises ConfigError."""
        plain = self._run_plain("the code as it is", "with no call migrated")
        for where in plain.seen.unwatched:
            self._say(f"Not watched: draws {where}.")
        if not plain.seen.draws:
            self._say("No draw could be watched, so nothing is verified.")
            return Verdicts()
        if not plain.reached:
            self._say("None of the calls ran. The command must import the checked files, and not an installed copy.")
        tried = [group for group in groups if group.is_tested_by(plain.reached)]
        if not tried or not self._trial(tried, plain, 1 + _most_runs([tried], 0)).difference(plain, ()):
            return Verdicts(plain.reached, tried)
        again = self._run_plain("the code as it is, to see whether it repeats itself", "when run again as it was")
        unsteady = self._unsteady(plain, again)
        printed = None if unsteady or again.printed != plain.printed else plain.printed
        plain = replace(plain, reached=plain.reached & again.reached, printed=printed)
        return self._bisect([group for group in tried if group.is_tested_by(plain.reached)], plain, unsteady)

    def _bisect(self, tried: list[Group], plain: Run, unsteady: set[str]) -> Verdicts:
        found, pending = Verdicts(plain.reached), [tried] if tried else []

        def difference(part: list[Group], most: int) -> str | None:
            if not (outcome := self._trial([*found.passed, *part], plain, most).difference(plain, unsteady)):
                found.passed += part
            return outcome

        while pending:
            part = pending.pop()
            outcome = difference(part, _most_runs([part, *pending], len(found.blamed)))
            if outcome and len(part) == 1:
                found.blamed[part[0]] = outcome
            elif outcome:
                pending += part[len(part) // 2 :], part[: len(part) // 2]
        # Keys that meet where keylint cannot see fail with the same exception once halving has parted them.
        alike: dict[str, list[Group]] = {}
        for group, outcome in found.blamed.items():
            alike.setdefault(outcome.partition(":")[0], []).append(group)
        pending = [part for part in alike.values() if len(part) > 1]
        while pending:
            if not difference(part := pending.pop(), len(pending)):
                found.blamed = {group: cause for group, cause in found.blamed.items() if group not in part}
        return found

    def _trial(self, groups: list[Group], plain: Run, most: int) -> Run:
        """A run with these groups typed. A set that was halved is met again if its first half passes."""
        chosen, sites = frozenset(groups), [site for group in groups for site in group.sites]
        if chosen not in self._trials:
            self._announce(f"{counted(len(sites), 'call')} migrated; at most {counted(most, 'run')} more")
            self._trials[chosen] = self._command.run(sites, _SLOWDOWN * plain.seconds + _SPARE_SECONDS)
        return self._trials[chosen]

    def _unsteady(self, plain: Run, again: Run) -> set[str]:
        """The lines whose draws differ between two plain runs."""
        before, after = (sum(tally.count for tally in run.seen.draws.values()) for run in (plain, again))
        if 2 * after <= before and set(map(line_of, plain.seen.draws)) - set(map(line_of, again.seen.draws)):
            raise ConfigError(
                f"--verify: when run again as it was, the command made {counted(after, 'draw')}, not {before}, as if "
                "it had found its own checkpoint or results. Have each run start afresh; nothing was changed"
            )
        if lines := sorted(set(map(line_of, again.differing(plain)))):
            others = f" and {counted(len(lines) - 3, 'other place')}" if lines[3:] else ""
            self._say(
                f"Two plain runs drew differently at {', '.join(lines[:3])}{others}, as with a seed from the "
                "clock. There, only how the command ends is compared."
            )
        return set(lines)

    def _run_plain(self, what: str, when: str) -> Run:
        self._announce(what)
        run = self._command.run(())
        if failure := run.failure():
            for line in run.tail:
                self._say(f"  | {line}")
            raise ConfigError(f"--verify: {when}, the command {failure}; nothing was changed")
        return run

    def _announce(self, what: str) -> None:
        self._runs += 1
        self._say(f"Run {self._runs}: {what}.")


def _most_runs(parts: list[list[Group]], blamed: int) -> int:
    """After this one: the rest of the halving, and then one for each two groups that are blamed."""
    return sum(2 * len(part) - 1 for part in parts) - 1 + (blamed + sum(map(len, parts))) // 2
