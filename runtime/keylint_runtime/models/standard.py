"""The parts of the standard library that handle functions and records, which are the executor's own objects."""

from dataclasses import replace

from keylint.knowledge.entry import Effect
from keylint_runtime.executor.calls import call, special_method
from keylint_runtime.executor.elements import some_elements
from keylint_runtime.executor.objects import (
    OWN_CALLABLES,
    RECORD,
    Class,
    Descriptor,
    Field,
    Instance,
    Partial,
    Transformed,
    holds_site,
)
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.scopes import MISSING
from keylint_runtime.executor.tape import pure
from keylint_runtime.executor.values import MANY, Value, library
from keylint_runtime.models.rows import Effects, Models, under
from keylint_runtime.models.transforms import repetitions


def _partial(run: Run, function: Value, rest: list[Value], options: dict[str, Value]) -> Partial:
    bound = Partial(function, tuple(rest), options)
    if not run.aside and holds_site(run, function):
        run.uncalled.append(bound)
    return bound


def _cache(run: Run, function: Value = None, *_: Value, **__: Value) -> Value:
    if not isinstance(function, OWN_CALLABLES):
        return Partial(library("functools.cache"), ())
    results: list[tuple[Value, Value]] = []

    def apply(args: list[Value], kwargs: dict[str, Value]) -> Value:
        for given, result in results:
            if given == (args, kwargs):
                return result
        results.append(((args, kwargs), call(run, function, args, kwargs)))
        return results[-1][1]

    return Transformed(function, apply)


def _reduce(run: Run, function: Value = None, source: Value = (), total: Value = MISSING) -> Value:
    step = repetitions(run, run.path, "pass")
    for index, element in enumerate(some_elements(run, source, MANY)):
        with run.inside(replace(step, index=index)):
            total = element if total is MISSING else call(run, function, [total, element])
    return run.fresh("reduce()") if total is MISSING else total


def _replace(run: Run, value: Value, options: dict[str, Value]) -> Instance:
    if isinstance(value, Instance):
        changed = replace(value, fields=value.fields | options)
        if value.constructed and (finisher := special_method(run, changed, "__post_init__")):
            call(run, finisher, [])
        return changed
    return Instance(RECORD, options, value)


def _as_dict(run: Run, record: Value = None, **_: Value) -> Value:
    return dict(record.fields) if isinstance(record, Instance) and record.constructed else record


def _field(run: Run, *_: Value, default: Value = MISSING, default_factory: Value = MISSING, **__: Value) -> Field:
    return Field(default, default_factory)


def _named_tuple(run: Run, typename: Value = "", field_names: Value = (), **_: Value) -> Value:
    names = field_names.replace(",", " ").split() if isinstance(field_names, str) else field_names
    if not isinstance(names, list | tuple):
        return run.fresh("namedtuple()")
    fields = dict.fromkeys(str(name[0] if isinstance(name, tuple) else name) for name in names)
    return Class(str(typename), (library("typing.NamedTuple"),), fields=fields)


EFFECTS: Effects = {
    Effect.DIGEST: lambda run, row, rest: pure(run, f"{row.name}()", rest),
    Effect.PARTIAL: _partial,
    Effect.REPLACE: _replace,
    Effect.FIELD: lambda run, options: _field(run, **options),
    Effect.NAMESPACE: lambda run, options: Instance(RECORD, options),
}
MODELS: Models = {
    **under("functools", "cache lru_cache", _cache),
    "functools.cached_property": lambda run, function=None: Descriptor("property", _cache(run, function)),
    "functools.reduce": _reduce,
    "functools.wraps": lambda run, *_, **__: Partial(Transformed(None, lambda args, _: args[0]), ()),
    "functools.update_wrapper": lambda run, wrapper=None, *_, **__: wrapper,
    "dataclasses.asdict": _as_dict,
    **under("attrs attr", "field", _field),
    **under("collections typing", "namedtuple NamedTuple", _named_tuple),
    # These two would reach attributes that the executor keeps from the snippet.
    **under("operator", "attrgetter methodcaller", lambda run, *_, **__: run.no_case("a getter of `operator`")),
}
