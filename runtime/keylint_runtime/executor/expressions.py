"""Evaluating expressions."""

import ast
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

from keylint_runtime.executor.attributes import attribute
from keylint_runtime.executor.bearing import bears_on_keys
from keylint_runtime.executor.bindings import FunctionNode, positional
from keylint_runtime.executor.calls import UNKNOWN_KEYWORDS, call
from keylint_runtime.executor.counts import Counted, counted, one_of
from keylint_runtime.executor.elements import is_endless, item, length, some_elements
from keylint_runtime.executor.imports import look_up
from keylint_runtime.executor.methods import STORING_METHODS, call_method
from keylint_runtime.executor.objects import RECORD, Class, Function, Instance, Super
from keylint_runtime.executor.operators import ARITHMETIC, arithmetic, compare, negate, truth
from keylint_runtime.executor.run import Located, Run
from keylint_runtime.executor.scopes import Scope
from keylint_runtime.executor.steering import Preference, prefer
from keylint_runtime.executor.tape import attempt, bind, pure
from keylint_runtime.executor.targets import assign, note_escape
from keylint_runtime.executor.trees import leaves, map_leaves
from keylint_runtime.executor.values import MANY, Dynamic, StandIn, Value, first_element, known, plain

Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp


def evaluate(run: Run, node: ast.expr, scope: Scope) -> Value:
    run.tick()
    rule = RULES.get(type(node))
    return rule(run, node, scope) if rule else run.no_case(f"a `{type(node).__name__}` expression")


def holds(run: Run, node: ast.expr, scope: Scope, preference: Preference) -> bool:
    """Evaluate a condition, with its unknown parts decided towards the preferred outcome."""
    scope.branched = True
    match node:
        case ast.UnaryOp(ast.Not(), operand):
            return not holds(run, operand, scope, preference.inverted())
        case ast.BoolOp(ast.And(), operands):
            return all(holds(run, operand, scope, preference) for operand in operands)
        case ast.BoolOp(ast.Or(), operands):
            return any(holds(run, operand, scope, preference) for operand in operands)
    value = evaluate(run, node, scope)
    # An optional argument is more often given than not.
    asks_for_none = isinstance(value, StandIn) and value.test and value.test.relation == "is" and not value.test.negated
    return truth(run, value, not asks_for_none if preference.outcome is None else preference.outcome, preference.cost)


def chooses(run: Run, node: ast.If | ast.IfExp, scope: Scope) -> bool:
    """Whether a conditional takes its first arm. That the pass decided it counts only if the arms bear on keys."""
    body, orelse = (node.body, node.orelse) if isinstance(node, ast.If) else ([node.body], [node.orelse])
    tests = run.pass_tests
    taken = holds(run, node.test, scope, prefer(run, scope, body, orelse))
    if run.pass_tests > tests and not bears_on_keys(run, scope, [*body, *orelse]):
        run.pass_tests = tests
    elif run.pass_tests > tests and run.cuts and not run.in_a_pass:
        run.no_case(f"the test on {scope.file.line(node.lineno)}, whose count is that of a loop that was cut short")
    return taken


def make_function(run: Run, node: FunctionNode, scope: Scope) -> Function:
    signature = node.args
    pairs = [
        *zip(reversed(positional(node)), reversed(signature.defaults), strict=False),
        *zip(signature.kwonlyargs, signature.kw_defaults, strict=True),
    ]
    function = Function(node, scope, {p.arg: evaluate(run, default, scope) for p, default in pairs if default})
    if not run.aside and run.named_rows(scope.file, node):
        run.uncalled.append(function)
    return function


def at_site(run: Run, node: Located, scope: Scope) -> AbstractContextManager[None]:
    """Operators are steps of a path only at the primary site, which is all that the judges ask of them."""
    return run.inside(run.step(scope.file, node)) if run.is_primary(scope.file, node) else nullcontext()


def operand(run: Run, node: ast.expr, scope: Scope) -> Value:
    value = evaluate(run, node, scope)
    is_integer = isinstance(value, int) and not isinstance(value, bool)
    if run.scenario.symbolic_integers and is_integer and isinstance(node, ast.Name | ast.Attribute):
        if isinstance(value, Counted) and value.domain is not None:
            run.domains[ast.unparse(node)] = value.domain
        return replace(known(value, ast.unparse(node)), typical=value)
    return value


def _binary(run: Run, node: ast.BinOp, scope: Scope) -> Value:
    left, right = operand(run, node.left, scope), operand(run, node.right, scope)
    with at_site(run, node, scope):
        return arithmetic(run, ARITHMETIC[type(node.op)], left, right)


def _unary(run: Run, node: ast.UnaryOp, scope: Scope) -> Value:
    value = evaluate(run, node.operand, scope)
    with at_site(run, node, scope):
        return negate(run, value) if isinstance(node.op, ast.Not) else arithmetic(run, ARITHMETIC[type(node.op)], value)


