"""Subscripts, slices and iteration, of Python containers and of arrays of keys."""

from keylint.flow import objects, operators
from keylint.flow.destinations import Hazard
from keylint.flow.state import Run
from keylint.flow.values import (
    Callable,
    Choice,
    Computed,
    Constant,
    Member,
    Range,
    Record,
    Repeated,
    Split,
    Symbol,
    Value,
    View,
    Zipped,
    contents,
    is_none,
    lineage,
    new_identity,
    origins_of,
    taint_of,
    text_of,
)
from keylint.knowledge.conventions import is_key_name
from keylint.syntax import ir

MAX_DISPATCH = 8
MAX_ITEMS = 32
"""A longer sequence is not followed item by item."""


def length(value: Value) -> int | None:
    match value:
        case Record(kind="tuple" | "list" | "array" | "spec", exact=True):
            return len(value.items)
        case Split(size=size) if size.fixed and isinstance(size.number, int):
            return size.number
        case Range() | View():
            return value.length
        case Zipped():
            return min((n for part in value.parts if (n := length(part)) is not None), default=None)
    return None


def is_sequence(value: Value) -> bool:
    """Whether it is a Python list or tuple, on which `+` and `*` are not arithmetic."""
    if isinstance(value, (View, Repeated)):
        return value.listed
    return isinstance(value, Record) and value.kind in ("tuple", "list")


def element(run: Run, base: Value, index: Value, node: ir.Node) -> Value:
    if isinstance(base, Choice):
        return run.spread(base, lambda option: element(run, option, index, node))
    if base.fields and index.identity in base.fields:
        return objects.stored(run, base, index)
    match base:
        case Record():
            return _of_record(run, base, index, node)
        case Member() | Symbol() | Split():
            pass  # the usual bases, which are spared the tests below
        case Repeated() if base.parent:
            return base.parent
        case View() if base.parent and (index.number is None or index.number >= 0):
            shifted = index if base.offset.number == 0 else operators.compute(run, "+", [base.offset, index], node)
            return element(run, base.parent, shifted, node)
        case Range():
            offset = index if base.step == 1 else operators.compute(run, "*", [index, run.constant(base.step)], node)
            return offset if base.first.number == 0 else operators.compute(run, "+", [base.first, offset], node)
        case Zipped():
            return run.record("tuple", [element(run, part, index, node) for part in base.parts])
    return _of_array(run, base, index, node)


def _of_record(run: Run, base: Record, index: Value, node: ir.Node) -> Value:
    if base.kind == "iterator":
        return run.blend(*base.items)
    items = base.items or ([stored for _, stored in (base.fields or {}).values()] if base.kind == "object" else [])
    if base.exact and isinstance(index.number, int) and -len(items) <= index.number < len(items):
        objects.release(base, items[index.number])
        return items[index.number]
    if base.base is not None:
        if text_of(index) is None:
            run.destinations.lose(run.frame, base)
        return element(run, base.base, index, node) if text_of(index) else run.fresh(base)
    found = member(run, base, index)
    candidates = [] if base.kind in ("dict", "object") and text_of(index) and base.exact else list(contents(base))
    if 0 < len(candidates) <= MAX_DISPATCH and all(isinstance(c, Callable) for c in candidates):
        if index.counter and isinstance(index.number, int) and 0 <= index.number < len(candidates):
            return candidates[index.number]
        cases = [run.guards.case(("dispatch", index.identity), position) for position in range(len(candidates))]
        return run.choose(list(zip(cases, candidates, strict=True)))
    if any(candidate.is_key or origins_of(candidate) for candidate in candidates):
        blended = run.blend(*candidates)
        found.inherit(blended, blended.rank)
        found.is_key = all(candidate.is_key for candidate in candidates)
    return found


def _of_array(run: Run, base: Value, index: Value, node: ir.Node) -> Value:
    found = member(run, base, index)
    found.not_key = found.not_key or (base.not_key and not base.name and text_of(index) is None)
    if isinstance(base, Split) and base.rank == 1 and base.parent and not isinstance(index, Record):
        size = length(base)
        if size and index.fixed and isinstance(index.number, int):
            index = run.constant(min(index.number, size - 1) if index.number >= 0 else max(size + index.number, 0))
        found.identity = run.identity("child", base.parent.identity, index.identity)
    if base.is_key or base.origins:
        rank = _rank_after(base.rank, index)
        if rank is None or rank < 0:
            run.destinations.expose(Hazard.INDEXED, run.frame, node, base)
        else:
            found.inherit(base, rank)
    return found


def _rank_after(rank: int | None, index: Value) -> int | None:
    """The rank that a subscript leaves. Negative if it reaches the words of a raw key."""
    parts = index.items if isinstance(index, Record) and index.kind == "tuple" else [index]
    if rank is None or any(isinstance(part, Constant) and part.value is ... for part in parts):
        return None
    added = sum(map(is_none, parts))
    if len(parts) - added > rank:
        return -1
    return rank + added - sum(not is_none(part) and not _is_slice(part) for part in parts)


