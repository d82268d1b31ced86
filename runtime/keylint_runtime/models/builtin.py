"""The built-in functions that have to know about stand-ins."""

import operator
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from keylint_runtime.executor.attributes import attribute, set_attribute
from keylint_runtime.executor.calls import call, special_method
from keylint_runtime.executor.captures import note_read
from keylint_runtime.executor.counts import computed, counted
from keylint_runtime.executor.elements import elements, is_endless, length, some_elements, unpack
from keylint_runtime.executor.errors import Raised
from keylint_runtime.executor.objects import OWN_CALLABLES, RECORD, Class, Descriptor, Instance
from keylint_runtime.executor.operators import arithmetic, truth
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.scopes import MISSING
from keylint_runtime.executor.stateful import Rngs, Stream, operate
from keylint_runtime.executor.tape import attempt, pure
from keylint_runtime.executor.unseen import call_unseen
from keylint_runtime.executor.values import FEW, MANY, Batch, Dynamic, StandIn, Value, batch, library, plain
from keylint_runtime.models.rows import Models
from keylint_runtime.models.transforms import as_tuple, repetitions


def _len(run: Run, value: Value = None) -> Value:
    if method := special_method(run, value, "__len__"):
        return call(run, method, [])
    size = length(value)
    if size is not None and isinstance(value, list | dict | set | deque) and (run.in_a_pass or run.cut_short):
        return counted(size)
    if isinstance(value, StandIn) and "." in value.name:
        return run.fresh("len()")  # an attribute may be a list that grows
    return pure(run, "len()", value) if size is None else size


def _range(run: Run, *ends: Value) -> Value:
    numbers = [plain(end) for end in ends]
    if all(isinstance(number, int) for number in numbers):
        return attempt(run, range, *numbers)
    start, stride = numbers[0] if len(ends) > 1 else 0, numbers[2] if len(ends) > 2 else 1

    def element(index: int) -> Value:
        return arithmetic(run, operator.add, start, arithmetic(run, operator.mul, stride, index)) if index else start

    return batch([element(index) for index in range(FEW)], None, element)


def _note_probed(run: Run, value: Value) -> None:
    if isinstance(value, StandIn) and value.guessed:
        run.probed.add(value.token)


def _isinstance(run: Run, value: Value = None, kinds: Value = None) -> Value:
    value, options = plain(value), as_tuple(kinds)
    if isinstance(value, StandIn) or (isinstance(value, Instance) and value.cls is RECORD):
        _note_probed(run, value)
        return pure(run, "isinstance()", value, options)
    if isinstance(value, Stream | Rngs) and any(isinstance(k, StandIn) and k.name == value.kind for k in options):
        return True
    for kind in options:
        if isinstance(value, Instance):
            if kind in value.cls.order or (kind is tuple and value.cls.is_tuple):
                return True
        elif not isinstance(kind, Dynamic | Class) and attempt(run, isinstance, value, kind) is True:
            return True
    is_open = value is not None and any(isinstance(kind, StandIn) for kind in options)
    return is_open and pure(run, "isinstance()", value, options)


def _getattr(run: Run, value: Value = None, name: Value = None, default: Value = MISSING) -> Value:
    if not isinstance(name, str):
        return pure(run, "getattr()", value, name)
    return default if default is not MISSING and _hasattr(run, value, name) is False else attribute(run, value, name)


def _hasattr(run: Run, value: Value = None, name: Value = None) -> Value:
    if isinstance(name, str) and isinstance(value, Instance):
        found = name in value.fields or value.cls.find(run, name) is not MISSING
        if found or value.rest is None:
            return found
    elif isinstance(name, str) and isinstance(value, int | float | str | tuple | list | dict | None):
        return hasattr(value, name)
    elif isinstance(name, str) and isinstance(value, Rngs) and value.streams.keys() & {name, "default"}:
        return True
    _note_probed(run, value)
    return pure(run, "hasattr()", value, name)


def _setattr(run: Run, target: Value = None, name: Value = None, value: Value = None) -> None:
    if isinstance(name, str):
        set_attribute(run, target, name, value)
    else:
        run.unmodelled.append("it is not known which attribute `setattr` sets")


def _int(run: Run, *args: Value, **_: Value) -> Value:
    if len(args) == 1 and isinstance(args[0], StandIn):
        return arithmetic(run, int, args[0])
    return computed(int, args, attempt(run, int, *args))


def _collect(kind: Callable[..., Value], run: Run, source: Value = (), **_: Value) -> Value:
    """A list or a tuple of an unknown value is as unknown in length as the value."""
    if isinstance(source, Dynamic) and (length(source) is None or (length(source) or 0) > MANY):
        return call(run, library("copy.copy"), [source])
    return attempt(run, kind, list(some_elements(run, source)))


def _dict(run: Run, source: Value = (), /, **entries: Value) -> Value:
    if isinstance(source, Dynamic | Instance):
        source = call(run, library("copy.copy"), [source])
        return Instance(RECORD, entries, source) if entries else source
    pairs = source.items() if isinstance(source, dict) else some_elements(run, source)
    return attempt(run, dict, [*(tuple(unpack(run, pair, 2)) for pair in pairs), *entries.items()])


