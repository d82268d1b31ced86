"""Executing statements. Blocks are generators, so that the user's own generators can be suspended."""

import ast
import operator
from collections.abc import Callable, Generator
from dataclasses import replace
from functools import partial
from types import GeneratorType
from typing import Literal

from keylint_runtime.executor.calls import call, special_method
from keylint_runtime.executor.choices import BLAMED
from keylint_runtime.executor.counts import counted
from keylint_runtime.executor.cuts import Passes
from keylint_runtime.executor.definitions import define_class, define_function
from keylint_runtime.executor.elements import is_endless, some_elements
from keylint_runtime.executor.errors import Halt, NotRun, Raised
from keylint_runtime.executor.events import Step
from keylint_runtime.executor.expressions import at_site, chooses, evaluate, holds, loop_elements, operand
from keylint_runtime.executor.imports import execute_import, look_up
from keylint_runtime.executor.objects import OWN_CALLABLES, Class, Instance, name_of
from keylint_runtime.executor.operators import ARITHMETIC, arithmetic
from keylint_runtime.executor.options import Setting
from keylint_runtime.executor.patterns import matches
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.scopes import Scope
from keylint_runtime.executor.selections import OPTIONS
from keylint_runtime.executor.skips import note_survivable, supposes_empty
from keylint_runtime.executor.steering import Preference, prefer, sites_in
from keylint_runtime.executor.targets import assign, delete, note_escape
from keylint_runtime.executor.values import Dynamic, StandIn, Test, Value, digest

MAX_WHILE_PASSES = 200

# How a block ends: by running out, by leaving a pass, or by returning the one value in a tuple.
Exit = Literal["break", "continue"] | tuple[Value] | None
Block = Generator[Value, None, Exit]


def execute(run: Run, body: list[ast.stmt], scope: Scope) -> Block:
    for statement in body:
        run.tick()
        if statement is run.stop_before and len(run.functions) <= 1 and not run.aside:
            return (run.fresh("a result"),)
        scope.statement, run.last_callee = statement, ""
        holds_site = note_reached(run, statement, scope)
        leaving: Exit = None
        match statement:
            case ast.Expr(ast.Yield() | ast.YieldFrom()) | ast.Assign(value=ast.Yield() | ast.YieldFrom()):
                yield from _yield(run, statement, scope)
            case ast.If():
                leaving = yield from _if(run, statement, scope)
            case ast.For() | ast.AsyncFor():
                leaving = yield from _for(run, statement, scope)
            case ast.While():
                leaving = yield from _while(run, statement, scope)
            case ast.With() | ast.AsyncWith():
                leaving = yield from _with(run, statement, scope)
            case ast.Try() | ast.TryStar():
                leaving = yield from _try(run, statement, scope)
            case ast.Match():
                leaving = yield from _arm(run, _case(run, statement, scope), scope)
            case _:
                leaving = _simple(run, statement, scope)
        if holds_site:
            run.checkpoint(run)
        if leaving:
            return leaving
    return None


def note_reached(run: Run, statement: ast.stmt, scope: Scope) -> bool:
    """Note the sites in a statement, or in the header of one that has a body. True if it holds any."""
    decorators = getattr(statement, "decorator_list", None)
    rows = run.named_rows(scope.file, decorators[0] if decorators else statement, statement)
    if rows and not run.aside:
        body = getattr(statement, "body", None)
        header = [row for row in rows if not body or row < body[0].lineno or row == statement.lineno]
        run.reached.update((scope.file.path, row) for row in header)
    return bool(rows) and not run.aside


