"""Values that differ by path: joining them, narrowing them, and operating on each."""

from collections.abc import Callable

from keylint import bounds
from keylint.flow.domain.guards import ALWAYS, NEVER, Guard, TooComplexError
from keylint.flow.domain.run import Run
from keylint.flow.domain.structure import taint_of
from keylint.flow.domain.values import Choice, Computed, Form, Symbol, Value

_UNTESTED = frozenset({"+", "-", "*", "/", "@", "format"})


def blend(run: Run, *values: Value, kind: type[Symbol] = Symbol) -> Symbol:
    """An unknown value that stands for any of these, and is a key if one of them is."""
    blended = kind(run.varying | taint_of(*values))
    blended.stands_for = values
    if keys := [value for value in values if value.may_be_key]:
        forms = [key.form for key in keys if key.is_key or key.form.seeded]
        ranks, kinds = {form.rank for form in forms}, {(value.form.raw, value.form.generator) for value in values}
        raw, generator = kinds.pop() if len(kinds) == 1 else (None, None)
        seeded = any(form.seeded for form in forms)
        for key in keys:
            blended.resemble(key, Form(forms[0].rank if len(ranks) == 1 else None, raw, generator, seeded))
    return blended


def is_opaque(value: Value) -> bool:
    """Whether nothing would be lost by forgetting which value this is, unless it turns out to be a key."""
    if type(value) is Computed:
        return value.operator in _UNTESTED and value.number is None
    if type(value) is not Symbol:
        return False
    return not (value.fields or value.type.cls or value.may_be_key or "random" in value.type.library)


def _forget(run: Run, *values: Value) -> Value | None:
    """One unknown value in place of several that nothing tells apart, which spares the guards between them."""
    if not all(map(is_opaque, values)) or not run.paths.present.isdisjoint(values):
        return None
    joined = run.fresh(*values)
    joined.stands_for = values
    run.may_be_key(joined)
    return joined


def choose(run: Run, options: list[tuple[Guard, Value]]) -> Value:
    if len(options) == 1:
        return options[0][1]
    values = [value for _, value in options]
    if joined := _forget(run, *values):
        return joined
    merged: dict[Value, Guard] = {}
    try:
        for guard, value in options:
            for inner_guard, inner in _cases(value):
                if narrowed := run.paths.both(guard, inner_guard):
                    merged[inner] = run.paths.either(merged.get(inner, NEVER), narrowed)
    except TooComplexError:
        run.give_up(bounds.GUARD_STEPS)
        return blend(run, *(inner for value in values for _, inner in _cases(value)))
    if len(merged) == 1:
        return next(iter(merged))
    if not merged or len(merged) > bounds.OPTIONS.limit:
        if any(value.may_be_key for value in merged):
            run.give_up(bounds.OPTIONS)
        return blend(run, *merged)
    taint = run.varying
    for value in merged:
        taint |= value.taint
    return Choice(taint, [(guard, value) for value, guard in merged.items()])


def _cases(value: Value) -> list[tuple[Guard, Value]]:
    return value.options if type(value) is Choice else [(ALWAYS, value)]


def possible(run: Run, value: Value) -> list[Value]:
    """What the value can be on the current path. Where that is too hard to tell, it can be any of its options."""
    if type(value) is not Choice:
        return [value]
    try:
        return [option for guard, option in value.options if run.paths.overlap(run.guard, guard)]
    except TooComplexError:
        return [option for _, option in value.options]


def narrow(run: Run, value: Value) -> Value:
    """The one thing that the value can be on the current path, if there is just one."""
    return options[0] if type(value) is Choice and len(options := possible(run, value)) == 1 else value


def spread(run: Run, value: Value, operation: Callable[[Value], Value]) -> Value:
    """Apply an operation to each value that `value` can be. Raises TooComplexError rather than leave one out."""
    if type(value) is not Choice:
        return operation(value)
    outer, results = run.guard, []
    for guard, option in value.options:
        if narrowed := run.paths.both(outer, guard):
            run.guard = narrowed
            results.append((narrowed, operation(option)))
    run.guard = outer
    return choose(run, results)


def overwrite(run: Run, old: Value | None, new: Value, live: Guard) -> Value:
    """What a variable holds after a write on the current path, given the paths that can still read it."""
    if old is None or old is new or run.guard == live:
        return new
    if joined := _forget(run, old, new):
        return joined
    others = run.paths.without(live, run.guard)
    return choose(run, [(run.guard, new), (others, old)]) if others else new
