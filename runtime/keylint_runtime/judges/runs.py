"""What should differ between epochs, runs or processes is the same, or the reverse."""

from keylint_runtime.executor.events import touches
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.values import KeyValue, StandIn, ancestry
from keylint_runtime.judges import repeats, seeds
from keylint_runtime.judges.evidence import Evidence
from keylint_runtime.judges.formulas import sources
from keylint_runtime.judges.primary import primary_events, primary_line
from keylint_runtime.judges.uses import Use, uses
from keylint_runtime.judges.witness import Script, assuming_callee, path_line

_PROCESS = "jax.process_index()"


def _fed_by_primary(run: Run) -> list[Use]:
    """The draws under the primary site or from a key that was made there. Without any, what unseen code was handed."""
    primary = run.claim.primary

    def is_fed(use: Use) -> bool:
        return touches(use.event.path, primary) or any(touches(key.path, primary) for key in ancestry(use.key))

    found = list(filter(is_fed, uses(run, lambda event: event.kind in ("draw", "handoff"))))
    return [use for use in found if use.event.kind == "draw"] or found


def _unknowns(key: KeyValue) -> list[StandIn]:
    return [*filter(None, [key.root]), *(part for link in ancestry(key) for part in sources(link.data).values())]


def _equal(run: Run, use: Use, detail: str, cases: tuple[str, str]) -> Evidence:
    if use.event.kind == "handoff":
        return assuming_callee(run, detail, use.event.name, "draws from the key as it is")
    script = Script(run)
    variable, place = script.key(use.key), script.where(use.event.path)
    script.check_words(variable, use.key.key, place)
    script.check_same_draws([variable] * 2, [f"{place}, {case}: bits" for case in cases])
    return script.confirmed(f"{detail}; the numbers repeated", use.event)


def judge_restart(run: Run) -> Evidence:
    """The primary site makes the key again, or is a link in a chain that a resumed run begins again."""
    if primary_events(run, "seed") or not primary_events(run, "split", "fold"):
        return repeats.judge_source(run)
    found = [use for use in _fed_by_primary(run) if not use.event.path[0].index or use.event.path[0].kind != "call"]
    if not found:
        return Evidence()
    first, where = found[0], path_line(run, found[0].event.path)
    folds = [[link.data for link in ancestry(use.key) if link.parent and link.data] for use in found]
    if any(later and later != folds[0] and len(later) == len(folds[0]) for later in folds[1:]):
        return Evidence(clean=f"the key on {where} has the step folded in", compared=True)
    unknown = [part for part in _unknowns(first.key) if part.name != _PROCESS]
    # A field may come out of the checkpoint, and a second number may be the step.
    doubtful = unknown[1:] or [part for part in unknown if part.guessed or _is_saved(first.key, part)]
    passes = {step.serial for step in first.event.path if step.kind == "pass"}
    if any(step.kind == "pass" and step.serial not in passes for link in ancestry(first.key) for step in link.path):
        return Evidence(doubt=f"an earlier loop moves the key on {where}")
    if doubtful:
        return Evidence(doubt=f"the key on {where} comes from `{doubtful[0].name}`, which may be restored")
    detail = f"{where} got key {first.key} in the loop's first iteration, whichever step that is"
    return _equal(run, first, detail, ("in the first run", "in the resumed run"))


def _is_saved(key: KeyValue, part: StandIn) -> bool:
    return part == key.root and not part.name.isidentifier()


def judge_ignored_seed(run: Run) -> Evidence:
    """The primary site is a call, under which a key must be made of constants alone."""
    tests = (fact for facts in run.choices.facts.values() for fact in facts)
    if any(test.constant is None and holds == (test.relation != "truth") for test, holds in tests):
        return Evidence()  # on this path an unknown value is taken to be missing, which is not the site's doing
    found = _fed_by_primary(run)
    constant = next((use for use in found if not _unknowns(use.key)), None)
    if constant and not any(touches(use.event.path[-1:], *run.claim.related) for use in found if _unknowns(use.key)):
        calls = {use.event.path[0].index for use in found if use.key == constant.key}
        if len(calls) > 1:
            detail = f"{primary_line(run)} led to key {constant.key} in two calls with different arguments"
            return _equal(run, constant, detail, ("with one seed", "with another"))
    if not constant and (parts := [part for use in found for part in _unknowns(use.key)]):
        if parts[0].guessed:
            return Evidence(doubt=f"a key comes from `{parts[0].name}`, which is not computed")
        return Evidence(clean=f"the key that {primary_line(run)} leads to comes from `{parts[0].name}`", compared=True)
    return Evidence()


def _in_both_processes(run: Run) -> tuple[Use, Use] | Evidence:
    found = uses(run, lambda e: e.kind in ("draw", "handoff", "split") and touches(e.path, run.claim.primary))
    found = [use for use in found if use.event.kind == "draw"] or found
    one, other = ([use for use in found if use.event.path[0].index == process] for process in (0, 1))
    if not one or not other:
        return Evidence()
    if guess := next((part for use in (one[0], other[0]) for part in _unknowns(use.key) if part.guessed), None):
        return Evidence(doubt=f"the key on {primary_line(run)} comes from `{guess.name}`, which is not computed")
    return one[0], other[0]


def judge_local(run: Run) -> Evidence:
    if isinstance(pair := _in_both_processes(run), Evidence):
        return pair
    (one, other), where = pair, primary_line(run)
    if one.key != other.key:
        return Evidence(clean=f"{where} had key {one.key} in one process and {other.key} in another", compared=True)
    return _equal(run, one, f"{where} had key {one.key} in both processes", ("in process 0", "in process 1"))


def judge_global(run: Run) -> Evidence:
    """The primary site hands a key to a `jit` that makes a global array, or draws what is then placed as one."""
    if (evidence := seeds.judge_global(run)) != Evidence():
        return evidence
    if isinstance(pair := _in_both_processes(run), Evidence):
        return pair
    (one, other), where, script = pair, primary_line(run), Script(run)
    if one.key == other.key:
        return Evidence(clean=f"{where} had key {one.key} in both processes", compared=True)
    detail = f"{where} had key {one.key} in one process and {other.key} in another"
    if one.event.kind == "handoff":
        return assuming_callee(run, detail, one.event.name, "draws from the key")
    for process, use in enumerate(pair):
        script.check_words(script.key(use.key), use.key.key, f"{script.primary()}, in process {process}")
    return script.confirmed(detail)