def _simple(run: Run, statement: ast.stmt, scope: Scope) -> Exit:
    match statement:
        case ast.Assign(targets, expression):
            value = evaluate(run, expression, scope)
            if (
                isinstance(expression, ast.BinOp)
                and isinstance(value, int | float)
                and _advances(targets[0], expression)
            ):
                value = _as_count(run, value)
            for target in targets:
                assign(run, target, value, scope)
        case ast.Expr(expression):
            evaluate(run, expression, scope)
        case ast.Return(returned):
            value = evaluate(run, returned, scope) if returned else None
            note_escape(run, "returned", value, scope)
            return (value,)
        case ast.AnnAssign(target=target, value=ast.expr() as expression):
            assign(run, target, evaluate(run, expression, scope), scope)
        case ast.AugAssign():
            _augment(run, statement, scope)
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            scope.set(statement.name, define_function(run, statement, scope))
        case ast.ClassDef():
            scope.set(statement.name, define_class(run, statement, scope))
        case ast.Import() | ast.ImportFrom():
            execute_import(run, statement, scope)
        case ast.Global(names):
            scope.declared.update((name, scope.module) for name in names if scope.parent)
        case ast.Nonlocal(names) if scope.parent:
            scope.declared.update((name, scope.parent.home(run, name)) for name in names)
        case ast.Assert(test) if run.named_rows(scope.file, statement) or _has_effects(run, test, scope):
            evaluate(run, test, scope)
        case ast.Assert(ast.Constant(False | 0)):
            raise Raised("AssertionError", AssertionError(), certain=not scope.branched)
        case ast.Assert(test) if _ties_flags(test):
            decisions = len(run.choices.made)
            if not holds(run, test, scope, Preference(True)):
                raise Raised("AssertionError", AssertionError(), certain=False)
            run.choices.settle(decisions)
        case ast.Raise(raised):
            error = evaluate(run, raised, scope) if raised else RuntimeError()
            raise Raised(name_of(error).removesuffix("()"), error, certain=not scope.branched)
        case ast.Break():
            return "break"
        case ast.Continue():
            return "continue"
        case ast.Delete(targets):
            for target in targets:
                delete(run, target, scope)
        case ast.Pass() | ast.Assert() | ast.AnnAssign():
            pass
        case _:
            run.no_case(f"a `{type(statement).__name__}` statement")
    return None


def _has_effects(run: Run, test: ast.expr, scope: Scope) -> bool:
    """Whether a test binds a name or calls the project's code. Any other assertion is passed over."""
    if any(isinstance(node, ast.NamedExpr) for node in ast.walk(test)):
        return True
    callees = [node.func for node in ast.walk(test) if isinstance(node, ast.Call)]
    names = {node.id for callee in callees for node in ast.walk(callee) if isinstance(node, ast.Name)}
    return any(isinstance(look_up(run, name, scope), (*OWN_CALLABLES, Class, Instance)) for name in sorted(names))


def _ties_flags(test: ast.expr) -> bool:
    """Whether it only says which of some options go together, and so may rule a path out."""
    kinds = {type(node) for node in ast.walk(test)}
    return ast.BoolOp in kinds and not kinds & {ast.Call, ast.Subscript}


def _advances(target: ast.expr, expression: ast.BinOp) -> bool:
    return ast.unparse(target) in map(ast.unparse, (expression.left, expression.right))


def _as_count(run: Run, value: Value) -> Value:
    """A number that is made from its own earlier value counts the passes of the loop that it is in."""
    return counted(value) if run.in_a_pass and not isinstance(value, bool) else value


def _augment(run: Run, statement: ast.AugAssign, scope: Scope) -> None:
    current, change = operand(run, statement.target, scope), operand(run, statement.value, scope)
    function = ARITHMETIC[type(statement.op)]
    if isinstance(current, list) and function is operator.add:
        current += list(some_elements(run, change))
    elif isinstance(current, dict | set) and function is operator.or_:
        call(run, current.update, [change])
    elif method := special_method(run, current, f"__i{function.__name__.rstrip('_')}__"):
        current = call(run, method, [change])
    else:
        with at_site(run, statement, scope):
            current = _as_count(run, arithmetic(run, function, current, change))
    assign(run, statement.target, current, scope)


def _yield(run: Run, statement: ast.Expr | ast.Assign, scope: Scope) -> Generator[Value, None, None]:
    node = statement.value
    assert isinstance(node, ast.Yield | ast.YieldFrom)
    value = evaluate(run, node.value, scope) if node.value else None
    note_escape(run, "yielded", value, scope)
    yield from some_elements(run, value) if isinstance(node, ast.YieldFrom) else [value]
    for target in getattr(statement, "targets", ()):
        assign(run, target, run.fresh("a sent value"), scope)


