"""Indexing, iterating and unpacking."""

import operator
from collections.abc import Iterator
from itertools import count, islice

from keylint_runtime.executor.assumptions import note_exposed, read_from, was_called
from keylint_runtime.executor.attributes import attribute, part, store
from keylint_runtime.executor.calls import call, special_method
from keylint_runtime.executor.captures import note_read
from keylint_runtime.executor.cells import is_cell, read, write
from keylint_runtime.executor.counts import Counted, wraps
from keylint_runtime.executor.cuts import Passes
from keylint_runtime.executor.objects import Class, Instance
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.scopes import MISSING
from keylint_runtime.executor.stateful import Rngs, Stream, operate
from keylint_runtime.executor.tape import attempt, bind, pure
from keylint_runtime.executor.values import (
    FEW,
    MANY,
    Batch,
    Dynamic,
    KeyValue,
    StandIn,
    Value,
    batch,
    digest,
    first_element,
    plain,
)

# The most elements that are taken from an iterator to make a list or a call's arguments.
MAX_ELEMENTS = 2_000


def item(run: Run, value: Value, index: Value) -> Value:
    # JAX clamps an index that runs past the end.
    is_clamped = isinstance(index, Counted) and isinstance(value, Batch) and 0 < (value.length or 0) < index.passes
    found = _item(run, value, index)
    if isinstance(index, int | str):
        note_read(run, value, index, found)
    # Elements that were listed one by one follow no pattern.
    is_listed = isinstance(value, Batch) and len(value.items) > FEW
    if is_listed or ((is_clamped or wraps(index)) and run.is_key(first_element(found))):
        run.pass_tests += 1
    if isinstance(value, list) and isinstance(index, int) and index < 0 and _is_from_cut_loop(run, found):
        run.gaps.append("a list is read from its end, and the loop that filled it was cut short")
        run.assume("the loop that fills a list ends where it was cut")
    is_unbounded = (isinstance(index, Counted) and not index.passes) or plain(index) is not index
    if is_unbounded and isinstance(value, Batch) and value.length and run.is_key(first_element(found)):
        run.indexed_lengths.append(value.length)
    is_mutable = isinstance(index, str) or isinstance(value, list) or was_called(run, value)
    return read_from(run, value, found) if is_mutable else found


def _is_from_cut_loop(run: Run, key: Value) -> bool:
    made = (event.path for events, length in run.cuts if length for event in events)
    return isinstance(key, KeyValue) and key.path in made


def _item(run: Run, value: Value, index: Value) -> Value:
    if is_cell(value):
        return _item(run, read(run, value), ... if index == () else index)
    if isinstance(value, StandIn) and not value.library and _is_whole(index):
        return read(run, value)
    if isinstance(value, Rngs):
        return operate(run, value, "__getitem__", index)
    if isinstance(value, Instance):
        if method := special_method(run, value, "__getitem__"):
            return call(run, method, [index])
        if value.cls.is_tuple and value.constructed:
            return item(run, tuple(value.fields.values()), index)
        if isinstance(index, str) and index in value.fields:
            return value.fields[index]
        return pure(run, "an element", value, index) if value.rest is None else item(run, value.rest, index)
    if isinstance(value, Class) or (isinstance(value, StandIn) and value.library and value.name[-1] != ")"):
        return value
    if isinstance(value, Dynamic):
        if isinstance(index, slice) and any(isinstance(end, Dynamic) for end in (index.start, index.stop, index.step)):
            return pure(run, "a slice", value, index.start, index.stop, index.step)
        return bind(run, _dynamic_item, value, index)
    if isinstance(plain(index), Dynamic) and not (isinstance(value, dict) and index in value):
        return pure(run, "an element", value, index)
    return attempt(run, operator.getitem, value, plain(index))


def _dynamic_item(run: Run, value: Value, index: Value) -> Value:
    if not isinstance(value, Dynamic):
        return item(run, value, index)
    if isinstance(index, tuple) and index and all(_is_everything(rest) for rest in index[1:]):
        index = index[0]
    index = plain(index)
    if _is_everything(index):
        return value
    if index is None or (isinstance(index, StandIn) and index.name.endswith(".newaxis")):
        return batch([value], 1)
    if isinstance(value, KeyValue):
        return _word(run, value, index)
    if isinstance(value, Batch):
        found = _batch_item(value, index)
        if isinstance(index, int) and isinstance(found, KeyValue) and run.claim.kind == "equal derivations":
            run.record("index", "[]", found, details=(index, value.length))
        if found is not MISSING:
            return found
    elif isinstance(value, StandIn) and isinstance(index, int | str | Dynamic):
        found = part(run, value, index.token if isinstance(index, Dynamic) else index, f"[{index!r}]")
        if run.at_primary and isinstance(index, int):
            run.record("word", "[]", value, found, details=index)
        return found
    return pure(run, "some of the keys" if run.is_key(first_element(value)) else "an element", value, index)


def _is_everything(index: Value) -> bool:
    return index is Ellipsis or (isinstance(index, slice) and index == slice(None))


def _is_whole(index: Value) -> bool:
    """Whether it is how a cell's contents are asked for."""
    return _is_everything(index) or index == ()


def _word(run: Run, key: KeyValue, index: Value) -> Value:
    words = key.key.words
    is_word = isinstance(index, int) and -len(words) <= index < len(words)
    number = words[index] if is_word and not key.root else None
    word = StandIn(digest(key.token, repr(index)), "a word of a key", number, guessed=True)
    run.record("word", "[]", key, word, details=index if is_word else None)
    return word


