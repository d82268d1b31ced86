"""Seeds that collide, lose bits, or differ between processes."""

import math
import operator
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

from keylint_runtime import prng
from keylint_runtime.entry_points import PROCESS_PARAMETER
from keylint_runtime.executor.events import Event, EventKind, touches
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.values import KeyValue, StandIn, Value
from keylint_runtime.judges.evidence import Evidence
from keylint_runtime.judges.formulas import operators, solve, sources, spell
from keylint_runtime.judges.primary import primary_events, primary_line, ran_together
from keylint_runtime.judges.uses import uses
from keylint_runtime.judges.witness import Script, conditional, path_line
from keylint_runtime.models.keys import seeded

Assignment = dict[str, float]
# What narrows a seed or changes its type, and mixes nothing in.
_HARMLESS = {operator.mod, operator.and_, int}


def _at_primary(run: Run, *kinds: EventKind) -> list[Event]:
    events = primary_events(run, *kinds)
    return [event for event in events if event.path[-1].touches(run.claim.primary)] or events


def _key_for(run: Run, event: Event, seed: float | None) -> KeyValue | None:
    made: prng.Key = event.values[0].key
    if not isinstance(seed, int) or abs(seed) >= 2**63:
        return None
    return seeded(replace(run, settings=event.settings), seed, made.impl, made.typed)


def judge_arithmetic(run: Run) -> Evidence:
    events, where = _at_primary(run, "seed"), primary_line(run)
    found = [_two_pairs(run, event) or _bare_process(run, event) or _offset(run, event) for event in events[:8]]
    if faults := [evidence for evidence in found if evidence]:
        return min(faults, key=lambda evidence: not (evidence.fault and evidence.fault.verdict == "confirmed"))
    for event in events:
        named = sources(event.details)
        if not isinstance(event.details, int | StandIn) or any(
            source.guessed and "(" in name[-2:] for name, source in named.items()
        ):
            return Evidence(doubt=f"the seed on {where} comes from code that is not run")
        if len(named) > 1 or (named and not operators(event.details) <= _HARMLESS):
            return Evidence(
                doubt=f"no two values of {', '.join(f'`{name}`' for name in named)} that were tried give one key"
            )
        if computed := next((name for name in named if _may_be_computed(run, name)), None):
            return Evidence(caller_doubt=f"the seed on {where} is `{computed}`, and what went into that is not known")
    if events and not ran_together(run):
        return Evidence(caller_doubt=f"{where} ran, but not with the seed that the finding names")
    return Evidence(clean=f"no index reaches the seed on {where}", compared=True) if events else Evidence()


def _may_be_computed(run: Run, name: str) -> bool:
    """Whether it is an unknown object's attribute that some code of the project works out."""
    owner, _, attribute = name.rpartition(".")
    return bool(owner) and any(file and attribute in file.computed_attributes for file in run.project.files.values())


def _start(named: dict[str, StandIn]) -> Assignment:
    return {name: 1 if source.number is None else source.number for name, source in named.items()}


def _neighbours(run: Run, seed: Value) -> Iterator[tuple[Assignment, Assignment]]:
    """Pairs of assignments that move one source up and another as far as makes up for it."""
    named = sources(seed)
    start = _start(named)
    base = solve(seed, start)
    # A known factor such as the number of workers is changed last.
    order = sorted(
        named, key=lambda name: ("seed" not in name.lower(), name not in run.domains and named[name].number is not None)
    )
    for one, other in combinations(order[:5], 2):
        moved = [solve(seed, start | {name: start[name] + 1}) for name in (one, other)]
        if base is None or moved[0] is None or moved[1] is None:
            continue
        slopes = [int(number - base) for number in moved if number is not None]
        common = math.gcd(*slopes) or 1
        up, across = abs(slopes[1]) // common or 1, abs(slopes[0]) // common or 1
        yield start | {one: start[one] + up}, start | {other: start[other] + across}
        yield start, start | {one: start[one] + up, other: start[other] + across}
        yield start | {one: 0, other: 1}, start | {one: 1, other: 0}


def _can_happen(run: Run, *assignments: Assignment) -> bool:
    """A loop's variable has only the values that its loop gives it."""
    return all(each[name] in domain for each in assignments for name, domain in run.domains.items() if name in each)


def _two_pairs(run: Run, event: Event) -> Evidence | None:
    for pair in _neighbours(run, event.details):
        keys = [_key_for(run, event, solve(event.details, assignment)) for assignment in pair]
        if _can_happen(run, *pair) and keys[0] and keys[0] == keys[1]:
            script = Script(run)
            _show_equal(script, keys[0], [f"{script.primary()}, with {spell(assignment)}" for assignment in pair])
            where = primary_line(run)
            return script.confirmed(f"{where} made key {keys[0]} both with {spell(pair[0])} and with {spell(pair[1])}")
    return None


def _show_equal(script: Script, key: KeyValue, places: list[str]) -> None:
    script.configure(key.settings)
    script.check_words(key.recipe, key.key, places[0])
    script.check_same_draws([key.recipe] * 2, [f"{place}: bits" for place in places])


