"""Exploring one entry along each of its paths, until the fault happens or a limit is met."""

import ast
import heapq
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from keylint_runtime.claims import Claim, Outcome
from keylint_runtime.entry_points import EntryPoint, enter, entries_around
from keylint_runtime.executor.choices import Choices
from keylint_runtime.executor.errors import Halt, NotRun, Raised
from keylint_runtime.executor.events import Settings
from keylint_runtime.executor.objects import underlying
from keylint_runtime.executor.project import Project
from keylint_runtime.executor.run import Run, Scenario
from keylint_runtime.judges.evidence import Evidence
from keylint_runtime.judges.numbers import ONLY_THE_RULE
from keylint_runtime.models.foreign import INTERPRETER
from keylint_runtime.scenarios import Trial
from keylint_runtime.shared_runs import shared_run

MAX_PATHS = 64
# The steps of all paths from one entry, after which no further path is begun.
MAX_WORK = 60_000
# The same for all the entries of one claim. Steps bound a verdict, so that it is the same on a slow machine.
MAX_CLAIM_WORK = 400_000
# How many more paths are tried after a conditional verdict, if another one might do without its assumption.
_PATHS_AFTER_CONDITIONAL = 3
# How many paths and steps go to finding a repeat of numbers, after a path that only broke the rule.
_PATHS_FOR_NUMBERS, _WORK_FOR_NUMBERS = 8, 10_000
_MAX_CHECKPOINTS = 12

# The paths that are still to run, each by its cost, its length and its forced decisions.
Queue = list[tuple[int, int, tuple[int, ...]]]


@dataclass(frozen=True)
class Witness:
    """A confirmed fault, which may need the scenario's second call of the function `repeated`.

    It is `chosen` if its path decided an unknown condition, gave a loop its length or solved a seed for unknowns.
    """

    outcome: Outcome
    entry: EntryPoint
    chosen: bool
    repeated: ast.AST | None


@dataclass
class Search:
    """What the paths so far have shown."""

    claim: Claim
    project: Project
    trial: Trial
    settings: Settings = field(default_factory=Settings)
    max_paths: int = MAX_PATHS
    max_work: int = MAX_WORK

    conditional: Outcome | None = None
    clean: Evidence | None = None
    caller_doubt: str = ""
    doubts: list[str] = field(default_factory=list)
    reached: set[tuple[str, int]] = field(default_factory=set)
    # The functions that ran on some path, and those that ran on a path to the primary site.
    entered: set[object] = field(default_factory=set)
    # Those that ran twice on some path, or that other code got hold of.
    recurring: set[object] = field(default_factory=set)
    called: set[object] = field(default_factory=set)
    cut_short: bool = False
    cut_too_soon: bool = False
    # Whether every path was followed to its end.
    complete: bool = True
    all_modelled: bool = True
    # Whether a path asked for the type of something that was not computed.
    probed: bool = False


def explore(search: Search, entry: EntryPoint) -> Witness | None:
    read = search.trial.read
    if entry.is_long and search.trial.shares_runs:
        run = shared_run(search.claim, search.project, entry, search.settings)
        if (fault := read(run).fault) and fault.verdict == "confirmed":
            return Witness(fault, entry, bool(run.choices.made), None)
    queue: Queue = [(0, 0, ())]
    paths, work, limit = 0, 0, 1 if search.conditional else search.max_paths
    while queue and paths < limit and work < search.max_work and search.project.steps < MAX_CLAIM_WORK:
        cost, _, forced = heapq.heappop(queue)
        run, stop = _execute(search, search.trial.scenario, entry, forced)
        evidence = read(run)
        paths, work = paths + 1, work + run.steps
        if evidence.fault and not evidence.final and not run.scenario.follows_keys:
            evidence = _followed(search, entry, run) or evidence
        if evidence.fault and evidence.fault.verdict == "confirmed":
            chosen = bool(run.choices.made) or run.chose_a_length or run.scenario.symbolic_integers
            return Witness(_with_other_paths(search, entry, run, evidence.fault), entry, chosen, evidence.repeated)
        if evidence.fault and not search.conditional:
            unreached = any((site.path, site.row) not in run.reached for site in search.claim.sites)
            search.conditional = evidence.fault
            limit = paths + (_PATHS_AFTER_CONDITIONAL if unreached or run.gaps or run.assumptions else 0)
        _note(search, run, evidence, stop)
        search.doubts += _hidden_ways(run, entry)
        _add_alternatives(queue, run, cost)
    if queue:
        search.complete = False
        search.doubts.append(f"the fault did not happen on {paths} paths, and there are more")
    return None


