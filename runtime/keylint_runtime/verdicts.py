"""From where a claim is explored, under which of JAX's options, and what verdict the results add up to."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from keylint_runtime.claims import Claim, Outcome, Site
from keylint_runtime.entry_points import EntryPoint, callers, entries_around
from keylint_runtime.executor.bindings import FunctionNode
from keylint_runtime.executor.events import Settings
from keylint_runtime.executor.project import File, Project
from keylint_runtime.executor.run import Scenario
from keylint_runtime.executor.selections import Selection, selections
from keylint_runtime.judges.evidence import Evidence
from keylint_runtime.scenarios import TRIALS, Trial
from keylint_runtime.search import Search, Witness, explore

_MAX_CALLERS = 4
# The limits of a search that only checks what another has found.
_CHECK_PATHS, _CHECK_WORK, _CHECK_LEVELS = 8, 10_000, 3


def judge(claim: Claim, project: Project) -> Outcome:
    parsed, project.steps = set(), 0
    for document in claim.documents:
        try:
            parsed.add(project.add(document).path)
        except (SyntaxError, ValueError, RecursionError) as error:
            if document.path == claim.primary.path:
                return Outcome("inconclusive", f"this Python cannot parse {document.name}: {error}")
    claim = replace(claim, related=tuple(site for site in claim.related if site.path in parsed))
    trial = TRIALS[claim.kind]
    outcome = _outcome(claim, project, trial, Settings())
    selected = [(project.file(path), selection) for path in sorted(parsed) for selection in _selected(project, path)]
    return _as_selected(claim, project, trial, selected, outcome) if selected else outcome


def _selected(project: Project, path: str) -> list[Selection]:
    """What a file may select, apart from the options that every run sets as it loads the file."""
    return [selection for selection in selections(project.file(path).tree) if not selection.on_import]


def _as_selected(
    claim: Claim, project: Project, trial: Trial, selected: list[tuple[File, Selection]], outcome: Outcome
) -> Outcome:
    """Some code that a run from the sites' function does not pass may select an option. The whole program decides."""
    variants = {
        replace(Settings(), **{selection.option: value}): None
        for _, selection in selected
        if selection.option in trial.options
        for value in selection.values
    }
    others = [_outcome(claim, project, trial, settings) for settings in variants if settings != Settings()]
    is_agreed = all(other.verdict == outcome.verdict for other in others)
    changes_words = any(selection.option != "x64" for _, selection in selected)
    if is_agreed and not (outcome.verdict == "confirmed" and changes_words):
        return outcome
    starts = [EntryPoint(file) for file, _ in selected] + [entries_around(file, s.row)[-1] for file, s in selected]
    for entry in list(dict.fromkeys(starts))[:_MAX_CALLERS]:
        search = _check(claim, project, trial) if is_agreed else Search(claim, project, _in_turn(trial))
        if witness := explore(search, entry):
            return witness.outcome
        if not is_agreed and (whole := search.conditional or _without_fault(search)).verdict != "inconclusive":
            return whole
    if is_agreed:
        return outcome
    fault = next((found for found in (outcome, *others) if found.verdict in ("confirmed", "conditional")), None)
    file, selection = next(pair for pair in selected if pair[1].option in trial.options)
    unknown = f"what {file.name} {file.line(selection.row)} selects"
    if fault:
        return Outcome("conditional", f"{fault.detail}; assuming that {unknown} allows this")
    return Outcome("inconclusive", f"the keys depend on {unknown}")


def _outcome(claim: Claim, project: Project, trial: Trial, settings: Settings) -> Outcome:
    search = Search(claim, project, trial, settings)
    if witness := _first_witness(search, _entries(search)):
        return _with_one_call(search, witness) or _with_callers(search, witness)
    outcome = search.conditional or _without_fault(search)
    if search.cut_too_soon and not trial.scenario.long_loops:
        longer = Search(claim, project, replace(trial, scenario=replace(trial.scenario, long_loops=True)), settings)
        longer.max_work = _CHECK_WORK
        if witness := _first_witness(longer, _entries(longer)):
            return witness.outcome
        if (other := longer.conditional or _without_fault(longer)).verdict != "inconclusive":
            return other
    return outcome


def _first_witness(search: Search, entries: Iterable[EntryPoint]) -> Witness | None:
    return next(filter(None, (explore(search, entry) for entry in entries)), None)


def _in_turn(trial: Trial) -> Trial:
    """A function that is called out of turn gets neither the arguments nor the options of its real calls."""
    return replace(trial, scenario=replace(trial.scenario, leftovers=False))