def _boolean(run: Run, node: ast.BoolOp, scope: Scope) -> Value:
    stop_on = isinstance(node.op, ast.Or)
    for index, part in enumerate(node.values[:-1]):
        value = evaluate(run, part, scope)
        rest = node.values[index + 1 :]
        preference = prefer(run, scope, *(([part], rest) if stop_on else (rest, [part])))
        if truth(run, value, preference.outcome is not False, preference.cost) == stop_on:
            return value
    return evaluate(run, node.values[-1], scope)


def _comparison(run: Run, node: ast.Compare, scope: Scope) -> Value:
    left, result = evaluate(run, node.left, scope), True
    for comparison, right_node in zip(node.ops, node.comparators, strict=True):
        if not truth(run, result):
            return False
        right = evaluate(run, right_node, scope)
        left, result = right, compare(run, comparison, left, right)
    return result


def _conditional(run: Run, node: ast.IfExp, scope: Scope) -> Value:
    return evaluate(run, node.body if chooses(run, node, scope) else node.orelse, scope)


def _subscript(run: Run, node: ast.Subscript, scope: Scope) -> Value:
    value, index = evaluate(run, node.value, scope), evaluate(run, node.slice, scope)
    with at_site(run, node, scope):
        return item(run, value, index)


def _slice(run: Run, node: ast.Slice, scope: Scope) -> slice:
    return slice(*(plain(evaluate(run, end, scope)) if end else None for end in (node.lower, node.upper, node.step)))


def _sequence(run: Run, nodes: list[ast.expr], scope: Scope) -> list[Value]:
    values: list[Value] = []
    for node in nodes:
        if isinstance(node, ast.Starred):
            values += some_elements(run, evaluate(run, node.value, scope))
        else:
            value = evaluate(run, node, scope)
            # A generator that is written as an argument is used up by the callee, which may not be run.
            values.append(iter(list(value)) if isinstance(node, ast.GeneratorExp) else value)
    return values


def _dictionary(run: Run, node: ast.Dict, scope: Scope) -> Value:
    entries: dict[Value, Value] = {}
    unknown = None
    for key_node, value_node in zip(node.keys, node.values, strict=True):
        if key_node:
            pair = evaluate(run, key_node, scope), evaluate(run, value_node, scope)
            attempt(run, entries.__setitem__, *pair)
        elif isinstance(spread := evaluate(run, value_node, scope), dict):
            entries.update(spread)
        elif isinstance(spread, StandIn | Instance):
            unknown = spread
    return entries if unknown is None else Instance(RECORD, entries, unknown)


def _text(run: Run, node: ast.JoinedStr, scope: Scope) -> Value:
    parts = [evaluate(run, part, scope) for part in node.values]
    return "".join(parts) if all(isinstance(part, str) for part in parts) else pure(run, "a string", parts)


def _formatted(run: Run, node: ast.FormattedValue, scope: Scope) -> Value:
    value = plain(evaluate(run, node.value, scope))
    spec = evaluate(run, node.format_spec, scope) if node.format_spec else ""
    if isinstance(value, str | int) and isinstance(spec, str) and node.conversion < 0:
        return attempt(run, format, value, spec)
    return pure(run, "a string", value, spec, node.conversion)


def _named(run: Run, node: ast.NamedExpr, scope: Scope) -> Value:
    value = evaluate(run, node.value, scope)
    while scope.node is None and scope.parent:
        scope = scope.parent
    assign(run, node.target, value, scope)
    return value


def _comprehension(run: Run, node: Comprehension, scope: Scope) -> Value:
    inner = Scope(scope.file, None, scope, owner=scope.owner)
    results = _passes(run, node, node.generators, evaluate(run, node.generators[0].iter, scope), inner)
    if isinstance(node, ast.GeneratorExp):
        return results
    return attempt(
        run, dict if isinstance(node, ast.DictComp) else set if isinstance(node, ast.SetComp) else list, list(results)
    )


def _passes(
    run: Run, node: Comprehension, loops: list[ast.comprehension], source: Value, scope: Scope
) -> Iterator[Value]:
    (loop, *inner), step = loops, run.step(scope.file, node, "pass")
    for index, element in enumerate(loop_elements(run, source)):
        with run.inside(replace(step, index=index)):
            assign(run, loop.target, element, scope)
            if not all(holds(run, condition, scope, Preference(True)) for condition in loop.ifs):
                continue
            if inner:
                results = list(_passes(run, node, inner, evaluate(run, inner[0].iter, scope), scope))
            elif isinstance(node, ast.DictComp):
                results = [(evaluate(run, node.key, scope), evaluate(run, node.value, scope))]
            else:
                results = [evaluate(run, node.elt, scope)]
        yield from results


