"""Execute statements."""

from collections.abc import Callable
from typing import Any

from keylint.flow import calls, definitions, expressions, loops, objects, operators, scopes, sequences, traces
from keylint.flow.conditions import tests_for_absence, truth
from keylint.flow.destinations import Hazard
from keylint.flow.guards import ALWAYS, NEVER
from keylint.flow.state import Run
from keylint.flow.trail import Arguments
from keylint.flow.values import Constant, Fold, Member, Record, Seed, Split, Symbol, Value, contents
from keylint.knowledge.conventions import RAW_TYPE, is_key_name
from keylint.syntax import ir

_NAMED = frozenset({Symbol, Member, Seed, Split, Fold})


def execute_block(run: Run, block: list[ir.Node]) -> None:
    for statement in block:
        if not run.guard:
            return
        execute(run, statement)
        if type(statement) is ir.Simple and statement.keyword == "raise":
            return


def execute(run: Run, statement: ir.Node) -> None:
    _EXECUTORS.get(type(statement), expressions.evaluate)(run, statement)


def assign(run: Run, target: ir.Node, value: Value) -> None:
    if run.defaulting and not value.reads and isinstance(value, Symbol | Member):
        value.present = True  # it fills in for something that was None
    if type(target) is ir.Name:
        _bind(run, target, value)
    elif type(target) is ir.Display:
        _unpack(run, target, value)
    elif type(target) is ir.Attribute:
        objects.store(run, expressions.evaluate(run, target.value), run.constant(target.name), value, target)
    elif type(target) is ir.Subscript:
        base = expressions.evaluate(run, target.value)
        objects.store(run, base, expressions.evaluate(run, target.index), value, target)
    elif type(target) is ir.Starred:
        assign(run, target.value, value)


def _bind(run: Run, target: ir.Name, value: Value) -> None:
    name, frame = target.name, scopes.owner(run, target.name)
    if type(value) is Constant and value.number is not None:
        value = run.constant(value.value, name)
    elif type(value) in _NAMED and (not value.name or is_key_name(name)):
        value.name = name
    old = frame.variables.get(name)
    if type(value.parent) is Split and not value.reads and not run.muted:
        run.trail.subkeys.append((target, frame, value))
    elif type(value) is Seed and old is not None and old is frame.parameters.get(name) and frame.in_root:
        if run.guard == frame.live and not old.reads and old.looks_like_key() and not run.muted:
            run.trail.overwritten.append(value)
    if type(old) is Symbol and not old.reads and old.drawn and run.guard != old.drawn[0].guard:
        for use in old.drawn:
            use.overwritten = run.guards.either(use.overwritten, run.guard)
    if frame is not run.frame:
        old = scopes.lookup(run, name)
        traces.check_outer_write(run, frame, old, value, target)
    if frame.function is None:
        run.destinations.keep(name, value)
    frame.variables[name] = run.overwrite(old, value, frame.live if frame is run.frame else ALWAYS) if old else value


def _unpack(run: Run, target: ir.Display, value: Value) -> None:
    count = len(target.items)
    star = next((i for i, item in enumerate(target.items) if isinstance(item, ir.Starred)), count)

    def rest(whole: Value) -> Value:
        size = sequences.length(whole)
        if isinstance(whole, Record):
            part = run.record("list", whole.items[star : size - (count - star - 1)] if size else list(whole.items))
            part.exact = size is not None
            return part
        if whole.rank == 0:
            run.destinations.expose(Hazard.INDEXED, run.frame, target, whole)
        return sequences.view(run, whole, run.constant(star), size and max(size - count + 1, 0), True)

    parts = [
        run.spread(value, rest)
        if i == star
        else sequences.element(run, value, run.constant(i - count * (i > star)), target)
        for i in range(count)
    ]
    for item, part in zip(target.items, parts, strict=True):
        assign(run, item, part)


def _assign(run: Run, node: ir.Assign) -> None:
    if node.value is None:
        return
    value = expressions.evaluate(run, node.value)
    if type(value) is Split and value.use.site.node is node.value:
        value.statement = node
    if node.annotation and RAW_TYPE.search(run.frame.span(node.annotation).text):
        run.destinations.expose(Hazard.ANNOTATED, run.frame, node.annotation, value)
    for target in node.targets:
        assign(run, target, value)


def _call(run: Run, node: ir.Call) -> None:
    run.discarded = node
    if ir.last_name(node) == "block_until_ready":
        run.discarded = node.arguments[0].value if node.arguments else next(iter(ir.children(node.callee)), None)
    expressions.evaluate(run, node)


