"""The uses of keys in a run, and the witness of two that share one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations

from keylint_runtime.executor.events import Event, parting, repeats
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.values import Batch, KeyValue, StandIn, Value, first_element
from keylint_runtime.judges.evidence import Evidence
from keylint_runtime.judges.witness import Script, assuming_callee, conditional, first_value, path_line, step_line
from keylint_runtime.models.keys import key_of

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


@dataclass(frozen=True, eq=False)
class Use:
    event: Event
    key: KeyValue

    @property
    def weakness(self) -> int:
        """How little this use shows. A draw shows most, and a callee that is not run least."""
        return {"draw": 0, "split": 1, "handoff": 10}.get(self.event.kind, 2)


def keys_in(run: Run, value: Value) -> Iterator[KeyValue]:
    """The keys in a value, with real bits for a stand-in that is one."""
    if isinstance(value, KeyValue):
        yield value
    elif isinstance(value, Batch):
        for element in value.items:
            yield from keys_in(run, element)
    elif isinstance(value, StandIn) and run.is_key(value):
        yield key_of(run, value)


def uses(run: Run, wanted: Callable[[Event], bool]) -> list[Use]:
    events = [event for event in run.events if wanted(event)]
    return [Use(e, key) for e in events for key in dict.fromkeys(k for value in e.values for k in keys_in(run, value))]


def judge_pairs(run: Run, found: list[Use], counts: Callable[[Use, Use], bool]) -> Evidence | None:
    """Look among the pairs that count for one with equal keys. None if no pair counts."""
    by_key: dict[int, list[Use]] = {}
    for use in found:
        by_key.setdefault(use.key.token, []).append(use)
    equal = [pair for group in by_key.values() for pair in combinations(group[:_MAX_COMPARED], 2) if counts(*pair)]
    if equal:
        return _collision(run, *min(equal, key=lambda pair: pair[0].weakness + pair[1].weakness))
    sample = found if len(found) <= _MAX_COMPARED else found[: _MAX_COMPARED // 2] + found[-_MAX_COMPARED // 2 :]
    pairs = [pair for pair in combinations(sample, 2) if counts(*pair)]
    for pair in pairs:
        roots = [use.key.root for use in pair]
        guess = next((root for root in roots if root and root.guessed), None)
        if guess and roots[0] != roots[1]:
            return Evidence(doubt=f"a key comes from `{guess.name}`, which is not computed")
    if not pairs:
        return None
    first, second = min(pairs, key=lambda pair: pair[0].weakness + pair[1].weakness)
    return Evidence(
        clean=f"{_sites(run, first, second)} had different keys, {first.key} and {second.key}", compared=True
    )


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
    return _confirm(run, detail, first, second)


def _confirm(run: Run, detail: str, *pair: Use) -> Evidence:
    script, results = Script(run), []
    for use in pair:
        event, variable = use.event, script.key(use.key)
        where = script.where(event.path)
        script.check_words(variable, use.key.key, f"{where} {_verb(use)} this key")
        if draw := first_value(run, event, use.key.key):
            script.check_draw(variable, draw, where)
            results.append(f"`{event.name}` gave {draw}")
    children = [first_element(use.event.details) for use in pair if use.event.kind == "split"]
    if len(children) == 2 and isinstance(children[0], KeyValue) and children[0] == children[1]:
        for child in children:
            script.check_words(script.key(child), children[0].key, "the first subkey")
        results = [f"the first subkey was {children[0]}"] * 2
    if len(results) == 2 and results[0] == results[1]:
        results = [f"{results[0]} both times"]
    return script.confirmed(f"{detail}: {' and '.join(results)}" if results else detail, pair[-1].event)
