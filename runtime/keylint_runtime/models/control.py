"""The loops and conditionals of `jax.lax`."""

import operator
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from keylint.knowledge.entry import Effect
from keylint_runtime.executor.calls import call
from keylint_runtime.executor.captures import kept_trace
from keylint_runtime.executor.choices import BLAMED, FAR
from keylint_runtime.executor.counts import counted
from keylint_runtime.executor.cuts import Passes
from keylint_runtime.executor.elements import item, some_elements, unpack
from keylint_runtime.executor.objects import OWN_CALLABLES, Transformed, holds_site, underlying
from keylint_runtime.executor.operators import arithmetic, truth
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.scopes import MISSING
from keylint_runtime.executor.stateful import boundary
from keylint_runtime.executor.tape import bind, identity, pure
from keylint_runtime.executor.tracing import lift, matters, replay, trace
from keylint_runtime.executor.trees import leaves, map_leaves
from keylint_runtime.executor.values import LONG, Batch, Dynamic, StandIn, Value, plain
from keylint_runtime.models.arrays import stack_trees
from keylint_runtime.models.rows import Effects, Row
from keylint_runtime.models.transforms import repetitions, with_cached_trace


def _loop(
    run: Run,
    row: Row,
    function: Value,
    body: Callable[[Value, Value], Value],
    carry: Value,
    element: Callable[[int], Value],
    length: Value,
) -> tuple[Value, Value]:
    """The last carry and the stacked outputs of a few passes of `body(carry, element)`, which calls `function`."""
    length = plain(length) if isinstance(plain(length), int) else None
    if length is not None and length <= 0:
        return carry, run.fresh("an empty array")
    step, passes = repetitions(run, run.path, "traced pass"), Passes(run, length)
    inputs = carry, element(0)
    with kept_trace(run, function):
        first = trace(run, lambda pair: tuple(unpack(run, body(*pair), 2)), inputs, step, row.entry.threads_state)
    carry, output = first.outputs
    outputs, relevant = [output], matters(run, first)
    for index in range(1, min(length or LONG, passes.limit()) if relevant else 1):
        carry, output = replay(run, first, (carry, element(index)), replace(step, index=index))
        outputs.append(output)
    if len(outputs) != length:
        carry = map_leaves(partial(_forget_number, run), carry)
        if relevant:
            passes.cut(len(outputs))
    return carry, stack_trees(run, outputs, length)


def _forget_number(run: Run, leaf: Value) -> Value:
    """A counter in the carry would have gone on."""
    return pure(run, "a carry", leaf) if isinstance(plain(leaf), int | float) else leaf


def scan(run: Run, row: Row, function: Value, carry: Value = None, xs: Value = None, length: Value = None) -> Value:
    sizes = [plain(length), *(leaf.length for leaf in leaves(xs) if isinstance(leaf, Batch) and not leaf.tree)]

    def element(index: int) -> Value:
        return map_leaves(lambda leaf: item(run, leaf, index) if isinstance(leaf, Dynamic) else leaf, xs)

    size = next((size for size in sizes if isinstance(size, int)), None)
    return _loop(run, row, function, lambda *pair: call(run, function, list(pair)), carry, element, size)


def _map(run: Run, row: Row, function: Value, xs: Value = MISSING) -> Value:
    step = Transformed(function, lambda args, _: (None, call(run, function, args[1:])))
    return scan(run, row, step, None, run.fresh("the steps", guessed=False) if xs is MISSING else xs)[1]


def _solve(run: Run, row: Row, function: Value, rest: list[Value], options: dict[str, Value]) -> Value:
    """A solver traces its function once, and runs it as a loop's body."""
    body = Transformed(function, lambda pair, _: (call(run, function, [*pair, *rest[2:]]), None))
    return scan(run, row, body, next(iter(rest), None), run.fresh("a step"))[0]


def _fori_loop(run: Run, row: Row, lower: Value, upper: Value, function: Value, carry: Value) -> Value:
    def body(carry: Value, index: Value) -> Value:
        return call(run, function, [index, carry]), None

    def counter(index: int) -> Value:
        return arithmetic(run, operator.add, lower, counted(index))

    return _loop(run, row, function, body, carry, counter, arithmetic(run, operator.sub, upper, lower))[0]


def _while_loop(run: Run, row: Row, condition: Value, function: Value, carry: Value) -> Value:
    def body(carry: Value, _: None) -> Value:
        call(run, condition, [carry])
        return call(run, function, [carry]), None

    return _loop(run, row, function, body, carry, lambda _: None, None)[0]


def _cond(
    run: Run, selector: Value, true_fun: Value, false_fun: Value, rest: list[Value], operand: Value = MISSING
) -> Value:
    """Only one branch has an effect, so only one runs on each path."""
    wanted = _weigh(run, [true_fun, false_fun])
    taken = truth(run, selector, wanted[0] >= wanted[1], BLAMED if any(wanted) else FAR)
    if len(rest) == 2 and isinstance(rest[1], OWN_CALLABLES):
        # The old signature: a predicate, then an operand and a function for each branch.
        return _branch(run, selector, false_fun if taken else rest[1], [true_fun if taken else rest[0]])
    return _branch(run, selector, true_fun if taken else false_fun, rest if operand is MISSING else [operand])


def _switch(run: Run, selector: Value, branches: Value, rest: list[Value], operand: Value = MISSING) -> Value:
    functions = list(some_elements(run, branches))
    if not functions or not isinstance(plain(selector), int | Dynamic):
        return MISSING
    if isinstance(plain(selector), int):
        chosen = min(max(plain(selector), 0), len(functions) - 1)
    else:
        wanted = _weigh(run, functions)
        chosen = run.choices.choose(selector.token, len(functions), wanted.index(max(wanted)), FAR)
    return _branch(run, selector, functions[chosen], rest if operand is MISSING else [operand])


def _weigh(run: Run, branches: list[Value]) -> list[int]:
    """How much each branch is worth taking. Nothing will call the others."""
    if run.claim.kind == "frozen host value":
        run.unmodelled.append("JAX traces the branches that are not taken too")
    run.uncalled = [callee for callee in run.uncalled if not any(callee is branch for branch in branches)]
    return [_wanted(run, branch) for branch in branches]


def _wanted(run: Run, branch: Value) -> int:
    function = underlying(branch)
    return 0 if function is None or not holds_site(run, function) else 1 if function.node in run.entered else 2


def _branch(run: Run, selector: Value, function: Value, operands: list[Value]) -> Value:
    with boundary(run, (), threads_state=False):
        return _guarded(run, selector, with_cached_trace(run, function), operands)


def _guarded(run: Run, selector: Value, function: Value, operands: list[Value]) -> Value:
    if not isinstance(selector, StandIn) or selector.number is None:
        return call(run, function, operands)
    run.pass_tests += 1
    # A known selector may have another value in a replay, which then must not repeat this branch.
    outer, run.guards = run.guards, (*run.guards, (selector, selector.number))
    try:
        result = call(run, function, operands)
        return map_leaves(
            lambda leaf: bind(run, identity, lift(leaf)) if isinstance(lift(leaf), Dynamic) else leaf, result
        )
    finally:
        run.guards = outer


EFFECTS: Effects = {
    Effect.SCAN: scan,
    Effect.LAX_MAP: _map,
    Effect.SOLVE: _solve,
    Effect.FORI_LOOP: _fori_loop,
    Effect.WHILE_LOOP: _while_loop,
    Effect.COND: _cond,
    Effect.SWITCH: _switch,
}