def _bare_process(run: Run, event: Event) -> Evidence | None:
    named = sources(event.details)
    processes = [name for name in named if PROCESS_PARAMETER.search(name)]
    if not processes or any(source.number is None for name, source in named.items() if name not in processes):
        return None
    assignment: Assignment = dict.fromkeys(processes, 0)
    key = _key_for(run, event, solve(event.details, assignment))
    if key is None:
        return None
    script = Script(run)
    _show_equal(script, key, [f"{script.primary()}, in the {which} experiment" for which in ("first", "second")])
    where = primary_line(run)
    return script.confirmed(f"with {spell(assignment)}, {where} made key {key} whatever the experiment's seed")


def _offset(run: Run, event: Event) -> Evidence | None:
    """One source and a constant, as in `seed + 1`, which meets the stream of a neighbouring seed."""
    named = sources(event.details)
    if len(named) != 1 or operators(event.details) <= _HARMLESS:
        return None
    (name,), start, where = named, _start(named), primary_line(run)
    seed = solve(event.details, start)
    key = _key_for(run, event, seed)
    if key is None or seed is None or not operators(event.details) & {operator.add, operator.sub, operator.xor}:
        return None
    for other in run.events:
        base = solve(other.details, start) if other.kind == "seed" else None
        if base is not None and base != seed and name in _source_names(other.details, named[name]):
            moved = {name: start[name] + seed - base}
            if _can_happen(run, moved) and _key_for(run, other, solve(other.details, moved)) == key:
                script = Script(run)
                places = [
                    f"{script.primary()}, with {spell(start)}",
                    f"{script.where(other.path)}, with {spell(moved)}",
                ]
                _show_equal(script, key, places)
                there = path_line(run, other.path)
                return script.confirmed(
                    f"{where} with {spell(start)} and {there} with {spell(moved)} both made key {key}"
                )
    return conditional(
        run, f"with {spell(start)}, {where} made key {key}; assuming that another run is seeded with {seed}"
    )


def _source_names(seed: Value, source: StandIn) -> set[str]:
    return {name for name, other in sources(seed).items() if other.token == source.token}


def judge_range(run: Run) -> Evidence:
    events, where, certain = _at_primary(run, "seed", "fold"), primary_line(run), True
    for event in events:
        named = sources(event.details)
        unknown = [name for name, source in named.items() if source.number is None and source.typical is None]
        typical = {name: source.typical for name, source in named.items() if source.typical is not None}
        for guess in (1, 2) if unknown else (1,):
            assignment = typical | dict.fromkeys(unknown, guess)
            number = solve(event.details, assignment)
            given = f"with {spell(assignment)}, {where}" if assignment else where
            judge = _wide_seed if event.kind == "seed" else _bad_data
            if number is not None and (evidence := judge(run, event, number, given)):
                return evidence
            certain &= number is not None and not unknown
    if not certain:
        return Evidence(doubt=f"the value on {where} is not known")
    return Evidence(clean=f"the value on {where} is in range", compared=True) if events else Evidence()


def _wide_seed(run: Run, event: Event, seed: float, given: str) -> Evidence | None:
    script = Script(run)
    if isinstance(seed, int) and not -(2**63) <= seed < 2**63:
        script.check_raises(f"jax.random.key({seed})")
        return script.confirmed(f"{given} has seed {seed}, on which JAX raises OverflowError")
    key, narrow = _key_for(run, event, seed), _key_for(run, event, int(seed) % 2**32)
    if key is None or narrow is None or key != narrow or -(2**31) <= seed < 2**32:
        return None
    script.configure(key.settings)
    script.check_words(key.recipe, key.key, script.primary())
    script.check_same_draws([key.recipe, narrow.recipe], [f"{script.primary()}: bits", "from its low 32 bits alone"])
    return script.confirmed(f"{given} made key {key} from seed {seed}, as seed {int(seed) % 2**32} does")


def _bad_data(run: Run, event: Event, data: float, given: str) -> Evidence | None:
    if isinstance(data, int) and 0 <= data < 2**32:
        return None
    script, parent = Script(run), event.values[0].parent
    variable = script.key(parent)
    if not 0 <= int(data) < 2**32:
        script.check_raises(f"jax.random.fold_in({variable}, {data!r})")
        return script.confirmed(f"{given} folds in {data}, which is no uint32: JAX raises on such a Python number")
    if data == int(data):
        return None
    key = prng.fold_in(parent.key, data)
    script.check_words(f"jax.random.fold_in({variable}, {data!r})", key, script.primary())
    script.check_words(f"jax.random.fold_in({variable}, {int(data)})", key, "without the fraction")
    return script.confirmed(f"{given} folds in {data} and gets key {key}, as it would for {int(data)}")


def judge_global(run: Run) -> Evidence:
    found = uses(run, lambda event: event.kind == "global" and touches(event.path, *run.claim.sites))
    where = primary_line(run)
    first, second = ([use for use in found if use.event.path[0].index == process] for process in (0, 1))
    for one, other in zip(first, second, strict=False):
        if one.key != other.key:
            if any(key.root and key.root.guessed for key in (one.key, other.key)):
                return Evidence(doubt=f"the key on {where} comes from code that is not run")
            script = Script(run)
            for process, use in enumerate((one, other)):
                script.check_words(script.key(use.key), use.key.key, f"{script.primary()}, in process {process}")
            return script.confirmed(
                f"for one global array, {where} passed key {one.key} in one process and {other.key} in another"
            )
    return (
        Evidence(clean=f"{where} passed key {first[0].key} in both processes", compared=True)
        if first and second
        else Evidence()
    )
