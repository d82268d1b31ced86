"""Exploring a claim: each entry, along each path, until the fault happens or a limit is met."""

import ast
import heapq
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from keylint_runtime.claims import Claim, ClaimKind, Outcome
from keylint_runtime.entries import Entry, callers, enter, entries_around
from keylint_runtime.executor.choices import Choices
from keylint_runtime.executor.errors import Halt, NotRun, Raised
from keylint_runtime.executor.project import File, Project
from keylint_runtime.executor.run import Run, Scenario
from keylint_runtime.judges import repeats, representation, reuse, seeds, words
from keylint_runtime.judges.evidence import Evidence
from keylint_runtime.models.foreign import INTERPRETER

MAX_PATHS = 64
# The steps of all paths from one entry, after which no further path is begun.
MAX_WORK = 60_000
# How many more paths are tried after a conditional verdict, if another one might run the callee.
_PATHS_AFTER_CONDITIONAL = 3
_MAX_CALLERS = 4
_MAX_CHECKPOINTS = 12

_WITHIN_A_CALL = Scenario(follows_keys=False)
SCENARIOS: dict[ClaimKind, tuple[Scenario, Callable[[Run], Evidence]]] = {
    "two uses": (_WITHIN_A_CALL, reuse.judge),
    # What a repeated split leads to, or a stale carry is used for, may lie past the sites.
    "repeated use": (Scenario(), reuse.judge),
    "stale carry": (Scenario(), reuse.judge),
    "shared use": (Scenario(), reuse.judge),
    "equal derivations": (replace(_WITHIN_A_CALL, small_counter=True), reuse.judge),
    "used key escapes": (replace(_WITHIN_A_CALL, escapes=True, twice=True), reuse.judge),
    "same key in each call": (Scenario(twice=True), repeats.judge_use),
    "captured key": (Scenario(twice=True), repeats.judge_use),
    "frozen host value": (Scenario(twice=True), repeats.judge_host),
    "constant key": (Scenario(twice=True), repeats.judge_source),
    "frozen state": (Scenario(twice=True, frozen_callee=True), repeats.judge_source),
    "colliding seeds": (Scenario(symbolic_integers=True), seeds.judge_arithmetic),
    "value out of range": (Scenario(), seeds.judge_range),
    "key differs by process": (Scenario(two_processes=True), seeds.judge_global),
    "key arithmetic": (Scenario(), words.judge_arithmetic),
    "key words": (Scenario(), words.judge_buffer),
    "key array": (Scenario(), representation.judge_array),
    "generator lost": (Scenario(), representation.judge_wrap),
    "typed key as data": (Scenario(), representation.judge_conversion),
    "batched generator": (Scenario(), representation.judge_batched),
}
_COMPARING = (reuse.judge, repeats.judge_use, repeats.judge_host, repeats.judge_source)


@dataclass
class Search:
    """What the paths so far have shown."""

    claim: Claim
    project: Project
    conditional: Outcome | None = None
    clean: Evidence | None = None
    doubts: list[str] = field(default_factory=list)
    reached: set[tuple[str, int]] = field(default_factory=set)
    # The functions that ran as callees of another entry.
    called: set[object] = field(default_factory=set)
    cut_short: bool = False


def judge(claim: Claim, project: Project) -> Outcome:
    files: dict[str, File] = {}
    for document in claim.documents:
        try:
            files[document.path] = project.add(document)
        except (SyntaxError, ValueError, RecursionError) as error:
            if document.path == claim.primary.path:
                return Outcome("inconclusive", f"this Python cannot parse {document.name}: {error}")
    claim = replace(claim, related=tuple(site for site in claim.related if site.path in files))
    search = Search(claim, project)
    for entry in _entries(search, files):
        if confirmed := _explore(search, entry):
            return confirmed
    return search.conditional or _without_fault(search, files)


def _entries(search: Search, files: dict[str, File]) -> Iterator[Entry]:
    """The functions around the sites, and then their callers if the sites have not met."""
    own, *others = (entries_around(files[site.path], site.row) for site in search.claim.sites)
    outermost = own[-1]
    # The fault needs all its sites, so the smallest function that holds most of them comes first.
    own.sort(key=lambda entry: -sum(map(entry.holds, search.claim.sites)))
    around = list(dict.fromkeys([*own, *(entry for chain in others for entry in chain)]))
    for entry in around:
        # A callee that has run as part of the fault's function has nothing to show alone.
        if entry in own or not any(node in search.called for node in entry.nesting):
            yield entry
    # The function alone shows whether two uses share a key, but not where a seed or a single key comes from.
    is_settled = search.clean and search.clean.compared and SCENARIOS[search.claim.kind][1] in _COMPARING
    if not search.conditional and not is_settled:
        yield from [entry for entry in callers(outermost) if entry not in around][:_MAX_CALLERS]