def loop_elements(run: Run, iterable: Value) -> Iterator[Value]:
    if length(iterable) in (0, 1) and not isinstance(iterable, range):
        # Code that was not run may have added to it.
        run.cut_short = True
    passes = length(iterable) or 0
    listed = [leaf for leaf in leaves(iterable) if isinstance(leaf, int)] if isinstance(iterable, list | tuple) else []
    for element in some_elements(run, iterable, MANY):
        if run.scenario.symbolic_integers and not is_endless(run, iterable):
            listed += (leaf for leaf in leaves(element) if isinstance(leaf, int))
            element = map_leaves(partial(one_of, iterable if isinstance(iterable, range) else listed), element)
        yield element if isinstance(element, bool) else counted(element, passes)


def _call(run: Run, node: ast.Call, scope: Scope) -> Value:
    if isinstance(node.func, ast.Name) and node.func.id == "super":
        return _super(run, scope)
    method = node.func.attr if isinstance(node.func, ast.Attribute) else None
    subject = evaluate(run, node.func.value if isinstance(node.func, ast.Attribute) else node.func, scope)
    args, kwargs = _sequence(run, node.args, scope), _keywords(run, node.keywords, scope)
    is_primary = run.is_primary(scope.file, node)
    if is_primary:
        _note_key_argument(run, node, [*args, *kwargs.values()])
        if method in STORING_METHODS:
            note_escape(run, "stored", [args, kwargs], scope)
    with run.inside(run.step(scope.file, node)):
        result = call_method(run, subject, method, args, kwargs) if method else call(run, subject, args, kwargs)
        if is_primary and run.scenario.frozen_callee:
            bind(run, _take, ast.unparse(node.func), result, effect=True)
        return result


def _keywords(run: Run, keywords: list[ast.keyword], scope: Scope) -> dict[str, Value]:
    kwargs = {}
    for keyword in keywords:
        value = evaluate(run, keyword.value, scope)
        if keyword.arg:
            kwargs[keyword.arg] = value
        elif isinstance(value, dict | Instance):
            entries = value if isinstance(value, dict) else value.fields
            kwargs.update((name, entry) for name, entry in entries.items() if isinstance(name, str))
            if isinstance(value, Instance) and value.rest is not None:
                kwargs[UNKNOWN_KEYWORDS] = value.rest
        else:
            kwargs[UNKNOWN_KEYWORDS] = value
    return kwargs


def _note_key_argument(run: Run, node: ast.Call, values: list[Value]) -> None:
    """A finding sits on a key, which is the only way to tell that a stand-in given to unseen callees is one."""
    if any(run.is_key(first_element(leaf)) for leaf in leaves(values) if not isinstance(leaf, StandIn)):
        return
    site, arguments = run.claim.primary, [*node.args, *(keyword.value for keyword in node.keywords)]
    for argument, value in zip(arguments, values, strict=False) if len(arguments) == len(values) else ():
        start, end = (argument.lineno, argument.col_offset), (argument.end_lineno or 0, argument.end_col_offset or 0)
        is_name_or_literal = not isinstance(argument, ast.Call | ast.Lambda) or isinstance(value, dict)
        if start <= (site.row, site.column - 1) < end and is_name_or_literal:
            run.keys.update(leaf.token for leaf in leaves(value) if isinstance(leaf, Dynamic))


def _take(run: Run, name: str, result: Value) -> None:
    run.record("take", name, *leaves(result))


def _super(run: Run, scope: Scope) -> Value:
    method: Scope | None = scope
    while method and not (isinstance(method.node, ast.FunctionDef) and positional(method.node)):
        method = method.parent
    if method and isinstance(method.node, ast.FunctionDef) and isinstance(method.owner, Class):
        return Super(method.owner, method.get(run, positional(method.node)[0].arg))
    return run.no_case("`super()` outside a method")


RULES: dict[type[ast.expr], Callable[[Run, Any, Scope], Value]] = {
    ast.Constant: lambda run, node, scope: node.value,
    ast.Name: lambda run, node, scope: look_up(run, node.id, scope),
    ast.Attribute: lambda run, node, scope: attribute(run, evaluate(run, node.value, scope), node.attr),
    ast.Call: _call,
    ast.BinOp: _binary,
    ast.UnaryOp: _unary,
    ast.BoolOp: _boolean,
    ast.Compare: _comparison,
    ast.IfExp: _conditional,
    ast.Subscript: _subscript,
    ast.Slice: _slice,
    ast.Tuple: lambda run, node, scope: tuple(_sequence(run, node.elts, scope)),
    ast.List: lambda run, node, scope: _sequence(run, node.elts, scope),
    ast.Set: lambda run, node, scope: attempt(run, set, _sequence(run, node.elts, scope)),
    ast.Dict: _dictionary,
    ast.JoinedStr: _text,
    ast.FormattedValue: _formatted,
    ast.NamedExpr: _named,
    ast.Lambda: make_function,
    ast.Await: lambda run, node, scope: evaluate(run, node.value, scope),
    ast.ListComp: _comprehension,
    ast.SetComp: _comprehension,
    ast.DictComp: _comprehension,
    ast.GeneratorExp: _comprehension,
}