def _check(claim: Claim, project: Project, trial: Trial, settings: Settings | None = None) -> Search:
    return Search(claim, project, _in_turn(trial), settings or Settings(), _CHECK_PATHS, _CHECK_WORK)


def _with_one_call(search: Search, witness: Witness) -> Outcome | None:
    """A fault that takes a second call is conditional if the program, or the function around it, makes only one."""
    function, file = witness.repeated, witness.entry.file
    if not isinstance(function, FunctionNode):
        return None
    once = replace(search.trial, scenario=Scenario(), read=lambda run: Evidence())
    outer = entries_around(file, function.lineno)[-1]
    for start in dict.fromkeys([EntryPoint(file), outer]):
        if start.is_long or function in start.nesting:
            continue
        check = _check(search.claim, search.project, once, search.settings)
        explore(check, start)
        if function in check.entered:
            if function in check.recurring or not (check.complete and check.all_modelled):
                break
            assumption = f"`{getattr(function, 'name', 'lambda')}`, which {file.name} calls once, is called again"
            return Outcome("conditional", f"{witness.outcome.detail}; assuming that {assumption}")
    return None


def _with_callers(search: Search, witness: Witness) -> Outcome:
    """A fault on a path that made-up arguments chose is conditional if the file's own calls all miss it."""
    outcome = witness.outcome
    for _ in range(_CHECK_LEVELS):
        entry = witness.entry
        calling = [caller for caller in callers(entry) if caller != entry] if witness.chosen else []
        if not calling or len(calling) > _MAX_CALLERS or any(caller.is_long for caller in calling):
            break
        check = _check(search.claim, search.project, search.trial, search.settings)
        if found := _first_witness(check, calling):
            witness = found
            continue
        if check.conditional and (check.probed or search.trial.scenario.symbolic_integers):
            return check.conditional
        if check.complete and not check.conditional and entry.nesting[-1] in check.entered:
            name = entry.nesting[-1].name
            assumption = f"`{name}` gets such arguments, which its callers in {entry.file.name} were not seen to pass"
            return Outcome("conditional", f"{outcome.detail}; assuming that {assumption}")
        break
    return outcome


def _entries(search: Search) -> Iterator[EntryPoint]:
    """The functions around the sites, and then their callers if the sites have not met."""
    chains = [entries_around(search.project.file(site.path), site.row) for site in search.claim.sites]
    # The fault needs all its sites, so the smallest function that holds most of them comes first.
    own = sorted(chains[0], key=lambda entry: -sum(map(entry.holds, search.claim.sites)))
    around = list(dict.fromkeys([*own, *(entry for chain in chains[1:] for entry in chain)]))
    for entry in around:
        # A callee that has run as part of the fault's function has nothing to show alone.
        if entry in own or not any(node in search.called for node in entry.nesting):
            yield entry
    if not search.conditional and search.clean and search.clean.compared and not search.trial.needs_callers:
        return
    # If the sites have met, their callers decide the rest, such as what an unknown callee is. If not,
    # a caller of any of them may bring them together.
    outermost = [chain[-1] for chain in (chains[:1] if search.clean or search.conditional else chains)]
    calling = dict.fromkeys(caller for entry in outermost for caller in callers(entry) if caller not in around)
    # A long caller could use up the time, and with it the verdict that there is.
    yield from [caller for caller in calling if not (search.conditional and caller.is_long)][:_MAX_CALLERS]
    if len(calling) > _MAX_CALLERS and search.caller_doubt:
        search.doubts.append(search.caller_doubt)


def _without_fault(search: Search) -> Outcome:
    primary = search.claim.primary
    where = search.project.file(primary.path).line(primary.row)
    if search.doubts:
        return Outcome("inconclusive", search.doubts[0])
    if search.caller_doubt and not (search.clean and search.clean.compared):
        return Outcome("inconclusive", search.caller_doubt)
    if not search.clean:
        ran = (primary.path, primary.row) in search.reached
        return Outcome(
            "inconclusive",
            f"{where} ran, but did nothing to a key that the rule is about" if ran else f"{where} was not reached",
        )
    if site := next((site for site in search.claim.related if _was_missed(search, site)), None):
        file = search.project.file(site.path)
        return Outcome("inconclusive", f"{file.name} {file.line(site.row)} was not reached")
    if search.cut_short and not search.clean.compared:
        return Outcome("inconclusive", "the sites did not run together in the first few passes of a loop")
    return Outcome("refuted", search.clean.clean)


def _was_missed(search: Search, site: Site) -> bool:
    """A site that was edited away needs no reaching."""
    return (site.path, site.row) not in search.reached and site.row in search.project.file(site.path).active_rows