def _is_slice(index: Value) -> bool:
    return isinstance(index, Computed) and index.operator == "slice"


def member(run: Run, base: Value, step: Value) -> Value:
    name = text_of(step)
    key = (base, step, max(holder.epoch for holder in lineage(base)) if name and is_key_name(name) else 0)
    found = run.terms.get(key)
    if found is None:
        found = run.terms[key] = Member(step)
        found.parent, found.name, found.taint = base, name or base.name, taint_of(base, step)
        found.identity = run.identity("member", base.identity, step.identity, key[2])
        found.counter = step.counter
        if name:
            run.destinations.adopt(found, name)
    return found


def subscript(run: Run, base: Value, index: Value, node: ir.Node) -> Value:
    if not index.is_key and not isinstance(index, Constant):
        index.not_key = True
    run.destinations.expose(Hazard.ARITHMETIC, run.frame, node, index)
    if isinstance(index, Computed) and _is_slice(index):
        return run.spread(base, lambda option: _slice(run, option, index, node))
    operators.pick(run, contents(base) if isinstance(base, Record) else base.stacked, index, node)
    if isinstance(index, Choice):
        return run.spread(index, lambda option: element(run, base, option, node))
    return element(run, base, index, node)


def _slice(run: Run, base: Value, index: Computed, node: ir.Node) -> Value:
    lower, _, step = index.operands
    plain = all(is_none(bound) or (bound.fixed and isinstance(bound.number, int)) for bound in index.operands)
    first, last, stride = (bound.number if isinstance(bound.number, int) else None for bound in index.operands)
    bounds = slice(first, last, stride or None)
    size = length(base)
    if isinstance(base, Record):
        part = run.record(base.kind, base.items[bounds] if plain and base.exact else list(base.items))
        part.exact = plain and base.exact
        return part
    if isinstance(base, Repeated):
        return base
    if base.rank == 0:
        run.destinations.expose(Hazard.INDEXED, run.frame, node, base)
    if not is_none(step) or (lower.number or 0) < 0 or base.rank == 0:
        return _of_array(run, base, index, node)
    if plain and size is not None:
        size = len(range(size)[bounds])
    else:
        size = max(last - (first or 0), 0) if plain and last and last > 0 else None
    part_of_array = view(run, base, run.constant(0) if is_none(lower) else lower, size, is_sequence(base))
    part_of_array.identity = run.identity("slice", base.identity, index.identity)
    return part_of_array


def view(run: Run, base: Value, offset: Value, size: int | None, listed: bool) -> Value:
    part = View(offset, size, listed)
    part.inherit(base, base.rank)
    part.identity, part.parent, part.name, part.taint = new_identity(), base, base.name, taint_of(base, offset)
    part.is_key = base.is_key and not listed
    return part


def repeated(run: Run, item: Value, listed: bool) -> Value:
    copies = Repeated(listed)
    copies.inherit(item, None if item.rank is None else item.rank + 1)
    copies.identity, copies.parent, copies.taint = run.identity("repeated", item.identity), item, item.taint
    copies.is_key = item.is_key and not listed
    if not item.origins:
        run.destinations.lose(run.frame, item)
    return copies


def items(run: Run, value: Value, node: ir.Node) -> list[Value] | None:
    """The items one by one, if there are few and their number is known."""
    size = length(value)
    if size is None or size > MAX_ITEMS:
        return None
    return [element(run, value, run.constant(index), node) for index in range(size)]


def vague(run: Run, *parts: Value) -> Record:
    """A list that holds these values, among others and in no known order."""
    record = run.record("list", list(parts))
    record.exact = False
    return record


def some_items(run: Run, value: Value, node: ir.Node) -> list[Value]:
    """Values that stand for every item."""
    if isinstance(value, Record) and value.kind != "dict":
        return value.items
    return [element(run, value, run.fresh(), node)]


def combine(run: Run, name: str, left: Value, right: Value) -> Value | None:
    """`left + right` or `left * right`, if one of them is a Python sequence."""
    if not is_sequence(left):
        if not is_sequence(right):
            return None
        if name == "*":
            left, right = right, left
    nowhere = ir.Node(0, 0)
    if name == "+":
        head, tail = items(run, left, nowhere), items(run, right, nowhere)
        if head is not None and tail is not None and len(head) + len(tail) <= MAX_ITEMS:
            return run.record(left.kind if isinstance(left, Record) else "list", head + tail)
        return vague(run, *(item for side in (left, right) for item in some_items(run, side, nowhere)[:MAX_ITEMS]))
    if isinstance(left, Record) and length(left) == 1 and not (right.fixed and right.number in (0, 1)):
        if isinstance(left.items[0], Constant) and right.fixed and isinstance(right.number, int):
            return run.record(left.kind, left.items * min(right.number, MAX_ITEMS))
        if left.items[0].looks_like_key() or not isinstance(left.items[0], Constant | Record):
            return repeated(run, left.items[0], True)
    return vague(run, *some_items(run, left, nowhere))
