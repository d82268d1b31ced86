"""Attributes, instances and the classes behind them."""

import re

from keylint.flow import calls, definitions, inference, scopes, sequences, traces
from keylint.flow.destinations import Hazard
from keylint.flow.guards import ALWAYS
from keylint.flow.relevance import mentions_keys, relevance
from keylint.flow.state import Run
from keylint.flow.trail import Arguments, Given
from keylint.flow.values import (
    Bound,
    Callable,
    Choice,
    Class,
    Constant,
    External,
    Imported,
    Record,
    Value,
    matters,
    new_identity,
    origins_of,
    taint_of,
    text_of,
    within,
)
from keylint.knowledge.conventions import is_key_name
from keylint.syntax import ir

_PROPERTY = re.compile(r"[\s@]*(?:\w+\.)?(?:cached_)?property\b")
SHAPE_ATTRIBUTES = frozenset({"shape", "dtype", "ndim", "size"})


def attribute(run: Run, base: Value, name: str, node: ir.Node) -> Value:
    if type(base) is External:
        return scopes.external(run, f"{base.library}.{name}")
    if type(base) is Choice:
        return run.spread(base, lambda option: attribute(run, option, name, node))
    if type(base) is Imported:
        return scopes.module_member(run, base, name)
    step = run.constant(name)
    if base.fields and step.identity in base.fields:
        return stored(run, base, step)
    if name in SHAPE_ATTRIBUTES:
        base.probes += 1
    elif name in ("take", "peek", "internal_state") and isinstance(base, Record):
        run.destinations.expose(Hazard.LOST, run.frame, node, base)
    elif name == "__dict__":
        run.destinations.expose_kept(run.frame, node)
    if base.origins and not sequences.is_sequence(base):
        run.destinations.expose(Hazard.INSPECTED, run.frame, node, base)
    cls = base if isinstance(base, Class) else base.cls
    if cls and (found := from_class(run, base, cls.lineage, name, node)):
        return found
    if isinstance(base, Record) and base.base is not None:
        return attribute(run, base.base, name, node)
    value = sequences.member(run, base, step)
    if name in SHAPE_ATTRIBUTES:
        value.taint &= ~run.draw_bits
    elif cls and is_key_name(name) and not value.reads:
        inference.describe(run, value, cls)
    return value


def from_class(run: Run, receiver: Value, classes: list[Class], name: str, node: ir.Node) -> Value | None:
    """A method, property or nested class. Data is left to the instance, which may hold another value."""
    cls = next((cls for cls in classes if name in cls.scope.binders), None)
    if cls is None or not cls.scope.binders[name][-1].name:
        return None
    if plain := definitions.unparsed(cls.frame, cls.scope, name, cls):
        return plain if isinstance(receiver, Class) else _bind(run, plain, receiver, name)
    unit = cls.scope.binders[name][0]
    is_property = _PROPERTY.match(cls.scope.masked, unit.start) is not None
    if is_property and not mentions_keys(cls.frame.module.code(unit)):
        return None
    value, definition = definitions.class_member(run, [cls], name) or (None, None)
    if value is None or not isinstance(definition, ir.Function) or not isinstance(value, Callable):
        return value if isinstance(value, Class) else None
    if definitions.is_stub(definition):
        return None
    if definitions.decorated_with(definition, "classmethod"):
        receiver = receiver.cls or receiver
    elif isinstance(receiver, Class) or definitions.decorated_with(definition, "staticmethod"):
        return value
    if not is_property:
        return _bind(run, value, receiver, name)
    with run.at(node, Arguments()):
        return calls.call(run, _bind(run, value, receiver, name), Arguments(), insist=True)


def _bind(run: Run, method: Value, receiver: Value, name: str) -> Value:
    bound = Bound(method, receiver)
    bound.identity, bound.name = run.identity("bound", receiver.identity, name), name
    return bound


def stored(run: Run, base: Value, step: Value) -> Value:
    assert base.fields is not None
    value = run.narrow(base.fields[step.identity][1])
    release(base, value)
    return value


def release(holder: Value, value: Value) -> None:
    """The unseen constructor of `holder` only kept `value`, as the code has now shown."""
    if isinstance(holder, Record):
        for use in holder.held:
            use.void = use.void or use.key in within(value)


def put(holder: Value, step: Value, value: Value) -> None:
    if holder.fields is None:
        holder.fields = {}
    holder.fields[step.identity] = (step, value)


