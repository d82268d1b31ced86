"""Where the code writes a key that it hands on, and what it calls one that lies inside an argument."""

from collections.abc import Iterator

from keylint import bounds
from keylint.facts import Handle, Proof
from keylint.flow.domain.stack import Call, Frame
from keylint.flow.domain.trail import Action, Use
from keylint.flow.domain.values import Choice, Fold, Member, Record, Seed, Split, Value, field_name, text_of
from keylint.knowledge.conventions import SEED_KEYWORD
from keylint.syntax import ir


def handles(use: Use) -> tuple[Handle, ...]:
    found = ((call, *last) for call in use.call.chain() for last in list(_expressions(call, use.key))[-1:])
    return tuple(Handle(call.frame.span(node), _proof(use, call, node, value)) for call, node, value in found)


def _options(value: Value) -> list[Value]:
    return [option for _, option in value.options] if isinstance(value, Choice) else [value]


def _expressions(call: Call, key: Value) -> Iterator[tuple[ir.Node, Value]]:
    """The parts of the arguments that stand for just this key, with their values."""
    pending = [(node, value) for value, node in reversed(call.arguments.all()) if node and not key.form.rank]
    while pending:
        node, value = pending.pop()
        if key in _options(value) and not isinstance(node, ir.Display | ir.Dict):
            yield node, value
        elif isinstance(value, Record):
            pending += reversed(list(_parts(node, value)))


def _parts(node: ir.Node, record: Record) -> Iterator[tuple[ir.Node, Value]]:
    fields = {text_of(step): value for step, value in record.fields.values()}
    if isinstance(node, ir.Display) and record.exact and len(node.items) == len(record.items):
        yield from zip(node.items, record.items, strict=True)
    elif isinstance(node, ir.Dict):
        pairs = (
            (step.value, value)
            for step, value in zip(node.keys, node.values, strict=True)
            if isinstance(step, ir.Constant)
        )
        yield from ((value, fields[name]) for name, value in pairs if isinstance(name, str) and name in fields)
    elif isinstance(node, ir.Call):
        yield from (
            (each.value, fields[each.keyword]) for each in node.arguments if each.keyword and each.keyword in fields
        )


def _proof(use: Use, call: Call, node: ir.Node, value: Value) -> Proof:
    if not isinstance(node, ir.Attribute) and all(_is_made_in(call.frame, option) for option in _options(value)):
        return Proof.MADE
    if use.takes_seed or (call is not use.call and any(option.doubted for option in _options(value))):
        return Proof.OR_SEED
    is_seed = use.action is Action.CONVENTION and use.key is use.call.arguments.get(None, SEED_KEYWORD)
    if use.entry and use.entry.dropout:
        return Proof.OPTIONAL
    if not use.is_known or is_seed or (call is not use.call and use.guard != call.guard):
        return Proof.SOMETIMES
    return Proof.LIKELY if use.action is Action.CONVENTION else Proof.NEEDED


def _is_made_in(frame: Frame | None, key: Value) -> bool:
    """An argument does not count, since another caller may give something else."""
    while frame:
        if key in frame.parameters.values():
            return False
        frame = frame.parent
    return isinstance(key, Seed | Fold) or (isinstance(key, Member) and isinstance(key.parent, Split))


def path_to(key: Value, holder: Value) -> str | None:
    """What follows the holder's name to give the key, such as `.rng` or `["key"]`."""
    path, name = _stored_at(key, holder, bounds.NESTING.limit), field_name(key)
    above = path_to(key.parent, holder) if path is None and key.parent and name else None
    return path if above is None else f"{above}.{name}"


def _stored_at(key: Value, holder: Value, depth: int) -> str | None:
    if holder is key or not depth:
        return "" if holder is key else None
    is_dict = isinstance(holder, Record) and holder.kind == "dict"
    steps = [(name, value) for step, value in (holder.fields or {}).values() if (name := text_of(step))]
    inner = [(f'["{name}"]' if is_dict else f".{name}", value) for name, value in steps]
    if isinstance(holder, Choice):
        inner = [("", option) for option in _options(holder)]
    elif isinstance(holder, Record):
        inner += [(f"[{index}]", item) for index, item in enumerate(holder.items if holder.exact else ())]
        inner += [("", holder.base)] if holder.base else []
    return next((step + rest for step, value in inner if (rest := _stored_at(key, value, depth - 1)) is not None), None)