def _hidden_ways(run: Run, entry: EntryPoint) -> list[str]:
    """A call that the finding names and that was not run may be how the program gets to the primary site."""
    site = run.claim.primary
    file = run.project.file(site.path)
    if (site.path, site.row) in run.reached or entries_around(file, site.row)[0] == entry:
        return []
    calls = (event.name for event in run.events if event.kind == "unseen")
    return [f"`{name}` was not run, and may lead to {file.line(site.row)}" for name in calls]


def _add_alternatives(queue: Queue, run: Run, cost: int) -> None:
    for extra, alternative in run.choices.alternatives():
        heapq.heappush(queue, (cost + extra, len(alternative), alternative))


def _with_other_paths(search: Search, entry: EntryPoint, run: Run, outcome: Outcome) -> Outcome:
    """One path on which only the rule was broken does not show that no numbers repeat on another."""
    if ONLY_THE_RULE not in outcome.detail or not (run.choices.made or run.stop_before):
        return outcome
    queue: Queue = [(0, 0, ())]
    paths, work, is_open = 0, 0, False
    while queue and paths < _PATHS_FOR_NUMBERS and work + run.steps < _WORK_FOR_NUMBERS:
        cost, _, forced = heapq.heappop(queue)
        other, stop = _execute(search, replace(run.scenario, follows_keys=True), entry, forced)
        evidence = search.trial.read(other)
        if evidence.fault and evidence.fault.verdict == "confirmed" and evidence.final:
            return evidence.fault
        is_open |= bool(stop or (evidence.fault and ONLY_THE_RULE not in evidence.fault.detail))
        paths, work = paths + 1, work + other.steps
        _add_alternatives(queue, other, cost)
    if queue or is_open:
        unsure = "the rule was broken, and it is not known whether numbers repeat on another path"
        return replace(outcome, detail=outcome.detail.replace(ONLY_THE_RULE, unsure))
    return outcome


def _followed(search: Search, entry: EntryPoint, run: Run) -> Evidence | None:
    """The same path again, and on past the sites, to see what is drawn from the shared key."""
    forced = tuple(decision.chosen for decision in run.choices.made)
    longer, _ = _execute(search, replace(run.scenario, follows_keys=True), entry, forced)
    evidence = search.trial.read(longer)
    return evidence if evidence.fault else None


def _stop_at_fault(read: Callable[[Run], Evidence]) -> Callable[[Run], None]:
    looks = iter(range(_MAX_CHECKPOINTS))

    def checkpoint(run: Run) -> None:
        if run.reached.issuperset((site.path, site.row) for site in run.claim.sites) and next(looks, None) is not None:
            evidence = read(run)
            if evidence.fault and evidence.fault.verdict == "confirmed" and evidence.final:
                raise Halt("the fault has happened")

    return checkpoint


def _execute(search: Search, scenario: Scenario, entry: EntryPoint, forced: tuple[int, ...]) -> tuple[Run, str]:
    """A run, and why it did not end, if that leaves something unexplored."""
    checkpoint = _stop_at_fault(search.trial.read)
    run = Run(search.claim, scenario, search.project, INTERPRETER, Choices(forced), checkpoint, search.settings)
    try:
        enter(run, entry)
    except Raised as error:
        return run, f"the snippet raises {error.name}" if error.certain or not run.choices.made else ""
    except (Halt, NotRun) as error:
        run.partial = True
        return run, str(error)
    except RecursionError:
        run.partial = True
        return run, "the snippet is nested too deeply"
    finally:
        search.project.steps += run.steps
    return run, ""


def _note(search: Search, run: Run, evidence: Evidence, stop: str) -> None:
    search.doubts += filter(None, [stop, evidence.doubt, *run.gaps, *run.unmodelled])
    search.caller_doubt = search.caller_doubt or evidence.caller_doubt
    search.reached |= run.reached
    search.entered |= run.entered.keys()
    search.recurring |= {node for node, calls in run.entered.items() if calls > 1}
    search.recurring |= {function.node for function in map(underlying, run.given_away) if function}
    search.probed |= bool(run.probed)
    search.all_modelled &= not run.unmodelled
    search.cut_short |= run.cut_short
    search.cut_too_soon |= run.cut_too_soon
    search.complete &= not stop and not run.gaps
    primary = run.claim.primary
    if (primary.path, primary.row) in run.reached:
        search.called |= run.entered.keys()
    if evidence.clean and not (search.clean and search.clean.compared):
        search.clean = evidence