def store(run: Run, base: Value, step: Value, value: Value, node: ir.Node) -> None:
    """Carry out `base.step = value` or `base[step] = value`."""
    if isinstance(base, Choice):
        run.spread(base, lambda option: store(run, option, step, value, node) or option)  # type: ignore[func-returns-value]
        return
    name = text_of(step)
    if name and not (base.cls and isinstance(node, ir.Subscript)):
        run.destinations.keep(name, value)
        if base.cls and origins_of(value):
            run.destinations.bases |= dict.fromkeys(cls.frame.module for cls in base.cls.lineage)
    else:
        hold(run, base, value, node)
    if isinstance(base, External | Imported | Constant):
        return
    if isinstance(base, Record) and base.items:
        if base.exact and step.fixed and isinstance(step.number, int) and abs(step.number) < len(base.items):
            base.items[step.number] = run.overwrite(base.items[step.number], value, ALWAYS)
        else:
            base.items, base.exact = [*base.items[-sequences.MAX_ITEMS :], value], False
        return
    if base.fields and step.identity in base.fields:
        old = base.fields[step.identity][1]
        release(base, old)
    else:
        old = sequences.member(run, base.base or base if isinstance(base, Record) else base, step)
    if not step.fixed and isinstance(base, Record):
        base.exact = False
    traces.check_write(run, base, run.narrow(old), value, node)
    put(base, step, run.overwrite(old, value, ALWAYS))
    run.frame.stores[base, step.identity] = node
    subject = run.trail.subjects.get(run.world)
    if subject and run.site and subject is not run.frame and (base, step.identity) in subject.stores:
        subject.stores[base, step.identity] = next((s.node for s in run.site.chain() if s.frame is subject), node)


def hold(run: Run, container: Value, item: Value, node: ir.Node) -> None:
    """`item` goes into a container under no name by which its readers could be found."""
    if not isinstance(container, Record) or container.shared or container.cls:
        run.destinations.expose(Hazard.LOST, run.frame, node, item)


def replace(run: Run, original: Value, changes: dict[str, Given]) -> Value:
    def copy(base: Value) -> Value:
        record = run.record(base.kind if isinstance(base, Record) else "object")
        record.taint |= base.taint
        record.fields, record.cls, record.name = dict(base.fields or {}), base.cls, base.name
        if isinstance(base, Record):
            record.items, record.exact, record.base = list(base.items), base.exact, base.base
            record.held, record.library = base.held, base.library
        else:
            record.base = base
        for name, given in changes.items():
            step = run.constant(name)
            if base.fields and step.identity in base.fields:
                stored(run, base, step)
            put(record, step, given.value)
            run.destinations.keep(name, given.value)
        return record

    return run.spread(original, copy)


def instantiate(run: Run, cls: Class, arguments: Arguments, node: ir.Node) -> Value | None:
    """None if the constructor cannot be seen."""
    instance, module = run.record("object"), cls.frame.module
    instance.cls, instance.exact = cls, False
    holds_keys = any(matters(value) or origins_of(value) for value in arguments.values())
    constructor = None
    if holds_keys or module is run.module or relevance(module).draws(cls.node):
        constructor = from_class(run, instance, cls.lineage, "__init__", node)
    if constructor:
        instance.taint |= calls.call(run, constructor, arguments).taint
    elif holds_keys:
        return _fill_fields(run, instance, cls, arguments, node)
    else:
        instance.taint |= taint_of(*arguments.values())
    return instance


def _fill_fields(run: Run, instance: Record, cls: Class, arguments: Arguments, node: ir.Node) -> Value | None:
    """Do what the generated constructor of a dataclass or named tuple does."""
    names = _field_names(cls)
    if not names:
        return None
    given = dict(zip(names, arguments.positional, strict=False)) | arguments.keywords
    for name in sorted(given, key=lambda name: names.index(name) if name in names else len(names)):
        put(instance, run.constant(name), given[name].value)
        run.destinations.keep(name, given[name].value)
    instance.exact = set(names[: len(given)]) == set(given)
    run.destinations.lose(run.frame, *(g.value for g in (*arguments.loose, *arguments.positional[len(names) :])))
    if finish := from_class(run, instance, cls.lineage, "__post_init__", node):
        calls.call(run, finish, Arguments())
    return instance


def _field_names(cls: Class) -> list[str]:
    names: dict[str, None] = {}
    for ancestor in reversed(cls.lineage):
        for unit in ancestor.node.members:
            for node in unit.statements if unit.kind == "other" else ():
                if isinstance(node, ir.Assign) and node.annotation and isinstance(node.targets[0], ir.Name):
                    names[node.targets[0].name] = None
    return list(names)


def unsettle(receiver: Value) -> None:
    """An unseen method ran, and may have replaced the keys in its object."""
    receiver.epoch = new_identity()
    if receiver.fields:
        kept = {i: pair for i, pair in receiver.fields.items() if not pair[1].looks_like_key() or pair[1].origins}
        receiver.fields = kept
