"""Faults in the form of a key: arrays for single keys, arithmetic, words, generators, and typed keys as data."""

from collections.abc import Iterator

from keylint.facts import Fact, Failure, Fault, Mishandled, Repeater, Span
from keylint.facts.seeds import ProcessKeyForGlobalArray
from keylint.flow.domain.stack import Call
from keylint.flow.domain.streams import Leaf
from keylint.flow.domain.structure import taint_of, within
from keylint.flow.domain.terms import LOCAL_BIT, PROCESS_BIT
from keylint.flow.domain.trail import ArithmeticDone, Event, JitCalled, Mapped, OneKeyTaken, SentToHost, Trail, Wrapped
from keylint.flow.domain.values import Choice, Computed, KeyData, Member, Split, Value, View, is_none
from keylint.flow.faults.blame import argument_span, own_call
from keylint.knowledge.jax import FIRST_KEY_GENERATORS
from keylint.knowledge.python import ARITHMETIC
from keylint.syntax import ir


def find_mishandled_keys(trail: Trail) -> Iterator[Fact]:
    for event in trail.events:
        for fact in _faults(trail, event):
            if fact.span.module is trail.module and trail.can_happen(event.at.guard):
                yield fact


def _faults(trail: Trail, event: Event) -> Iterator[Fact]:
    call = event.at.call
    match event:
        case ArithmeticDone():
            yield from _arithmetic(trail, event)
        case OneKeyTaken() if call:
            yield from _not_one_key(trail, event, call)
        case Wrapped(data=data) if None not in (data.form.generator, event.default):
            if data.form.generator != event.default and (span := _own_argument(trail, call, data)):
                cause = data.call.span if isinstance(data, KeyData) else None
                yield Mishandled(span=span, problem="generator lost", detail=data.form.generator or "", cause=cause)
        case SentToHost():
            for value in event.values:
                is_typed = all(key.is_key and key.form.raw is False for key in _options(trail, event, value))
                if isinstance(value, Leaf):
                    is_typed = bool(event.at.iterations) and trail.paths.implies(value.guard, event.at.guard)
                if is_typed and (span := _own_argument(trail, call, value)):
                    yield Mishandled(span=span, problem="as data", detail=event.function)
        case Mapped() if call:
            yield from _mapped(event, call)
        case JitCalled() if call:
            yield from _global_array(event, call)


def _options(trail: Trail, event: Event, value: Value) -> list[Value]:
    return [option for _, option in trail.paths.options(value, event.at.guard)] or [value]


def _own_argument(trail: Trail, call: Call | None, value: Value) -> Span | None:
    own = own_call(trail, call)
    return (argument_span(own, value) or own.span) if own else None


def _operations(node: ir.Node) -> frozenset[ir.Node]:
    return frozenset(part for part in ir.walk([node]) if isinstance(part, ir.Operation))


def _arithmetic(trail: Trail, event: ArithmeticDone) -> Iterator[Fact]:
    options = (_options(trail, event, operand) for operand in event.operands)
    keys = [key for keys in options if all(key.is_key and key.form.rank is not None for key in keys) for key in keys]
    if keys and not any(operand.fixed and operand.number == 0 for operand in event.operands):
        span, fault = event.at.frame.span(event.at.node), Fault(calls=_operations(event.at.node))
        yield Mishandled(span=span, problem="arithmetic", fault=fault, raises=any(k.form.raw is False for k in keys))


def _not_one_key(trail: Trail, event: OneKeyTaken, call: Call) -> Iterator[Fact]:
    key = event.key
    array = key.parent if isinstance(key, View) else key
    if isinstance(array, Split):
        made = array.use.call
        # A callee's own test of the shape may be what keeps an array of keys from this use.
        if made.frame is call.frame or trail.paths.implies(array.use.guard, event.at.guard):
            own = (each for each in call.chain()[made.depth - 1 :] if each.frame.module is trail.module)
            if span := next(filter(None, (argument_span(each, key) for each in own)), None):
                detail = key.name if key.name and key.name in span.text else span.quote
                yield Mishandled(span=span, problem="array", detail=detail, cause=made.span)
    elif isinstance(key, Computed) and key.operator in ARITHMETIC and not _is_selection(key):
        parts, span = _operations(key.node), Span(key.module, key.node.start, key.node.end)
        yield Mishandled(span=span, problem="arithmetic", fault=Fault(Failure.ADVANCE, parts, parts))


def _is_selection(value: Computed) -> bool:
    """`mask * a + (1 - mask) * b` picks one of two raw keys whole."""
    products = [part for part in value.operands if isinstance(part, Computed) and part.operator == "*"]
    return value.operator == "+" and len(products) == 2 and not any(f.fixed for p in products for f in p.operands)


def _mapped(event: Mapped, call: Call) -> Iterator[Fact]:
    form, axis, cause = event.value.form, event.axis.number, event.transform.call.span
    over_words = form.raw and form.rank is not None and axis in (form.rank, -1) and _has_one_rank(event.value, call)
    from_first = form.generator in FIRST_KEY_GENERATORS and "vmap" in event.transform.name
    if (over_words or from_first) and axis is not None and (span := argument_span(call, event.value)):
        if over_words:
            yield Mishandled(span=span, problem="buffer axis", cause=cause)
        else:
            yield Mishandled(span=span, problem="first key only", detail=form.generator or "", cause=cause)


def _has_one_rank(keys: Value, call: Call) -> bool:
    """False if an index that may be an array picked the keys, or if they have more axes on another path."""
    if isinstance(keys, Member) and keys.parent.is_key and keys.step.number is None and not keys.step.counter:
        return False
    choices = (each for each in within(*call.arguments.values()) if isinstance(each, Choice) and keys in within(each))
    options = (within(option) for choice in choices for _, option in choice.options)
    return all(keys in option or keys.form.rank in (each.form.rank for each in option) for option in options)


def _global_array(event: JitCalled, call: Call) -> Iterator[Fact]:
    jit = event.transform
    shardings = jit.options.get(None, "out_shardings")
    is_global = shardings is not None and not is_none(shardings) and not taint_of(shardings) & LOCAL_BIT
    for value in event.arguments if is_global else ():
        if value.is_key and value.taint & PROCESS_BIT and (span := argument_span(call, value)):
            yield ProcessKeyForGlobalArray(span=span, repeater=Repeater(jit.call.span, jit.name))
