"""The parts of the standard library that handle functions and records, which are the executor's own objects."""

from dataclasses import replace
from functools import partial

from keylint_runtime.executor.calls import call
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
from keylint_runtime.executor.streams import Rngs, Stream, copied
from keylint_runtime.executor.trees import branches, rebuild
from keylint_runtime.executor.values import MANY, StandIn, Value, library
from keylint_runtime.models.table import Models, under
from keylint_runtime.models.transforms import repetitions

_TQDM = "tqdm tqdm.auto tqdm.autonotebook tqdm.notebook"


def _partial(run: Run, function: Value = None, /, *args: Value, **kwargs: Value) -> Partial:
    bound = Partial(function, args, kwargs)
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


def _replace(run: Run, record: Value = None, /, *_: Value, **changes: Value) -> Instance:
    if isinstance(record, Instance):
        return replace(record, fields=record.fields | changes)
    return Instance(RECORD, changes, record)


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


def _copy(depth: int, run: Run, value: Value = None, *_: Value) -> Value:
    if isinstance(value, StandIn) and value.token not in run.keys and run.stored.get(value.token):
        return Instance(RECORD, dict(run.stored[value.token]), value)
    if isinstance(value, Stream | Rngs) and depth:
        return copied(value, is_deep=depth > 1)
    children = value.fields if isinstance(value, Instance) else branches(value)
    if children is None or not depth:
        return value
    parts = {name: _copy(depth - 1, run, child) for name, child in children.items()}
    return replace(value, fields=parts) if isinstance(value, Instance) else rebuild(value, parts)


def _unchanged(run: Run, value: Value = None, *_: Value, **__: Value) -> Value:
    return value


MODELS: Models = {
    **under("functools jax jax.tree_util equinox", "partial Partial", _partial),
    "flax.nnx.cached_partial": _partial,
    **under("functools", "cache lru_cache", _cache),
    "functools.reduce": _reduce,
    "functools.wraps": lambda run, *_, **__: Partial(Transformed(None, lambda args, _: args[0]), ()),
    "functools.update_wrapper": _unchanged,
    "functools.cached_property": lambda run, function=None: Descriptor("property", function),
    "dataclasses.replace": _replace,
    "dataclasses.asdict": _as_dict,
    **under("dataclasses flax.struct equinox attrs attr", "field", _field),
    **under("collections typing", "namedtuple NamedTuple", _named_tuple),
    "types.SimpleNamespace": lambda run, **fields: Instance(RECORD, fields),
    "typing.cast": lambda run, kind=None, value=None: value,
    "copy.copy": partial(_copy, 1),
    "copy.deepcopy": partial(_copy, 6),
    **under(_TQDM, "tqdm", _unchanged),
    "rich.progress.track": _unchanged,
    **under(_TQDM, "trange", lambda run, *ends, **_: call(run, range, list(ends))),
    **under("flax.core flax.core.frozen_dict", "freeze unfreeze FrozenDict", _unchanged),
    # These two would reach attributes that the executor keeps from the snippet.
    **under("operator", "attrgetter methodcaller", lambda run, *_, **__: run.fresh("an operator")),
}
