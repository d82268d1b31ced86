"""JAX's control flow and `tree.map`: functions that call a function there and then."""

from keylint.flow import calls, inference, loops, operators, pytrees, sequences
from keylint.flow.conditions import truth
from keylint.flow.destinations import Hazard
from keylint.flow.guards import Guard
from keylint.flow.state import Run
from keylint.flow.trail import Arguments, Region, RegionKind
from keylint.flow.values import Constant, Record, Value, origins_of
from keylint.knowledge.entry import Effect, Entry
from keylint.syntax import ir


def call(run: Run, name: str, entry: Entry, arguments: Arguments, node: ir.Node) -> Value | None:
    """None if the entry is not one of these, or its function is missing."""
    get = arguments.get
    match entry.effect:
        case Effect.SCAN if (body := get(0, "f")) and (init := get(1, "init")):
            return _scan(run, _region(run, name, entry, node), body, init, get(2, "xs"), get(3, "length"))
        case Effect.FORI_LOOP if (body := get(2, "body_fun")) and (init := get(3, "init_val")):
            first = get(0, "lower") or run.constant(0)
            return _carry(run, _region(run, name, entry, node), body, init, first)
        case Effect.WHILE_LOOP if (body := get(1, "body_fun")) and (init := get(2, "init_val")):
            region = _region(run, name, entry, node)
            if calls.underlying(test := get(0, "cond_fun")) and test:
                with run.inside(region):
                    calls.call(run, test, Arguments.of(_carried(run, init, node)))
            return _carry(run, region, body, init, None)
        case Effect.LAX_MAP if (body := get(0, "f")) and (xs := get(1, "xs")):
            return _map(run, _region(run, name, entry, node), body, xs)
        case Effect.COND if predicate := get(0, "pred"):
            return _cond(run, predicate, arguments, node)
        case Effect.SWITCH if (index := get(0, "index")) and (branches := get(1, "branches")):
            return _switch(run, index, branches, arguments, node)
        case Effect.TREE_MAP if (function := get(0, "f")) and len(arguments.positional) > 1:
            return _tree_map(run, function, entry, [given.value for given in arguments.positional[1:]], node)
        case Effect.CALL if function := get(0, "fun"):
            return run.fresh(calls.call(run, function, Arguments(arguments.positional[1:])))
        case Effect.DRY_RUN if function := get(0, "fun"):
            run.muted += 1
            run.destinations.expose(Hazard.INSPECTED, run.frame, node, calls.call(run, function, arguments.after(1)))
            run.muted -= 1
            if closure := calls.underlying(function):
                run.entered.add(closure.function)
            return run.fresh()
    return None


def _region(run: Run, name: str, entry: Entry, node: ir.Node) -> Region:
    region = run.region(
        RegionKind.LAX_LOOP,
        "lax.map" if name == "jax.lax.map" else name.rpartition(".")[2],
        node.callee if isinstance(node, ir.Call) else node,
    )
    region.threads_state = entry.threads_state
    return region


def _carried(run: Run, carry: Value, loop: object) -> Value:
    """The carry as the body gets it: a copy, in which numbers are traced values and no longer constants."""

    def leaf(value: Value) -> Value:
        if value.number is not None:
            return run.counter(loop, value.number)
        return run.fresh() if isinstance(value, Constant) and isinstance(value.value, bool) else value

    copy = pytrees.rebuild(run, carry, leaf)
    if isinstance(loop, Region):
        loop.carries.append(copy)
    return copy


def _pass(run: Run, region: Region, body: Value, *inputs: Value) -> Value:
    region.inputs += inputs
    run.returned = None
    result = calls.call(run, inference.refine(run, body, region.node), Arguments.of(*inputs))
    region.returned = run.returned
    return result


def _scan(run: Run, region: Region, body: Value, init: Value, xs: Value | None, length: Value | None) -> Value:
    carry, output = init, run.none

    def one_pass(index: Value) -> None:
        nonlocal carry, output
        x = pytrees.sliced(run, xs or run.none, index, region.node)
        result = _pass(run, region, body, _carried(run, carry, region), x)
        carry, output = (sequences.element(run, result, run.constant(i), region.node) for i in range(2))

    once = length is not None and length.fixed and length.number == 1
    loops.repeat(run, region, 1 if once else None, one_pass)
    pytrees.meet(run, region.node, init, carry)
    return run.record("tuple", [_carried(run, carry, region), pytrees.stacked(run, output)])


