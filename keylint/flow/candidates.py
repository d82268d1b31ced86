"""Find the functions that an unknown callee may be, and try each on a key.

Finding them means searching the project, so that is done only for a key whose use could be a fault.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, starmap

from keylint import bounds
from keylint.flow.domain.guards import TooComplexError
from keylint.flow.domain.hindsight import EARLY_STOPS, Dispatch, Premises
from keylint.flow.domain.program import Program
from keylint.flow.domain.run import Run
from keylint.flow.domain.stack import Argument, Arguments
from keylint.flow.domain.structure import lineage
from keylint.flow.domain.trail import Action
from keylint.flow.domain.values import Closure, Constant, Member, Split, Symbol, Type, Value, field_name
from keylint.flow.python import calls, definitions
from keylint.knowledge.entry import Effect
from keylint.semantic.configuration import Configuration
from keylint.semantic.effects import KEYS
from keylint.semantic.index import index_of
from keylint.semantic.lookup.nearby import NearbyIndex
from keylint.semantic.points_to import attributes, contents
from keylint.semantic.points_to import values as may
from keylint.semantic.points_to.solver import PointsTo
from keylint.syntax import ir
from keylint.syntax.module import Module

Slot = int | str
"""An argument's position or keyword."""


def some_draws(run: Run, dispatch: Dispatch, slot: Slot, *, is_key: bool, depth: int = 0) -> bool:
    """Whether some function that the callee may be draws from that argument.

    If that may be no key, no file is searched that the run did not meet.
    """
    source = getattr(lineage(dispatch.callee)[-1], "source", None)
    flags = tuple(value.value if type(value) is Constant else ... for value in dispatch.arguments.values())
    program, question = run.program, (dispatch.call.node, source, field_name(dispatch.callee), flags, slot, is_key)
    if question not in program.dispatched:
        program.dispatched[question] = False  # what a callee that leads back here sees
        index = NearbyIndex(program.project, run.globals, follows_importers=is_key)
        solver = PointsTo(index, PointsTo(index))
        for call in dispatch.call.chain():
            _enter(solver, call.frame.module, call.node)
        node, is_direct = dispatch.call.node, dispatch.call.callee is dispatch.callee
        is_settled = isinstance(dispatch.callee, Member) and _instances(_may_be(solver, dispatch.callee.parent))
        written = solver.of(node.callee) if is_direct and isinstance(node, ir.Call) and not is_settled else ()
        callees = dict.fromkeys((*_may_be(solver, dispatch.callee), *written))

        def draws(*values: may.Value) -> bool:
            found = (each for value in values for each in _code(program, solver, value))
            tried = islice(found, bounds.IMPLEMENTATIONS.limit)
            return any(_tried(program, solver, each, dispatch.arguments, slot, is_key, depth) for each in tried)

        # A loop calls each item of a list once, so it takes more than one that draws for a key to be used twice.
        known = [each for each in callees if not may.is_open(each)]
        is_item = isinstance(dispatch.callee, Member) and dispatch.callee.counter is not None
        needed = 2 if is_item and len(known) > 1 else 1
        program.dispatched[question] = draws(*known) if needed == 1 else sum(map(draws, known)) >= needed
    return program.dispatched[question]


def _enter(solver: PointsTo, module: Module, node: ir.Node) -> None:
    """The solver can be asked only about the nodes of units that it has met."""
    for unit in index_of(module).units_at(node.start)[-1:]:
        solver.trees.words_of(module, unit)


def _may_be(solver: PointsTo, value: Value) -> may.Values:
    """What the project says of a value that is unknown to the run."""
    if cls := value.type.cls:
        _enter(solver, cls.frame.module, cls.node)
        return (may.Instance(cls.node, is_exact=False),) if cls.node in solver.trees.parent else ()
    if isinstance(value, Member):
        holders, name = _may_be(solver, value.parent) or (may.UNKNOWN,), field_name(value)
        found = (
            attributes.attribute(solver, each, name) if name else contents.select(solver, each, None)
            for each in _instances(holders) or holders
        )
        return tuple(dict.fromkeys(each for values in found for each in values))
    source = value.source if isinstance(value, Symbol) else None
    if not isinstance(source, ir.Node) or source not in solver.trees.parent:
        return ()
    return solver.written(source) if isinstance(source, ir.Parameter) else solver.of(source)


