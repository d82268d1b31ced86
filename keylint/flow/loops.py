"""Python loops and comprehensions. A body runs twice, so that a key that does not change collides with itself."""

from collections.abc import Callable

from keylint.flow import expressions, sequences, statements
from keylint.flow.conditions import truth
from keylint.flow.guards import NEVER
from keylint.flow.relevance import mentions_keys
from keylint.flow.state import Frame, Run
from keylint.flow.trail import Region, RegionKind
from keylint.flow.values import Constant, Record, Value, matters, origins_of, within
from keylint.syntax import ir

MAX_UNROLLED = 4
MAX_WEIGHT = 32
"""How often nested loops may run their innermost body in all."""


def repeat(run: Run, region: Region, size: int | None, body: Callable[[Value], object], code: str = "") -> bool:
    """Run `body` on each pass's index, and say whether those were all the passes that there are."""
    passes = size if size is not None and size <= MAX_UNROLLED and not region.is_traced else min(size or 2, 2)
    if run.loop_weight * passes > MAX_WEIGHT:
        passes = 2 if run.loop_weight * 2 <= MAX_WEIGHT else 1
    weight, run.loop_weight = run.loop_weight, run.loop_weight * max(passes, 1)
    region.size, region.code = size, code
    done, uses = 0, len(run.trail.uses)
    while done < passes and run.guard:
        with run.inside(region, done):
            body(run.counter(region, done))
        done += 1
        used = any(use.key.looks_like_key() for use in run.trail.uses[uses:])
        if not used and not mentions_keys(code) and not run.destinations.reached:
            break
    run.loop_weight = weight
    return done == size


def header(node: ir.Loop | ir.Clause) -> ir.Node:
    return ir.Node(node.start, (node.head if isinstance(node, ir.Loop) else node.iterable).end)


def _lists_leaves(run: Run, iterable: ir.Node) -> bool:
    if isinstance(iterable, ir.Name) and run.frame.function:
        return any(p.kind == "*" and p.name == iterable.name for p in run.frame.function.parameters)
    if isinstance(iterable, ir.Display):
        return not any(isinstance(item, ir.Constant) for item in iterable.items)
    return isinstance(iterable, ir.Call) and ir.last_name(iterable) in ("items", "values", "leaves", "tree_leaves")


def _size(run: Run, iterable: Value) -> int | None:
    for container in within(iterable, 1) if run.destinations.reached else ():
        if isinstance(container, Record) and len(container.items) > MAX_UNROLLED:
            # Only the first items are stepped through.
            unseen = [item for item in container.items[2:] if origins_of(item) - origins_of(*container.items[:2])]
            run.destinations.lose(run.frame, *unseen)
    sizes = {sequences.length(option) for _, option in run.options(iterable)}
    # A list that is empty where it was made has usually been filled since, out of sight.
    return (sizes.pop() if len(sizes) == 1 else None) or None


def _item(run: Run, iterable: Value, index: Value, node: ir.Node) -> Value:
    item = sequences.element(run, iterable, index, node)
    # A literal that a loop steps through, such as a seed in a sweep, is as good as its counter.
    if isinstance(item, Constant) and item.number is not None and index.counter:
        return run.counter(index.counter.loop, item.number)
    return item


def execute_loop(run: Run, node: ir.Loop) -> None:
    frame, guards = run.frame, run.guards
    iterable = expressions.evaluate(run, node.head) if node.target else None
    outer = frame.breaks, frame.continues
    frame.breaks = finished = NEVER
    if node.body and isinstance(node.body[-1], ir.Return | ir.Simple):
        # Every other loop is taken to run, but what follows this one may be reached only if it does not.
        skipped = guards.unknown()
        finished, run.guard = guards.both(run.guard, skipped), guards.without(run.guard, skipped)

    def one_pass(index: Value) -> None:
        nonlocal finished
        frame.continues = NEVER
        if node.target and iterable:
            statements.assign(run, node.target, _item(run, iterable, index, node.head))
        elif not guards.both(run.guard, truth(run, expressions.evaluate(run, node.head))):
            finished, run.guard = guards.either(finished, run.guard), NEVER
        statements.execute_block(run, node.body)
        run.guard = guards.either(run.guard, frame.continues)

    region = run.region(RegionKind.PYTHON_LOOP, "for" if node.target else "while", header(node))
    region.over_leaves = _lists_leaves(run, node.head)
    repeat(run, region, _size(run, iterable) if iterable else None, one_pass, frame.module.code(node))
    breaks = frame.breaks
    frame.breaks, frame.continues = outer
    endless = isinstance(node.head, ir.Constant) and not node.target
    run.guard = NEVER if endless and breaks else guards.either(run.guard, finished)
    statements.execute_block(run, node.otherwise)
    run.guard = guards.either(run.guard, breaks)


def comprehend(run: Run, node: ir.Comprehension) -> Value:
    outer, guard = run.frame, run.guard
    run.frame = Frame(outer.module, outer.function, outer, outer.owner, outer.in_root, guard, run.region_bits)
    results: list[list[Value]] = []
    exact = _clauses(run, node, 0, results)
    run.frame, run.guard = outer, guard
    if len(node.results) == 2:
        mapping = run.record("dict")
        mapping.fields, mapping.exact = {step.identity: (step, value) for step, value in results}, exact
        return mapping
    items = [value for (value,) in results]
    if exact:
        return run.record("list", items)
    if len(items) > 1 and len(set(items)) == 1 and matters(items[0]) and not isinstance(items[0], Record):
        return sequences.repeated(run, items[0], True)
    return sequences.vague(run, *items)


def _clauses(run: Run, node: ir.Comprehension, depth: int, results: list[list[Value]]) -> bool:
    if depth == len(node.clauses):
        results.append([expressions.evaluate(run, result) for result in node.results])
        return True
    clause = node.clauses[depth]
    iterable = expressions.evaluate(run, clause.iterable)
    exact = [not clause.tests]

    def one_pass(index: Value) -> None:
        outer = run.frame.live = run.guard
        statements.assign(run, clause.target, _item(run, iterable, index, clause.iterable))
        for test in clause.tests:
            run.guard = run.guard and run.guards.both(run.guard, truth(run, expressions.evaluate(run, test)))
        exact.append(bool(run.guard) and _clauses(run, node, depth + 1, results))
        run.guard = outer

    region = run.region(RegionKind.PYTHON_LOOP, "comprehension", header(clause))
    region.over_leaves = _lists_leaves(run, clause.iterable)
    return repeat(run, region, _size(run, iterable), one_pass, run.frame.module.code(node)) and all(exact)
