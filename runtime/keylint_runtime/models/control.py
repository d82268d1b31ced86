"""The loops and conditionals of `jax.lax`."""

import operator
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from keylint_runtime.executor.calls import call
from keylint_runtime.executor.choices import BLAMED, FAR
from keylint_runtime.executor.elements import item, some_elements, unpack
from keylint_runtime.executor.objects import OWN_CALLABLES, Transformed, holds_site, underlying
from keylint_runtime.executor.operators import arithmetic, truth
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.streams import boundary
from keylint_runtime.executor.tape import bind, identity, pure
from keylint_runtime.executor.tracing import lift, matters, replay, trace
from keylint_runtime.executor.trees import leaves, map_leaves
from keylint_runtime.executor.unseen import call_unseen
from keylint_runtime.executor.values import FEW, LONG, Batch, Dynamic, StandIn, Value, library, plain
from keylint_runtime.models.arrays import stack_trees
from keylint_runtime.models.table import Models, under
from keylint_runtime.models.transforms import repetitions


def _loop(
    run: Run,
    body: Callable[[Value, Value], Value],
    carry: Value,
    element: Callable[[int], Value],
    length: Value,
    threads_state: bool,
) -> tuple[Value, Value]:
    """The last carry and the stacked outputs of a few passes of `body(carry, element)`."""
    length = plain(length) if isinstance(plain(length), int) else None
    if length is not None and length <= 0:
        return carry, run.fresh("an empty array")
    step, earlier = repetitions(run, run.path, "traced pass"), len(run.events)
    tests, indexes = run.pass_tests, len(run.indexed_lengths)
    first = trace(run, lambda pair: tuple(unpack(run, body(*pair), 2)), (carry, element(0)), step, threads_state)
    carry, output = first.outputs
    outputs, relevant = [output], matters(run, first)
    is_uneven = relevant and run.pass_tests > tests
    most = LONG if is_uneven and run.scenario.long_loops else FEW
    for index in range(1, min(length or most, most) if relevant else 1):
        carry, output = replay(run, first, (carry, element(index)), replace(step, index=index))
        outputs.append(output)
    if len(outputs) != length:
        carry = map_leaves(partial(_forget_number, run), carry)
        run.cut_short |= relevant
        run.note_cut(length, most, earlier)
        run.note_outrun(length, indexes)
        if is_uneven:
            run.note_uneven_cut(most)
    return carry, stack_trees(run, outputs, length)


def _forget_number(run: Run, leaf: Value) -> Value:
    """A counter in the carry would have gone on."""
    return pure(run, "a carry", leaf) if isinstance(plain(leaf), int | float) else leaf


def scan(
    threads_state: bool,
    run: Run,
    f: Value = None,
    init: Value = None,
    xs: Value = None,
    length: Value = None,
    *_: Value,
    **__: Value,
) -> Value:
    sizes = [plain(length), *(leaf.length for leaf in leaves(xs) if isinstance(leaf, Batch) and not leaf.tree)]

    def element(index: int) -> Value:
        return map_leaves(lambda leaf: item(run, leaf, index) if isinstance(leaf, Dynamic) else leaf, xs)

    size = next((size for size in sizes if isinstance(size, int)), None)
    return _loop(run, lambda carry, x: call(run, f, [carry, x]), init, element, size, threads_state)


def _map(threads_state: bool, run: Run, f: Value = None, xs: Value = None, **_: Value) -> Value:
    step = Transformed(f, lambda args, _: (None, call(run, f, args[1:])))
    return scan(threads_state, run, step, None, xs)[1]


def _fori_loop(
    threads_state: bool,
    run: Run,
    lower: Value = 0,
    upper: Value = None,
    body_fun: Value = None,
    init_val: Value = None,
    **_: Value,
) -> Value:
    def body(carry: Value, index: Value) -> Value:
        return call(run, body_fun, [index, carry]), None

    counter = partial(arithmetic, run, operator.add, lower)
    return _loop(run, body, init_val, counter, arithmetic(run, operator.sub, upper, lower), threads_state)[0]


def _while_loop(
    threads_state: bool, run: Run, cond_fun: Value = None, body_fun: Value = None, init_val: Value = None, **_: Value
) -> Value:
    def body(carry: Value, _: None) -> Value:
        call(run, cond_fun, [carry])
        return call(run, body_fun, [carry]), None

    return _loop(run, body, init_val, lambda _: None, None, threads_state)[0]


def _cond(
    run: Run, pred: Value = None, true_fun: Value = None, false_fun: Value = None, *operands: Value, **named: Value
) -> Value:
    """Only one branch has an effect, so only one runs on each path."""
    if "operand" in named:
        operands = (named["operand"],)
    wanted = _weigh(run, [true_fun, false_fun])
    taken = truth(run, pred, wanted[0] >= wanted[1], BLAMED if wanted[0] != wanted[1] else FAR)
    if len(operands) == 2 and isinstance(operands[1], OWN_CALLABLES):
        # The old signature: a predicate, then an operand and a function for each branch.
        return _branch(run, pred, false_fun if taken else operands[1], [true_fun if taken else operands[0]])
    return _branch(run, pred, true_fun if taken else false_fun, list(operands))


def _switch(run: Run, index: Value = None, branches: Value = None, *operands: Value, **named: Value) -> Value:
    options = list(some_elements(run, branches))
    operands = (named["operand"],) if "operand" in named else operands
    if not options or not isinstance(plain(index), int | Dynamic):
        return call_unseen(run, library("jax.lax.switch"), [branches, *operands], {})
    if isinstance(plain(index), int):
        chosen = min(max(plain(index), 0), len(options) - 1)
    else:
        wanted = _weigh(run, options)
        chosen = run.choices.choose(index.token, len(options), wanted.index(max(wanted)), FAR)
    return _branch(run, index, options[chosen], list(operands))


def _weigh(run: Run, branches: list[Value]) -> list[int]:
    """How much each branch is worth taking. Nothing will call the others."""
    run.uncalled = [callee for callee in run.uncalled if not any(callee is branch for branch in branches)]
    return [_wanted(run, branch) for branch in branches]


def _wanted(run: Run, branch: Value) -> int:
    function = underlying(branch)
    return 0 if function is None or not holds_site(run, function) else 1 if function.node in run.entered else 2


def _branch(run: Run, selector: Value, function: Value, operands: list[Value]) -> Value:
    with boundary(run, (), threads_state=False):
        return _guarded(run, selector, function, operands)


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


MODELS: Models = {
    **{
        f"{module}.{name}": partial(model, module == "haiku")
        for module in ("jax.lax", "haiku")
        for name, model in (("scan", scan), ("map", _map), ("fori_loop", _fori_loop), ("while_loop", _while_loop))
    },
    "flax.nnx.fori_loop": partial(_fori_loop, True),
    "flax.nnx.while_loop": partial(_while_loop, True),
    "equinox.internal.scan": partial(scan, False),
    "equinox.internal.while_loop": partial(_while_loop, False),
    "numpyro.contrib.control_flow.scan": partial(scan, True),
    "numpyro.util.fori_loop": partial(_fori_loop, False),
    "numpyro.util.while_loop": partial(_while_loop, False),
    **under("jax.lax haiku flax.nnx numpyro.util numpyro.contrib.control_flow", "cond", _cond),
    **under("jax.lax haiku flax.nnx", "switch", _switch),
}
