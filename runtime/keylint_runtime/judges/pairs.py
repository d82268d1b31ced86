"""Comparing the keys of two uses, and the witness of two that share one."""

from collections.abc import Callable
from dataclasses import replace
from itertools import combinations

from keylint_runtime.executor.events import parting, repeats, touches
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.values import KeyValue, first_element
from keylint_runtime.judges.differences import doubt_about, later_pass
from keylint_runtime.judges.evidence import Evidence
from keylint_runtime.judges.numbers import Numbers, numbers, sources
from keylint_runtime.judges.uses import Use
from keylint_runtime.judges.witness import Script, assuming_callee, conditional, first_value, path_line, step_line

_VERBS = {"draw": "drew from", "split": "split", "seed": "made", "fold": "made", "take": "took"}
_REPETITIONS = {
    "pass": "passes {} and {} of the loop on {}",
    "traced pass": "passes {} and {} of the loop on {}",
    "leaf": "leaves {} and {} of the tree on {}",
    "lane": "lanes {} and {} of the map on {}",
    "device": "lanes {} and {} of the map on {}",
    "call": "two calls with different arguments",
    "traced call": "two calls of the jitted function with different arguments",
}
# The most uses that are compared with each other to see whether the sites ran together.
_MAX_COMPARED = 60


def judge_pairs(run: Run, found: list[Use], counts: Callable[[Use, Use], bool]) -> Evidence | None:
    """Look among the pairs that count for one with equal keys. None if no pair counts."""
    by_key: dict[int, list[Use]] = {}
    for use in found:
        by_key.setdefault(use.key.token, []).append(use)
    equal = [pair for group in by_key.values() for pair in combinations(group[:_MAX_COMPARED], 2) if counts(*pair)]
    if equal:
        return _collision(run, *min(equal, key=_weakness))
    sample = found if len(found) <= _MAX_COMPARED else found[: _MAX_COMPARED // 2] + found[-_MAX_COMPARED // 2 :]
    pairs = [pair for pair in combinations(sample, 2) if counts(*pair)]
    if doubts := list(filter(None, (doubt_about(run, *pair) for pair in pairs))):
        return next((evidence for evidence in doubts if evidence.doubt), doubts[0])
    if not pairs:
        return None
    if evidence := later_pass(run, pairs):
        return evidence
    first, second = min(pairs, key=_weakness)
    # Passes and lanes that the claim does not name do not show what a second call of the same site would get.
    steps = (repeats(one.event.path, other.event.path) for one, other in pairs)
    is_one_call = run.claim.kind == "two uses" and all(s and not touches((s,), *run.claim.related) for s in steps)
    return Evidence(
        clean=f"{_sites(run, first, second)} had different keys, {first.key} and {second.key}", compared=not is_one_call
    )


def _weakness(pair: tuple[Use, Use]) -> int:
    first, second = pair
    return first.weakness + second.weakness + 5 * (first.key.marks != second.key.marks)


def _lines(run: Run, first: Use, second: Use) -> tuple[str, str]:
    depth = parting(first.event.path, second.event.path) or 0
    return path_line(run, first.event.path[depth:] or first.event.path), path_line(
        run, second.event.path[depth:] or second.event.path
    )


def _when(run: Run, first: Use, second: Use) -> str:
    step = repeats(first.event.path, second.event.path)
    if step is None:
        return ""
    earlier = next(other for other in first.event.path if other.serial == step.serial)
    return _REPETITIONS[step.kind].format(earlier.index + 1, step.index + 1, step_line(run, step))


def _sites(run: Run, first: Use, second: Use) -> str:
    here, there = _lines(run, first, second)
    sites, when = here if here == there else f"{here} and {there}", _when(run, first, second)
    return f"in {when}, {sites}" if when else f"the two uses on {sites}" if here == there else sites


def _verb(use: Use) -> str:
    event = use.event
    if event.kind == "split" and event.name == "stream":
        return "made a stream from"
    return event.name if event.kind == "escape" else "handed on" if event.kind == "handoff" else _VERBS[event.kind]


def _collision(run: Run, first: Use, second: Use) -> Evidence:
    (here, there), when, key = _lines(run, first, second), _when(run, first, second), first.key
    if _verb(first) != _verb(second):
        detail = f"{here} {_verb(first)} key {key} and {there} {_verb(second)} the same key"
    elif here != there:
        detail = f"{here} and {there} both {_verb(first)} key {key}"
    else:
        detail = f"{here} {_verb(first)} key {key}{'' if when else ' twice'}"
    detail += f" in {when}" if when else ""
    unseen = [f"`{use.event.name}`" for use in (first, second) if use.event.kind == "handoff"]
    if not unseen and key.root and key.root.guessed and key.root.name.endswith("()") and run.scenario.frozen_callee:
        return assuming_callee(run, detail, key.root.name, "keeps its state in Python")
    if unseen:
        names = list(dict.fromkeys(unseen))
        verbs = "was not run, uses" if len(names) == 1 else "were not run, use"
        return conditional(run, f"{detail}; assuming that {' and '.join(names)}, which {verbs} the key", second.event)
    if changes := sorted(first.key.marks ^ second.key.marks):
        return assuming_callee(run, detail, changes[0].callee, "leaves what the key is made from as it is")
    if key.root and key.root.token in run.probed:
        return conditional(run, f"{detail}; assuming that `{key.root.name}`, which is not computed, is a key")
    if first.event.name == "stored" and first.event.kind == "escape":
        # The use that follows may be the one that the key was stored for.
        return conditional(run, f"{detail}; assuming that the stored key is used once more", second.event)
    drawn, step = numbers(run, first, second), repeats(first.event.path, second.event.path)
    if step and not drawn.draws and first.event.kind == second.event.kind == "split":
        # Passes and lanes may split one key, as long as each then folds something of its own in.
        if drawn.unseen:
            return assuming_callee(run, detail, drawn.unseen, "draws from the subkey without folding anything new in")
        if step.kind in ("lane", "device"):
            return conditional(run, f"{detail}; assuming that the lanes draw from equal subkeys")
    return replace(_confirm(run, detail, drawn, first, second), final=drawn.draws is not None)


def _confirm(run: Run, detail: str, drawn: Numbers, *pair: Use) -> Evidence:
    script = Script(run)
    for use in pair:
        script.check_words(script.key(use.key), use.key.key, f"{script.where(use.event.path)} {_verb(use)} this key")
    draws = drawn.draws or [use for use in pair if use.event.kind == "draw"]
    results = [result for use in draws if (result := _replay_draw(script, use))]
    if len(results) == 2 and results[0] == results[1]:
        results = [f"{results[0]} both times"]
    children = [first_element(use.event.details) for use in pair if use.event.kind == "split"]
    if drawn.draws:
        common = next(iter(sorted(sources(drawn.draws[0]).keys() & sources(drawn.draws[1]))), None)
        keys = [sources(use).get(common or (), "{}").format(script.key(use.key)) for use in drawn.draws]
        script.check_same_draws(keys, [f"{script.where(use.event.path)}: bits" for use in drawn.draws])
        if {use.event for use in drawn.draws} != {use.event for use in pair}:
            here, there = (step_line(run, use.event.path[-1]) for use in drawn.draws)
            detail += f", and {here if here == there else f'{here} and {there}'} then drew from the same bits"
    elif len(children) == 2 and isinstance(children[0], KeyValue) and children[0] == children[1]:
        labels = [f"{script.where(use.event.path)}: its first subkey would give bits" for use in pair]
        script.check_same_draws([script.key(child) for child in children], labels)
        results = [f"the first subkey was {children[0]} both times"]
    detail += f": {' and '.join(results)}" if results else ""
    return script.confirmed(f"{detail}; {drawn}", *(use.event for use in pair))


def _replay_draw(script: Script, use: Use) -> str:
    draw = first_value(use.event, use.key.key)
    if draw:
        script.check_draw(script.key(use.key), draw, use.event)
    return f"`{use.event.name}` gave {draw}" if draw else ""