def _augmented(run: Run, node: ir.AugmentedAssign) -> None:
    operands = [expressions.evaluate(run, node.target), expressions.evaluate(run, node.value)]
    value = operators.operate(run, node.operator, operands, node)
    if value.number is not None and run.passes:
        value = run.counter(node, value.number, value.taint)
    assign(run, node.target, value)


def _return(run: Run, node: ir.Return) -> None:
    value = expressions.evaluate(run, node.value) if node.value else run.none
    frame = run.frame
    frame.returns.append((run.guard, value, node))
    frame.live = run.guards.without(frame.live, run.guard)
    run.guard = NEVER


def _simple(run: Run, node: ir.Simple) -> None:
    frame = run.frame
    match node.keyword:
        case "global" | "nonlocal":
            frame.outer_names |= {ir.last_name(name): node.keyword for name in node.operands}
        case "break":
            frame.breaks, run.guard = run.guards.either(frame.breaks, run.guard), NEVER
        case "continue":
            frame.continues, run.guard = run.guards.either(frame.continues, run.guard), NEVER
        case "raise":
            run.fail()
        case "del":
            for target in node.operands:
                expressions.evaluate(run, target)
        case _:
            # An assertion's message is evaluated only as the program fails.
            expressions.evaluate(run, node.operands[0])


def _if(run: Run, node: ir.If) -> None:
    guards = run.guards
    subject = expressions.evaluate(run, node.subject) if node.subject else None
    defaults = any(branch.test and tests_for_absence(branch.test) for branch in node.branches)
    run.defaulting += defaults
    joined = NEVER
    for branch in node.branches:
        if not run.guard:
            break
        for capture in branch.captures:
            assign(run, capture, run.blend(subject) if subject else run.fresh())
        holds = truth(run, expressions.evaluate(run, branch.test)) if branch.test else guards.unknown()
        rest, run.guard = guards.without(run.guard, holds), guards.both(run.guard, holds)
        execute_block(run, branch.body)
        joined, run.guard = guards.either(joined, run.guard), rest
    execute_block(run, node.otherwise)
    run.guard = guards.either(joined, run.guard)
    run.defaulting -= defaults


def _try(run: Run, node: ir.Try) -> None:
    """A handler is taken to run in place of the body: a retry with the same key is what its author means."""
    entry, raised = run.guard, len(run.raised)
    handlers = [ir.Branch(h.start, h.end, None, h.captures, h.body) for h in node.handlers]
    _if(run, ir.If(node.start, node.end, None, handlers, node.body))
    if not all(isinstance(h.body[-1], ir.Simple) and h.body[-1].keyword == "raise" for h in handlers if h.body):
        del run.raised[raised:]
    # `finally` also runs on the paths that have returned.
    going_on, live, run.guard = run.guard, run.frame.live, entry
    run.frame.live = run.guards.either(live, entry)
    execute_block(run, node.final)
    run.guard, run.frame.live = run.guards.both(run.guard, going_on), run.guards.both(run.frame.live, live)


def _with(run: Run, node: ir.With) -> None:
    for item in node.items:
        assert item.value is not None
        manager = expressions.evaluate(run, item.value)
        is_generator = isinstance(manager, Record) and manager.kind == "iterator"
        entered: Value = run.blend(*contents(manager)) if is_generator else run.fresh(manager)
        entered.library = manager.library
        enter = manager.cls and objects.from_class(run, manager, manager.cls.lineage, "__enter__", item.value)
        if enter and item.targets:
            with run.at(item.value, Arguments()):
                entered = calls.call(run, enter, Arguments())
        for target in item.targets:
            assign(run, target, entered)
    if any("raises" in ir.last_name(item.value).lower() for item in node.items if item.value):
        # The block is expected to fail, so nothing that it does has a later effect.
        outer = run.guard
        run.guard = run.guards.both(outer, run.guards.unknown())
        run.raised.append(run.guard)
        execute_block(run, node.body)
        run.guard = outer
    else:
        execute_block(run, node.body)


def _import(run: Run, node: ir.Import) -> None:
    if run.frame is not run.module_frame(run.frame.module):
        for alias in node.aliases:
            run.frame.variables[alias.name] = scopes.imported(run, run.frame.module, alias.target)


def _definition(run: Run, node: ir.Function | ir.Class) -> None:
    assign(run, ir.Name(node.start, node.end, node.name), definitions.define(run, node))


_EXECUTORS: dict[type[ir.Node], Callable[[Run, Any], object]] = {
    ir.Call: _call,
    ir.Assign: _assign,
    ir.AugmentedAssign: _augmented,
    ir.Return: _return,
    ir.Simple: _simple,
    ir.If: _if,
    ir.Loop: lambda run, node: loops.execute_loop(run, node),
    ir.Try: _try,
    ir.With: _with,
    ir.Import: _import,
    ir.Function: _definition,
    ir.Class: _definition,
}