def _explore(search: Search, entry: Entry) -> Outcome | None:
    scenario, read = SCENARIOS[search.claim.kind]
    queue: list[tuple[int, int, tuple[int, ...]]] = [(0, 0, ())]
    paths, work, limit = 0, 0, 1 if search.conditional else MAX_PATHS
    while queue and paths < limit and work < MAX_WORK:
        cost, _, forced = heapq.heappop(queue)
        run = Run(search.claim, scenario, search.project, INTERPRETER, Choices(forced), _stop_at_fault(read))
        stop = _execute(run, entry)
        evidence = read(run)
        paths, work = paths + 1, work + run.steps
        if evidence.fault and evidence.fault.verdict == "confirmed":
            return evidence.fault
        if evidence.fault and not search.conditional:
            unreached = any((site.path, site.row) not in run.reached for site in search.claim.sites)
            search.conditional = evidence.fault
            limit = paths + (_PATHS_AFTER_CONDITIONAL if unreached or run.gaps else 0)
        _note(search, run, evidence, stop)
        for extra, alternative in run.choices.alternatives():
            heapq.heappush(queue, (cost + extra, len(alternative), alternative))
    if queue:
        search.doubts.append(f"the fault did not happen on {paths} paths, and there are more")
    return None


def _stop_at_fault(read: Callable[[Run], Evidence]) -> Callable[[Run], None]:
    looks = iter(range(_MAX_CHECKPOINTS))

    def checkpoint(run: Run) -> None:
        if run.reached.issuperset((site.path, site.row) for site in run.claim.sites) and next(looks, None) is not None:
            fault = read(run).fault
            if fault and fault.verdict == "confirmed":
                raise Halt("the fault has happened")

    return checkpoint


def _execute(run: Run, entry: Entry) -> str:
    """Why the run did not end, if that leaves something unexplored."""
    try:
        enter(run, entry)
    except Raised as error:
        return f"the snippet raises {error.name}" if error.certain or not run.choices.made else ""
    except (Halt, NotRun) as error:
        return str(error)
    except RecursionError:
        return "the snippet is nested too deeply"
    return ""


def _note(search: Search, run: Run, evidence: Evidence, stop: str) -> None:
    search.doubts += filter(None, [stop, evidence.doubt, *run.gaps])
    search.reached |= run.reached
    search.cut_short |= run.cut_short
    primary = run.claim.primary
    if (primary.path, primary.row) in run.reached:
        search.called |= run.entered
    if evidence.clean and not (search.clean and search.clean.compared):
        search.clean = evidence


def _without_fault(search: Search, files: dict[str, File]) -> Outcome:
    primary = search.claim.primary
    where = files[primary.path].line(primary.row)
    if search.doubts:
        return Outcome("inconclusive", search.doubts[0])
    if not search.clean:
        ran = (primary.path, primary.row) in search.reached
        return Outcome(
            "inconclusive",
            f"{where} ran, but did nothing to a key that the rule is about" if ran else f"{where} was not reached",
        )
    for site in search.claim.related:
        if (site.path, site.row) not in search.reached and _holds_code(files[site.path], site.row):
            return Outcome("inconclusive", f"{files[site.path].name} {files[site.path].line(site.row)} was not reached")
    if search.cut_short and not search.clean.compared:
        return Outcome("inconclusive", "the sites did not run together in the first few passes of a loop")
    return Outcome("refuted", search.clean.clean)


def _holds_code(file: File, row: int) -> bool:
    """Whether a call, a loop or a decorator starts on the row. A site that was edited away needs no reaching."""
    nodes = list(ast.walk(file.tree))
    decorators = [decorator for node in nodes for decorator in getattr(node, "decorator_list", ())]
    return any(
        node.lineno == row
        for node in (*decorators, *(n for n in nodes if isinstance(n, ast.Call | ast.For | ast.While)))
    )