def _if(run: Run, statement: ast.If, scope: Scope) -> Block:
    asked, decisions = run.choices.asked, len(run.choices.made)
    taken = chooses(run, statement, scope)
    # Input that fails a check is not worth a path.
    if not taken and isinstance(statement.body[-1], ast.Raise) and not sites_in(run, scope, statement.body):
        run.choices.settle(decisions)
    is_tied = run.choices.asked > asked and len(run.choices.made) == decisions
    return (yield from _arm(run, statement.body if taken else statement.orelse, scope, is_tied))


def _arm(run: Run, body: list[ast.stmt], scope: Scope, is_tied: bool = False) -> Block:
    """An arm that ends in an unseen call may end the program there.

    That matters if the arm holds a site, or if it is tied to an earlier decision. Otherwise another path avoids it.
    """
    leaving = yield from execute(run, body, scope)
    if body and not leaving and isinstance(body[-1], ast.Expr) and run.last_callee:
        rows = Step(scope.file, body[0].lineno, body[-1].end_lineno or 0, 0)
        run.assume(f"`{run.last_callee}`, which was not run, returns", between=True, within=None if is_tied else rows)
    return leaving


def _header(run: Run, loop: ast.stmt, last: ast.expr, scope: Scope) -> Step:
    return Step(scope.file, loop.lineno, last.end_lineno or loop.lineno, run.serial(), "pass")


def _for(run: Run, loop: ast.For | ast.AsyncFor, scope: Scope) -> Block:
    iterable = evaluate(run, loop.iter, scope)
    if isinstance(iterable, Dynamic) and is_endless(run, iterable) and supposes_empty(run, loop, iterable.token, scope):
        return (yield from execute(run, loop.orelse, scope))
    outer, step = run.path, _header(run, loop, loop.iter, scope)
    for index, element in enumerate(loop_elements(run, iterable)):
        run.path = (*outer, replace(step, index=index))
        assign(run, loop.target, element, scope)
        leaving = yield from execute(run, loop.body, scope)
        run.path = outer
        if leaving and leaving != "continue":
            return None if leaving == "break" else leaving
    return (yield from execute(run, loop.orelse, scope))


def _while(run: Run, loop: ast.While, scope: Scope) -> Block:
    outer, step, unknown_passes = run.path, _header(run, loop, loop.test, scope), 0
    passes = Passes(run, None)
    for index in range(MAX_WHILE_PASSES):
        run.path = (*outer, replace(step, index=index))
        asked, decisions = run.choices.asked, len(run.choices.made)
        wanted = min(passes.limit(), MAX_WHILE_PASSES - 1)
        tests = run.pass_tests
        going = holds(run, loop.test, scope, Preference(unknown_passes < wanted))
        run.pass_tests = tests
        if run.choices.asked > asked:
            # The condition is unknown, so the loop has its few passes whatever was decided before.
            run.choices.settle(decisions)
            going, unknown_passes = going and unknown_passes < wanted, unknown_passes + 1
            if not going:
                passes.cut(index)
            elif not index:
                going = not supposes_empty(run, loop, digest(loop.lineno), scope)
        scope.overdue = index >= wanted - 1
        leaving = (yield from execute(run, loop.body, scope)) if going else None
        run.path, scope.overdue = outer, False
        if not going:
            return (yield from execute(run, loop.orelse, scope))
        if leaving and leaving != "continue":
            return None if leaving == "break" else leaving
    reason = f"the loop on {scope.file.line(loop.lineno)} did not end within {MAX_WHILE_PASSES} passes"
    raise Halt(reason) if run.allowance is None and not run.aside else NotRun(reason)


