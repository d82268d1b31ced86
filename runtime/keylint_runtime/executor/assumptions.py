"""Where a path took something for granted that only code which was not run can decide.

A fault that is found past such an assumption is conditional at best.
"""

from dataclasses import replace

from keylint_runtime.executor.choices import BLAMED
from keylint_runtime.executor.objects import Instance
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.tape import bind
from keylint_runtime.executor.values import Dynamic, Mark, StandIn, Test, Value, known


def note_decision(run: Run, test: Test, outcome: bool, cost: int) -> None:
    """After an unknown condition was found `outcome`. A plain argument may be anything, so it needs no assumption."""
    subject = test.about
    if subject is None or run.aside:
        return
    if subject.guessed and test.relation == "is" and test.constant is None and outcome != test.negated:
        run.assume(f"`{subject.name}`, which is not computed, is None")
    if cost == BLAMED:
        is_derived = subject.guessed or subject.formula is not None
        if any((is_derived or was_derived) and other != test.subject for other, was_derived in run.steered.items()):
            run.assume("the conditions on the way to the two uses can hold together", between=True)
        run.steered[test.subject] = is_derived


def note_exposed(run: Run, value: Value, callee: str) -> None:
    """An unseen callee has got hold of an object, and may change it."""
    if isinstance(value, Instance) and not value.cls.is_frozen:
        note_exposed(run, value.rest, callee)
    elif not isinstance(value, StandIn | dict | list):
        return
    # The value is kept, so that nothing else comes to have its `id`.
    run.exposed[_identity(value)] = Mark(run.serial(), callee), value


def was_called(run: Run, value: Value) -> bool:
    """Whether one of an unknown value's own methods had it last, so that it may be a list and not an array."""
    exposure = run.exposed.get(_identity(value))
    return exposure is not None and isinstance(value, StandIn) and exposure[0].callee.startswith(f"{value.name}.")


def _identity(value: Value) -> object:
    if not isinstance(value, StandIn):
        return id(value)
    return value.name.partition(".")[0] if value.library and ")" not in value.name else value


def read_from(run: Run, owner: Value, part: Value) -> Value:
    """A field or an entry, marked with the last unseen callee that may have changed it."""
    exposure = run.exposed.get(_identity(owner))
    if exposure is None or isinstance(part, bool) or not isinstance(part, Dynamic | int):
        return part
    if isinstance(part, StandIn) and part.library:
        return _marked(run, part, exposure[0])
    return bind(run, _marked, part if isinstance(part, Dynamic) else known(part), exposure[0])


def _marked(run: Run, value: Value, mark: Mark) -> Value:
    return replace(value, marks=value.marks | {mark}) if isinstance(value, Dynamic) else value
