"""Evaluate expressions."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import Any

from keylint import bounds
from keylint.flow.domain import masks
from keylint.flow.domain.choices import choose, narrow, spread
from keylint.flow.domain.fates import Sink
from keylint.flow.domain.guards import Guard
from keylint.flow.domain.run import Run
from keylint.flow.domain.stack import Argument, Arguments
from keylint.flow.domain.structure import length
from keylint.flow.domain.values import Choice, Drawn, External, Record, Symbol, Value, text_of
from keylint.flow.python import (
    builtins,
    calls,
    definitions,
    fallbacks,
    loops,
    methods,
    objects,
    operators,
    scopes,
    sequences,
    statements,
)
from keylint.syntax import ir


def evaluate(run: Run, node: ir.Node) -> Value:
    return _EVALUATORS[type(node)](run, node)


def condition(run: Run, node: ir.Node) -> Guard:
    """The paths on which the expression is true."""
    value = evaluate(run, node)
    run.observe(value, sink=Sink.SELECTS)
    return run.paths.branch(run.guard, run.paths.truth(value))


def _read(run: Run, value: Value, node: ir.Node) -> Value:
    if type(value) is not External:
        run.trail.reads[value] += 1
        if node is run.program.watched:
            run.trail.watched.append(value)
    return value


def _name(run: Run, node: ir.Name) -> Value:
    value = scopes.lookup(run, node.name)
    if type(value) is Choice and type(value := narrow(run, value)) is Choice:
        for _, option in value.options:
            run.trail.reads[option] += 1
    return _read(run, value, node)


def _attribute(run: Run, node: ir.Attribute) -> Value:
    return _read(run, objects.attribute(run, evaluate(run, node.value), node.name, node), node)


def _subscript(run: Run, node: ir.Subscript) -> Value:
    if type(node.value) is ir.Attribute and node.value.name == "shape" and ir.number_in(node.index) == 0:
        array = evaluate(run, node.value.value)
        if array.form.rank:  # the leading axis of an array of keys is the same, raw or typed
            size = length(array)
            return run.terms.constant(size) if size else operators.compute(run, "len", [array], node)
        base = objects.attribute(run, array, "shape", node.value)
    else:
        base = evaluate(run, node.value)
    run.reach(Sink.SELECTS, index := evaluate(run, node.index))
    return _read(run, sequences.subscript(run, base, index, node), node)


def _display(run: Run, node: ir.Display) -> Value:
    record = run.record("tuple" if node.kind == "tuple" else "list")
    for item in node.items:
        value = evaluate(run, item)
        if type(item) is not ir.Starred:
            record.items.append(value)
        elif (unpacked := sequences.items(run, value, item)) is not None:
            record.items += unpacked
        else:
            record.items += sequences.some_items(run, value, item)
            record.exact = False
    if len(record.items) > bounds.ITEMS.limit:
        record.items, record.exact = list(dict.fromkeys(record.items)), False
        if any(item.may_be_key for item in record.items):
            run.give_up(bounds.ITEMS, node)
    return record


def _dict(run: Run, node: ir.Dict) -> Value:
    record = run.record("dict")
    for key, item in zip(node.keys, node.values, strict=True):
        if isinstance(key, ir.Starred):
            builtins.update(record, evaluate(run, key.value))
        else:
            step, value = evaluate(run, key), evaluate(run, item)
            record.put(step, value)
            record.exact = record.exact and step.fixed
    return record


def _operation(run: Run, node: ir.Operation) -> Value:
    if node.operator in ("and", "or"):
        left = evaluate(run, node.operands[0])
        run.observe(left)
        holds = run.paths.truth(left)
        goes_on = holds if node.operator == "and" else run.paths.negate(holds)
        with run.falling_back() if node.operator == "or" else nullcontext():
            return _either(run, goes_on, partial(evaluate, run, node.operands[1]), lambda: left)
    operands = [evaluate(run, operand) for operand in node.operands]
    if node.operator == "await":
        return operands[0]
    if node.operator == "yield":
        run.frame.yields = [*(run.frame.yields or ())[-bounds.ITEMS.limit :], *operands]
        run.observe(*operands, sink=Sink.ESCAPED)
        return run.fresh()
    if node.operator == "case":
        return run.fresh()
    return operators.operate(run, node.operator, operands, node)


def _either(run: Run, test: Guard, then: Callable[[], Value], otherwise: Callable[[], Value]) -> Value:
    outer, options, holds = run.guard, [], run.paths.branch(run.guard, test)
    sides = (
        (run.paths.both(outer, holds), test, then),
        (run.paths.without(outer, holds), run.paths.negate(test), otherwise),
    )
    for guard, condition, side in sides:
        if guard:
            run.guard = guard
            # Only these paths see the value, so its options need not repeat how they came here.
            options.append((condition, side()))
        else:
            run.trail.untaken += 1
    run.guard = outer
    return choose(run, options)


def _conditional(run: Run, node: ir.Conditional) -> Value:
    test, sides = evaluate(run, node.test), []

    def side(expression: ir.Node) -> Value:
        sides.append(evaluate(run, expression))
        return sides[-1]

    run.observe(test, sink=Sink.SELECTS)
    with run.falling_back() if fallbacks.asks_if_given(node.test, [node.then, node.otherwise]) else nullcontext():
        value = _either(run, run.paths.truth(test), partial(side, node.then), partial(side, node.otherwise))
    if len(sides) == 2 and all(isinstance(result, Drawn) for result in sides):
        masks.mask(run, sides[0], test, True, sides[1])
        masks.mask(run, sides[1], test, False, sides[0])
    return value


def _arguments(run: Run, node: ir.Call) -> Arguments:
    arguments = Arguments([], {}, [])
    for argument in node.arguments:
        value, where = evaluate(run, argument.value), argument.value
        if argument.keyword is None:
            (arguments.loose or arguments.positional).append(Argument(value, where))
        elif argument.keyword == "*":
            unpacked = None if arguments.loose else sequences.items(run, value, where)
            if unpacked is None:
                arguments.open = True
                arguments.loose.append(Argument(value, where))
            else:
                arguments.positional += (Argument(item, where) for item in unpacked)
        elif argument.keyword == "**":
            known = {text_of(step): stored for step, stored in (value.fields or {}).values()}
            arguments.keywords |= {name: Argument(stored, where) for name, stored in known.items() if name}
            if not (isinstance(value, Record) and value.exact):
                arguments.open = True
                run.observe(value)
        else:
            arguments.keywords[argument.keyword] = Argument(value, where)
    return arguments


def _call(run: Run, node: ir.Call) -> Value:
    run.budget.spend()
    if type(method := node.callee) is ir.Attribute:
        receiver = evaluate(run, method.value)
        result = spread(run, receiver, partial(_call_method, run, node, method, _arguments(run, node)))
    else:
        callee = evaluate(run, node.callee)
        result = calls.call_at(run, node, callee, _arguments(run, node))
    if isinstance(result, Symbol) and result.source is None:
        result.source = node
        run.apply_premises(result, node)
    return result


def _call_method(run: Run, node: ir.Call, method: ir.Attribute, arguments: Arguments, receiver: Value) -> Value:
    made = run.push(node, arguments)
    result = methods.call_method(run, receiver, method.name, arguments, node)
    if result is None:
        made.callee = _read(run, objects.attribute(run, receiver, method.name, method), method)
        result = calls.call(run, made.callee, arguments)
    run.call = made.caller
    return result


def _walrus(run: Run, node: ir.Assign) -> Value:
    assert node.value is not None
    value = evaluate(run, node.value)
    statements.assign(run, node.targets[0], value)
    return value


_EVALUATORS: dict[type[ir.Node], Callable[[Run, Any], Value]] = {
    ir.Name: _name,
    ir.Constant: lambda run, node: run.terms.constant(node.value),
    ir.Attribute: _attribute,
    ir.Subscript: _subscript,
    ir.Starred: lambda run, node: evaluate(run, node.value),
    ir.Display: _display,
    ir.Dict: _dict,
    ir.Operation: _operation,
    ir.Conditional: _conditional,
    ir.Call: _call,
    ir.Assign: _walrus,
    ir.Comprehension: lambda run, node: loops.comprehend(run, node),
    ir.Function: lambda run, node: definitions.define_function(run, node),
}