def _with(run: Run, statement: ast.With | ast.AsyncWith, scope: Scope) -> Block:
    outer, suppresses, exits = run.settings, False, list[Callable[[], Value]]()
    for entry in statement.items:
        context = evaluate(run, entry.context_expr, scope)
        suppresses |= name_of(context) == "contextlib.suppress()"
        if isinstance(context, GeneratorType):
            exits.append(partial(next, context, None))
            context = next(context, None)
        elif enter := special_method(run, context, "__enter__"):
            exits.append(partial(call, run, special_method(run, context, "__exit__"), [None] * 3))
            context = call(run, enter, [])
        elif isinstance(context, Setting):
            run.settings = replace(run.settings, **{context.option: context.value})
        if entry.optional_vars:
            assign(run, entry.optional_vars, context, scope)
    changed = {option for option in OPTIONS.values() if getattr(outer, option) != getattr(run.settings, option)}
    calls = len(run.unseen_moments)
    try:
        leaving = yield from execute(run, statement.body, scope)
        for leave in reversed(exits):
            leave()
        return leaving
    finally:
        if suppresses:
            note_survivable(run, statement, [], scope, calls)
        run.settings = replace(run.settings, **{option: getattr(outer, option) for option in changed})


def _try(run: Run, statement: ast.Try | ast.TryStar, scope: Scope) -> Block:
    path, trying, handler, error, leaving = run.path, run.trying, None, None, None
    run.trying += bool(statement.handlers)
    calls = len(run.unseen_moments)
    try:
        leaving = yield from execute(run, statement.body, scope)
        if going_on := [handler for handler in statement.handlers if not isinstance(handler.body[-1], ast.Raise)]:
            note_survivable(run, statement, going_on, scope, calls)
        handler = _supposed_handler(run, statement, scope)
    except Raised as raised:
        error = raised
    except (NotRun, Halt):
        run.trying = trying
        raise
    run.path, run.trying = path, trying
    if error:
        handler = next((h for h in statement.handlers if _catches(run, h, error, scope)), None)
    if handler:
        if handler.name:
            scope.set(handler.name, run.fresh(handler.name))
        leaving, error = (yield from _arm(run, handler.body, scope)), None
    elif not error and not leaving:
        leaving = yield from execute(run, statement.orelse, scope)
    final = yield from execute(run, statement.finalbody, scope)
    if error and not final:
        raise error
    return final or leaving


def _supposed_handler(run: Run, statement: ast.Try | ast.TryStar, scope: Scope) -> ast.ExceptHandler | None:
    """Code that is not run may raise. That is explored where a handler holds a site."""
    for handler in statement.handlers:
        if sites_in(run, scope, handler.body) and run.choices.holds(Test(digest(run.serial())), True, BLAMED):
            run.assume(
                f"the `try` on {scope.file.line(statement.lineno)} raises after its use of the key", between=True
            )
            return handler
    return None


def _catches(run: Run, handler: ast.ExceptHandler, error: Raised, scope: Scope) -> bool:
    caught = evaluate(run, handler.type, scope) if handler.type else BaseException
    raised = error.exception.cls if isinstance(error.exception, Instance) else error.exception
    kinds = [kind for cls in raised.order for kind in (cls, *cls.bases)] if isinstance(raised, Class) else [raised]
    kinds = [type(kind) if isinstance(kind, BaseException) else kind for kind in kinds]
    for option in caught if isinstance(caught, tuple) else [caught]:
        if isinstance(option, type) and any(isinstance(kind, type) and issubclass(kind, option) for kind in kinds):
            return True
        if option in kinds or (isinstance(raised, StandIn) and (option is Exception or name_of(option) == error.name)):
            return True
    return False


def _case(run: Run, statement: ast.Match, scope: Scope) -> list[ast.stmt]:
    subject = evaluate(run, statement.subject, scope)
    scope.branched = True
    for index, case in enumerate(statement.cases):
        later = [inner for other in statement.cases[index + 1 :] for inner in other.body]
        preference = prefer(run, scope, case.body, later)
        if matches(run, case.pattern, subject, scope, preference) and (
            case.guard is None or holds(run, case.guard, scope, preference)
        ):
            return case.body
    return []
