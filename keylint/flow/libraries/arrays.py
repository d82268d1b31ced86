"""Array functions that move keys about, or choose between values."""

from collections.abc import Sequence

from keylint.flow.domain import masks
from keylint.flow.domain.choices import blend, possible, spread
from keylint.flow.domain.fates import Sink
from keylint.flow.domain.program import LibraryCall
from keylint.flow.domain.run import Run
from keylint.flow.domain.stack import Arguments
from keylint.flow.domain.structure import contents, is_sequence, length, taint_of
from keylint.flow.domain.trail import SentToHost
from keylint.flow.domain.values import (
    Constant,
    Form,
    KeyData,
    Member,
    Record,
    Repeated,
    Split,
    Stacked,
    Value,
    View,
    is_none,
    new_identity,
    text_of,
)
from keylint.flow.libraries import plain, pytrees
from keylint.flow.python import operators, sequences
from keylint.knowledge.jax import FRACTIONS


def constrain(run: Run, call: LibraryCall) -> Value:
    array = call.need("value")
    if call.function == "asarray" and is_sequence(array) and (_is_literal(array) or run.holds_key(array)):
        return _stack(run, array)
    return array


def wait_for(run: Run, call: LibraryCall) -> Value:
    run.reach(Sink.TIMED, array := call.need("value"))
    return array


def move(run: Run, call: LibraryCall) -> Value:
    return spread(run, call.need("value"), lambda option: _move(run, option, call.arguments.after(1)))


def _move(run: Run, array: Value, arguments: Arguments) -> Value:
    """A reshape or a concatenation."""
    if isinstance(array, Repeated):
        return array
    moved = run.fresh(array)
    moved.resemble(array, Form())
    moved.name, moved.stands_for = array.name, [array]
    if not isinstance(array, Record):
        moved.identity = run.terms.identity("moved", array.identity, *(value.identity for value in arguments.values()))
    return moved


def stack(run: Run, call: LibraryCall) -> Value:
    return spread(run, call.need("value"), lambda option: _stack(run, option))


def _stack(run: Run, parts: Value) -> Value:
    if isinstance(parts, Repeated):
        return sequences.repeated(run, parts.parent, listed=False)
    if isinstance(parts, View):
        return View(new_identity(), parts.parent, parts.offset, parts.length, listed=False)
    if not isinstance(parts, Record):
        return parts if run.may_be_key(parts) or parts.form.generator else blend(run, parts)
    if parts.exact and len(parts.items) > 1 and len(set(parts.items)) == 1 and run.may_be_key(parts.items[0]):
        return sequences.repeated(run, parts.items[0], listed=False)
    stacked = blend(run, *parts.items, kind=Stacked)
    stacked.resemble(stacked, stacked.form.stacked())
    if _is_literal(parts):  # it may be a raw key that was written out
        stacked.identity, stacked.taint = run.terms.identity("array", *(each.identity for each in parts.items)), 0
    return stacked


def _is_literal(parts: Value) -> bool:
    is_pair = isinstance(parts, Record) and length(parts) == 2
    return is_pair and all(each.fixed and isinstance(each.number, int) for each in contents(parts))


def repeat(run: Run, call: LibraryCall) -> Value:
    """`broadcast_to`, `tile` and their kin."""
    item = call.need("value")
    if call.function == "repeat" and isinstance(item, Split) and item.form.rank == 1:
        # Neighbours are now equal, and the first two stand for any of them.
        item = sequences.element(run, item, run.terms.constant(0), call.node)
    return spread(run, item, lambda option: _repeat(run, option))


def _repeat(run: Run, item: Value) -> Value:
    # `key[None]` and `expand_dims` only make room for the copies.
    if isinstance(item, Member) and any(
        map(is_none, item.step.items[:1] if isinstance(item.step, Record) else [item.step])
    ):
        item = item.parent
    if isinstance(item, Record) and item.kind in ("object", "dict", "tuple"):
        return pytrees.rebuild(run, item, lambda leaf: _repeat(run, leaf))
    if run.may_be_key(item) and not item.form.rank and not isinstance(item, Record):
        repeated = sequences.repeated(run, item, listed=False)
        repeated.call = run.top
        return repeated
    copies = run.fresh(item)
    copies.stands_for = [item]
    return copies


def select(run: Run, call: LibraryCall) -> Value | None:
    """`where` or `select`: both alternatives were computed, and one is kept."""
    if not call.arguments.positional:
        return None
    condition, *alternatives = call.arguments.values()
    if isinstance(condition, Record) and alternatives and isinstance(alternatives[0], Record):
        alternatives = [*alternatives[0].items, *alternatives[1:]]  # `jnp.select` takes lists
        operators.pick(run, alternatives, run.fresh(), call.node)
    elif len(alternatives) > 2:
        operators.pick(run, alternatives, condition, call.node)
    elif len(alternatives) == 2:
        _mask_arms(run, condition, *alternatives)
    run.reach(Sink.SELECTS, condition)
    chosen = blend(run, *alternatives)
    if isinstance(condition, Constant) and len(alternatives) == 2:
        kept, dropped = alternatives if condition.value else alternatives[::-1]
        chosen.taint = run.varying | taint_of(kept) | run.without_draws(dropped)
    chosen.taint |= taint_of(condition)
    return chosen


def _mask_arms(run: Run, condition: Value, first: Value, second: Value) -> None:
    masks.mask(run, first, condition, True, second)
    leaves = first.parent if isinstance(first, Member) and first.counter else None
    if leaves and leaves.parent and isinstance(second, Member) and second.counter:
        # A leaf has the taint of its whole tree, so a step counter that is read from the old state and put into
        # the new one would tie the old draws to both the condition and the new state.
        masks.mask_draws(run, second.taint & ~leaves.parent.taint, condition, False)
    else:
        masks.mask(run, second, condition, False, first)


def shape_of(run: Run, call: LibraryCall) -> Value:
    run.trail.probes[call.need("value")] += 1
    return run.fresh(*call.arguments.values()[1:])


def logical(run: Run, call: LibraryCall) -> Value | None:
    values = call.arguments.values()
    return operators.compute(run, call.function, values, call.node) if values else None


def send_to_host(run: Run, function: str, values: Sequence[Value]) -> None:
    if keys := [value for value in values if any(option.is_key for option in possible(run, value))]:
        run.note(SentToHost(run.now(), function, keys))


def to_host(run: Run, call: LibraryCall) -> Value:
    send_to_host(run, call.name, call.arguments.values())
    result, array = plain.opaque(run, call), call.arguments.get(0)
    if array is None or call.function.startswith("save") or not call.name.startswith("numpy."):
        return result
    if isinstance(array, KeyData):
        return array
    is_raw_key = run.may_be_key(array) and array.form.raw is not False and not array.form.rank
    return KeyData(result.taint, array, run.top) if is_raw_key else result


def convert(run: Run, array: Value, name: str, arguments: Arguments) -> Value | None:
    """A method that needs numbers. `astype` may also make whole ones of fractions."""
    send_to_host(run, f".{name}()", [array])
    dtype = arguments.get(0, "dtype")
    if name != "astype" or dtype is None or (array.parent or array).type.library not in FRACTIONS:
        return None
    is_integer = (text_of(dtype) or dtype.type.library.rpartition(".")[2]).removeprefix("u").startswith("int")
    return operators.compute(run, "int", [array], run.top.node) if is_integer else None
