"""Evaluate expressions."""

from collections.abc import Callable
from functools import partial
from typing import Any

from keylint.flow import builtins, calls, definitions, loops, methods, objects, operators, scopes, sequences, statements
from keylint.flow.conditions import tests_for_absence, truth
from keylint.flow.guards import Guard
from keylint.flow.state import Run
from keylint.flow.trail import Arguments, Given
from keylint.flow.values import Choice, External, Record, Symbol, Value, origins_of, text_of
from keylint.knowledge.conventions import is_key_name
from keylint.knowledge.jax import LEGACY_CONSTRUCTOR
from keylint.syntax import ir

_NOT_PLAIN = (Choice, External)


def evaluate(run: Run, node: ir.Node) -> Value:
    """Names and constants, which are most nodes, are spared a call or three."""
    if type(node) is ir.Name:
        value = run.frame.variables.get(node.name)
        if value is None or type(value) in _NOT_PLAIN or run.frame.outer_names:
            return _name(run, node)
        value.reads += 1
        return value
    if type(node) is ir.Constant:
        return run.constant(node.value)
    return _EVALUATORS[type(node)](run, node)


def _read(run: Run, value: Value, node: ir.Name | ir.Attribute) -> Value:
    value.reads += 1
    if type(value) is External and value.library == LEGACY_CONSTRUCTOR and value.reference is None:
        mention = External(node if run.frame.module is run.destinations.home else ir.Node(-1, -1))
        mention.library, mention.identity = value.library, value.identity
        if run.frame.module is run.destinations.home:
            run.destinations.reached.add(node.start)
        return mention
    return value


def _name(run: Run, node: ir.Name) -> Value:
    value = scopes.lookup(run, node.name)
    if type(value) is Choice and type(value := run.narrow(value)) is Choice:
        for _, option in value.options:
            option.reads += 1
    return _read(run, value, node)


def _attribute(run: Run, node: ir.Attribute) -> Value:
    return _read(run, objects.attribute(run, evaluate(run, node.value), node.name, node), node)


def _subscript(run: Run, node: ir.Subscript) -> Value:
    if type(node.value) is ir.Attribute and node.value.name == "shape" and _is_zero(node.index):
        array = evaluate(run, node.value.value)
        if array.rank:  # the leading axis of an array of keys is the same, raw or typed
            return operators.compute(run, "len", [array], node)
        base = objects.attribute(run, array, "shape", node.value)
    else:
        base = evaluate(run, node.value)
    value = sequences.subscript(run, base, evaluate(run, node.index), node)
    value.reads += 1
    return value


def _is_zero(node: ir.Node) -> bool:
    return isinstance(node, ir.Constant) and node.value == 0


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
    if len(record.items) > sequences.MAX_ITEMS:
        record.items, record.exact = list(dict.fromkeys(record.items)), False
    return record


def _dict(run: Run, node: ir.Dict) -> Value:
    record = run.record("dict")
    for key, item in zip(node.keys, node.values, strict=True):
        if isinstance(key, ir.Starred):
            builtins.update(run, record, evaluate(run, key.value))
        else:
            step, value = evaluate(run, key), evaluate(run, item)
            objects.put(record, step, value)
            record.exact = record.exact and step.fixed
            if (name := text_of(step)) and is_key_name(name):
                run.destinations.keep(name, value)
    return record


def _operation(run: Run, node: ir.Operation) -> Value:
    if node.operator in ("and", "or"):
        left = evaluate(run, node.operands[0])
        holds = truth(run, left)
        goes_on = holds if node.operator == "and" else run.guards.negate(holds)
        return _either(run, goes_on, lambda: evaluate(run, node.operands[1]), lambda: left, node.operator == "or")
    operands = [evaluate(run, operand) for operand in node.operands]
    if node.operator == "await":
        return operands[0]
    if node.operator == "yield":
        run.frame.yields = [*(run.frame.yields or ())[-sequences.MAX_ITEMS :], *operands]
        return run.fresh()
    if node.operator == "case":
        return run.fresh()
    return operators.operate(run, node.operator, operands, node)


def _either(run: Run, test: Guard, then: Callable[[], Value], otherwise: Callable[[], Value], default: bool) -> Value:
    outer, options = run.guard, []
    run.defaulting += default
    for guard, branch in ((run.guards.both(outer, test), then), (run.guards.without(outer, test), otherwise)):
        if guard:
            run.guard = guard
            options.append((guard, branch()))
    run.guard = outer
    run.defaulting -= default
    return run.choose(options)


def _conditional(run: Run, node: ir.Conditional) -> Value:
    condition, sides = evaluate(run, node.test), []

    def side(expression: ir.Node) -> Value:
        sides.append(evaluate(run, expression))
        return sides[-1]

    default = tests_for_absence(node.test)
    value = _either(run, truth(run, condition), lambda: side(node.then), lambda: side(node.otherwise), default)
    if len(sides) == 2 and all(isinstance(result, Symbol) and result.drawn for result in sides):
        operators.mask(run, sides[0], condition, True, sides[1])
        operators.mask(run, sides[1], condition, False, sides[0])
    return value


def _arguments(run: Run, node: ir.Call) -> Arguments:
    arguments = Arguments([], {}, [])
    for argument in node.arguments:
        value, where = evaluate(run, argument.value), argument.value
        if argument.keyword is None:
            (arguments.loose or arguments.positional).append(Given(value, where))
        elif argument.keyword == "*":
            unpacked = None if arguments.loose else sequences.items(run, value, where)
            if unpacked is None:
                arguments.open = True
                arguments.loose.append(Given(value, where))
            else:
                arguments.positional += (Given(item, where) for item in unpacked)
        elif argument.keyword == "**":
            known = {text_of(step): stored for step, stored in (value.fields or {}).values()}
            arguments.keywords |= {name: Given(stored, where) for name, stored in known.items() if name}
            if not (isinstance(value, Record) and value.exact):
                arguments.open = True
                if origins_of(value) and (None in known or not known):
                    run.destinations.lose(run.frame, value)
        else:
            arguments.keywords[argument.keyword] = Given(value, where)
    return arguments


def _call(run: Run, node: ir.Call) -> Value:
    run.budget -= 1
    method = node.callee
    if type(method) is ir.Attribute:
        receiver = evaluate(run, method.value)
        arguments = _arguments(run, node)
        if type(receiver) is not Choice:
            return _call_method(run, node, method, arguments, receiver)
        return run.spread(receiver, partial(_call_method, run, node, method, arguments))
    callee = evaluate(run, node.callee)
    site = run.push(node, _arguments(run, node))
    site.discarded = node is run.discarded
    result = calls.call(run, callee, site.arguments)
    run.site = site.caller
    return result


def _call_method(run: Run, node: ir.Call, method: ir.Attribute, arguments: Arguments, receiver: Value) -> Value:
    site = run.push(node, arguments)
    result = methods.call_method(run, receiver, method.name, arguments, node)
    if result is None:
        result = calls.call(run, _read(run, objects.attribute(run, receiver, method.name, method), method), arguments)
    run.site = site.caller
    return result


def _walrus(run: Run, node: ir.Assign) -> Value:
    assert node.value is not None
    value = evaluate(run, node.value)
    statements.assign(run, node.targets[0], value)
    return value


_EVALUATORS: dict[type[ir.Node], Callable[[Run, Any], Value]] = {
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