def _next(run: Run, iterator: Value = None, default: Value = MISSING) -> Value:
    if method := special_method(run, iterator, "__next__"):
        return call(run, method, [])
    if isinstance(iterator, Stream):
        return operate(run, iterator, "__next__")
    if not isinstance(iterator, Iterator):
        return call_unseen(run, attribute(run, iterator, "__next__"), [], {})
    value = note_read(run, iterator, "next", next(iterator, default))
    if value is MISSING and run.trying:
        raise Raised("StopIteration", StopIteration())
    # The iterator may have been made from only the first few elements of an unknown value.
    return run.fresh("next()") if value is MISSING else value


def _zip(run: Run, *sources: Value, **_: Value) -> Iterator[Value]:
    columns = [map(counted, s) if isinstance(s, range) else elements(run, s) for s in sources]
    rows: Iterator[Value] = zip(*columns, strict=False)
    if all(is_endless(run, s) or (isinstance(s, Batch) and (s.length or 0) > MANY) for s in sources):
        return some_elements(run, rows, FEW)
    return rows


def _enumerate(run: Run, iterable: Value = (), start: Value = 0) -> Iterator[Value]:
    numbered = enumerate(some_elements(run, iterable))
    return ((arithmetic(run, operator.add, start, counted(index)), element) for index, element in numbered)


def _map(run: Run, function: Value = None, *sources: Value, **_: Value) -> Iterator[Value]:
    return _starmap(run, function, _zip(run, *sources))


def _starmap(run: Run, function: Value = None, rows: Value = ()) -> Iterator[Value]:
    step, results = repetitions(run, run.path, "pass"), []
    for index, row in enumerate(some_elements(run, rows, MANY)):
        with run.inside(replace(step, index=index)):
            results.append(call(run, function, list(some_elements(run, row))))
    return iter(results)


def _filter(run: Run, keep: Value = None, source: Value = ()) -> Iterator[Value]:
    return iter([e for e in some_elements(run, source) if truth(run, e if keep is None else call(run, keep, [e]))])


def _reversed(run: Run, source: Value = ()) -> Iterator[Value]:
    return iter(list(some_elements(run, source))[::-1])


def _sorted(run: Run, source: Value = (), **options: Value) -> Value:
    found = list(some_elements(run, source))
    if options.get("key") is None and all(isinstance(element, int | float | str) for element in found):
        return attempt(run, partial(sorted, reverse=options.get("reverse") is True), found)
    # The order of unknown values is unknown, so this one will do.
    if options.get("key") is not None:
        run.unmodelled.append("the `key` of `sorted` was not called")
    return found


def _sum(run: Run, source: Value = (), start: Value = 0) -> Value:
    for element in some_elements(run, source):
        start = arithmetic(run, operator.add, start, element)
    return start


def _reduction(function: Callable[..., Value], run: Run, *args: Value, **options: Value) -> Value:
    found = [plain(e) for e in (some_elements(run, args[0]) if len(args) == 1 else args)]
    if options or not all(isinstance(element, int | float | str | None) for element in found):
        return pure(run, f"{function.__name__}()", found, options)
    return computed(function, found, attempt(run, function, found))


def _callable(run: Run, value: Value = None) -> Value:
    if isinstance(value, StandIn | Instance):
        return pure(run, "callable()", value)
    return isinstance(value, (*OWN_CALLABLES, Class)) or callable(value)


def _type(run: Run, value: Value = None, *_: Value) -> Value:
    if isinstance(value, Instance) and value.cls is not RECORD:
        return value.cls
    is_plain = isinstance(value, int | float | str | tuple | list | dict | set)
    return (
        next(t for t in type(value).__mro__ if t.__module__ in ("builtins", "collections"))
        if is_plain
        else pure(run, "type()", value)
    )


MODELS: Models = {
    **{
        f"builtins.{model.__name__[1:]}": model
        for model in (
            *(_len, _range, _isinstance, _getattr, _hasattr, _setattr, _int, _dict, _next, _zip, _enumerate, _map),
            *(_filter, _reversed, _sorted, _sum, _callable, _type),
        )
    },
    **{f"builtins.{kind.__name__}": partial(_collect, kind) for kind in (list, tuple, set, frozenset)},
    **{f"builtins.{function.__name__}": partial(_reduction, function) for function in (min, max, any, all)},
    "itertools.starmap": _starmap,
    "builtins.iter": lambda run, source=(), *_: elements(run, source),
    "builtins.bool": lambda run, value=False: value if isinstance(value, StandIn) else truth(run, value),
    "builtins.print": lambda run, *_, **__: None,
    **{
        f"builtins.{kind}": partial(lambda kind, run, function=None, *_, **__: Descriptor(kind, function), kind)
        for kind in ("property", "staticmethod", "classmethod")
    },
}