def _instances(holders: may.Values) -> may.Values:
    """Where the project names some classes for an object, a method of the same name in another is no evidence."""
    return tuple(each for each in holders if isinstance(each, may.Instance))


def _code(program: Program, solver: PointsTo, value: may.Value) -> Iterator[may.Value]:
    """The value, or the methods that a call of it runs, as far as they have to do with keys."""
    inner = may.unwrapped(value)
    if isinstance(inner, may.Instance) and inner is value:
        methods = attributes.attribute(solver, inner, "__call__")
        yield from (each for m in methods if not isinstance(m, may.Instance) for each in _code(program, solver, m))
    elif isinstance(inner, may.Library):
        yield from [value] if inner.entry and inner.entry.effect is Effect.DRAW else []
    elif isinstance(inner, may.Function | may.Class):
        yield from [value] if program.summaries.may(solver.trees.module(inner.node), inner.node, KEYS) else []


def _tried(
    program: Program, solver: PointsTo, callee: may.Value, like: Arguments, slot: Slot, is_key: bool, depth: int
) -> bool:
    inner = may.unwrapped(callee)
    module = solver.trees.module(inner.node) if isinstance(inner, may.Function | may.Class) else solver.program.home
    run = Run(program, module, Premises(reruns=EARLY_STOPS, keys_only=True), Configuration(), 0)
    key = run.fresh()
    key.prove_key()

    def like_it(place: Slot, given: Argument) -> Argument:
        """A literal stays, as it may be a flag that switches the draw off."""
        literal = run.terms.constant(given.value.value) if type(given.value) is Constant else None
        return Argument(key if place == slot else literal or run.fresh())

    arguments = Arguments(
        list(starmap(like_it, enumerate(like.positional))),
        {name: like_it(name, given) for name, given in like.keywords.items()},
        open=like.open,
    )
    with suppress(TooComplexError):
        _call(run, solver, callee, arguments)

    def is_spent(used: Value) -> bool:
        keys = lineage(used)
        return keys[-1] is key and (len(keys) == 1 or isinstance(keys[-2], Split))

    # A convention is about what is done to a key, and is no evidence that a value is one.
    actions = (Action.DRAW, Action.CONVENTION) if is_key else (Action.DRAW,)
    further = run.hindsight.dispatches if is_key and depth < bounds.DELEGATIONS.limit else []
    draws = any(use.action in actions and is_spent(use.key) for use in run.trail.uses) or any(
        is_spent(value) and some_draws(run, each, place, is_key=True, depth=depth + 1)
        for each in further
        for place, value in each.slots()
    )
    run.release()
    return draws


def _call(run: Run, solver: PointsTo, callee: may.Value, arguments: Arguments) -> None:
    """Call what the solver found, on unknown values for whatever it was bound to."""
    function: Value
    match callee:
        case may.Wrapped(effect=effect):
            given = callee.given[1:] if effect is Effect.PARTIAL else ()
            count = sum(each.keyword is None for each in given) + (effect is None)
            keywords = {each.keyword: Argument(run.fresh()) for each in given if each.keyword}
            bound = Arguments([Argument(run.fresh()) for _ in range(count)], keywords)
            return _call(run, solver, callee.target, bound.then(arguments))
        case may.Function(node=node):
            owner = definitions.define_class(run, cls) if (cls := solver.trees.class_of(node)) else None
            function, receiver = Closure(node, run.frame, owner), run.fresh()
            receiver.type = Type(cls=owner)
            arguments = Arguments.of(receiver).then(arguments) if callee.is_bound else arguments
        case may.Class():
            function = definitions.define_class(run, callee.node)
        case may.Library():
            function = run.terms.external(callee.name)
        case _:
            return None
    calls.call_at(run, ir.Node(0, 0), function, arguments, insist=True)