def _carry(run: Run, region: Region, body: Value, init: Value, first_index: Value | None) -> Value:
    carry = init

    def one_pass(index: Value) -> None:
        nonlocal carry
        indices = [] if first_index is None else [operators.compute(run, "+", [first_index, index], region.node)]
        carry = _pass(run, region, body, *indices, _carried(run, carry, region))

    loops.repeat(run, region, None, one_pass)
    pytrees.meet(run, region.node, init, carry)
    return _carried(run, carry, region)


def _map(run: Run, region: Region, body: Value, xs: Value) -> Value:
    results = [run.none]
    loops.repeat(
        run, region, None, lambda i: results.append(_pass(run, region, body, pytrees.sliced(run, xs, i, region.node)))
    )
    return pytrees.stacked(run, results[-1])


def _branches(run: Run, branches: list[tuple[Guard, Value, Arguments]], node: ir.Node) -> Value:
    outer, results, traced = run.guard, [], []
    for condition, function, operands in branches:
        if guard := run.guards.both(outer, condition):
            run.guard = guard
            results.append((guard, calls.call(run, function, operands)))
            traced.append(results[-1][1])
        elif "PRNGKey" in run.destinations.home.masked:
            # A branch that is never taken is traced all the same, and must give the same dtypes.
            with run.aside(run.frame), run.at(node, operands):
                traced.append(calls.call(run, function, operands))
    run.guard = outer
    for result in traced[1:]:
        pytrees.meet(run, node, traced[0], result)
    return run.choose(results)


def _operands(arguments: Arguments, skipped: int) -> Arguments:
    single = arguments.keywords.get("operand")
    return Arguments([single] if single else arguments.positional[skipped:], {}, arguments.loose, arguments.open)


def _cond(run: Run, predicate: Value, arguments: Arguments, node: ir.Node) -> Value | None:
    holds = truth(run, predicate)
    then, otherwise = arguments.get(1, "true_fun"), arguments.get(2, "false_fun")
    operands = [_operands(arguments, 3)] * 2
    if (
        len(arguments.positional) == 5
        and otherwise
        and calls.underlying(otherwise)
        and then
        and not calls.underlying(then)
    ):
        # The older form gives each branch its own operand, before the branch.
        if calls.underlying(arguments.positional[4].value):
            operands = [Arguments([arguments.positional[i]]) for i in (1, 3)]
            then, otherwise = otherwise, arguments.positional[4].value
    if then is None or otherwise is None:
        return None
    return _branches(run, [(holds, then, operands[0]), (run.guards.negate(holds), otherwise, operands[1])], node)


def _switch(run: Run, index: Value, branches: Value, arguments: Arguments, node: ir.Node) -> Value:
    functions = sequences.some_items(run, branches, node)[: sequences.MAX_ITEMS] or [run.fresh()]
    cases = [run.guards.case(("switch", index.identity), position) for position in range(len(functions))]
    return _branches(run, [(case, f, _operands(arguments, 2)) for case, f in zip(cases, functions, strict=True)], node)


def _tree_map(run: Run, function: Value, entry: Entry, trees: list[Value], node: ir.Node) -> Value:
    paths = [run.fresh()] if entry.position else []
    if trees[0].is_key and not isinstance(trees[0], Record):
        return calls.call(run, function, Arguments.of(*paths, *trees))
    results = []

    def one_pass(index: Value) -> None:
        leaves = [sequences.member(run, _leaves(run, tree), index) for tree in trees]
        results.append(calls.call(run, function, Arguments.of(*(run.fresh() for _ in paths), *leaves)))
        for tree, leaf in zip(trees, leaves, strict=True):
            tree.probes += index.number == 0 and leaf.probes >= max(leaf.reads, 1)

    size = len(trees[0].items) if isinstance(trees[0], Record) and sequences.length(trees[0]) == 1 else None
    loops.repeat(
        run,
        run.region(RegionKind.LEAVES, "tree.map", node.callee if isinstance(node, ir.Call) else node),
        size,
        one_pass,
    )
    if not origins_of(*trees):
        return run.fresh(*results)

    def on_raw_key(leaf: Value) -> Value:
        if not leaf.origins:
            return run.fresh(*results)
        with run.aside(run.frame), run.at(node, Arguments()):
            others = [run.fresh() for _ in trees[1:]]
            return calls.call(run, function, Arguments.of(*paths, leaf, *others))

    first, *_ = (pytrees.rebuild(run, tree, on_raw_key) for tree in trees)
    return first


def _leaves(run: Run, tree: Value) -> Value:
    """A value whose elements are the leaves of `tree`, which are not its own elements."""
    return sequences.member(run, tree, run.constant(...))