def _batch_item(array: Batch, index: Value) -> Value:
    if isinstance(index, slice):
        return _batch_slice(array, index)
    if not isinstance(index, int):
        return MISSING
    if array.length:
        # JAX clamps an index that is out of range.
        index = min(max(index + array.length if index < 0 else index, 0), array.length - 1)
    if 0 <= index < len(array.items):
        return array.items[index]
    return array.more(index) if array.more and index >= 0 and array.length != 0 else MISSING


def _batch_slice(array: Batch, cut: slice) -> Value:
    length: int | None
    if array.length is not None:
        rows, length = range(array.length)[cut], len(range(array.length)[cut])
    elif (cut.start or 0) >= 0 and (cut.step or 1) > 0:
        bounded = cut.stop is not None and cut.stop >= 0
        rows = range(cut.start or 0, cut.stop if bounded else 2**31, cut.step or 1)
        length = len(rows) if bounded else None
    else:
        return MISSING

    def element(index: int) -> Value:
        return _batch_item(array, rows[index])

    items = [element(index) for index in range(min(len(rows), FEW))]
    return MISSING if any(value is MISSING for value in items) else batch(items, length, element)


def set_item(run: Run, target: Value, index: Value, value: Value) -> None:
    if method := special_method(run, target, "__setitem__"):
        call(run, method, [index, value])
    elif is_cell(target) or (isinstance(target, StandIn) and _is_whole(index)):
        write(run, target, value if _is_whole(index) else run.fresh("the contents"))
    elif isinstance(target, Instance) and isinstance(index, str):
        target.fields[index] = value
    elif isinstance(target, StandIn):
        if isinstance(plain(index), int | str | Dynamic):
            store(run, target, index.token if isinstance(plain(index), Dynamic) else plain(index), value)
    elif isinstance(target, Instance) and target.rest is not None:
        target.fields.pop("value", None)
        set_item(run, target.rest, index, value)
    elif isinstance(target, Dynamic | Instance):
        run.no_case("an assignment to an element of an array")
    elif isinstance(target, list) and isinstance(plain(index), Dynamic):
        note_exposed(run, target, "an assignment at an unknown index")
    else:
        attempt(run, operator.setitem, target, plain(index), value)


def length(value: Value) -> int | None:
    """The number of elements, where it is known."""
    if isinstance(value, Batch):
        return value.length
    if isinstance(value, KeyValue):
        return len(value.key.words)
    if isinstance(value, Instance):
        return len(value.cls.all_fields) if value.cls.is_tuple else None
    if isinstance(value, range):
        return len(value[: 2**62])
    return len(value) if hasattr(value, "__len__") and not isinstance(value, type) else None


def is_endless(run: Run, value: Value) -> bool:
    """Whether the value has as many elements as are asked of it."""
    if isinstance(value, Instance):
        return not value.cls.is_tuple and not special_method(run, value, "__iter__")
    return length(value) is None and (isinstance(value, Dynamic) or not hasattr(value, "__iter__"))


def elements(run: Run, value: Value) -> Iterator[Value]:
    """All the elements. An unknown value never runs out of them."""
    if is_cell(value):
        return elements(run, read(run, value))
    if isinstance(value, Stream):
        return (operate(run, value, "__next__") for _ in count())
    if method := special_method(run, value, "__iter__"):
        iterator = call(run, method, [])
        if advance := special_method(run, iterator, "__next__"):
            run.cut_short = True
            return (call(run, advance, []) for _ in range(FEW))
        return elements(run, run.no_case("an iterator") if isinstance(iterator, Instance) else iterator)
    if isinstance(value, Instance) and value.cls.is_tuple:
        return iter([_field(run, value, name) for name in value.cls.all_fields])
    if isinstance(value, Dynamic | Instance) or is_endless(run, value):
        size = length(value)
        source = value if isinstance(value, Dynamic | Instance) else pure(run, "elements", value)
        return (item(run, source, index) for index in (count() if size is None else range(size)))
    if isinstance(value, set | frozenset):
        return iter(sorted(value, key=repr))
    # A copy, because the loop may change a dict that only stand-ins filled differently.
    return iter(list(value) if isinstance(value, dict | type({}.items()) | type({}.values())) else value)


def _field(run: Run, record: Instance, name: str) -> Value:
    return record.fields[name] if name in record.fields else attribute(run, record, name)


def some_elements(run: Run, value: Value, most: int = MAX_ELEMENTS) -> Iterator[Value]:
    """The elements, but only a few where their number is unknown or more than `most`."""
    size = length(value)
    run.chose_a_length |= is_endless(run, value)
    few = is_endless(run, value) or (size or 0) > (min(most, MANY) if isinstance(value, Dynamic) else most)
    limit = FEW if few else most
    passes, supply = Passes(run, size), elements(run, value)
    run.pass_tests += few and isinstance(value, list | tuple)
    for taken in count():
        if taken >= passes.limit(limit):
            break
        if (element := next(supply, MISSING)) is MISSING:
            return
        yield element
    if taken != size:
        passes.cut(taken)


def unpack(run: Run, value: Value, wanted: int) -> list[Value]:
    """Exactly `wanted` elements. A list that was made from an unknown one may have another length."""
    found = list(islice(elements(run, value), wanted))
    return found + [run.fresh("an element") for _ in range(wanted - len(found))]
